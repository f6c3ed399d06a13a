#pragma once

#include <CLI/CLI.hpp>

#include "control.hpp"
#include "rule_options.hpp"
#include "training_options.hpp"

namespace innet::cli {

inline CLI::Option* add_p4runtime_options(CLI::App& command, ControlArguments& arguments) {
  auto* p4info = command.add_option("--p4info", arguments.p4info,
                                    "p4c's P4Info for the program, as .txtpb or .json");
  const auto add = [&](const char* flag, auto& value, const char* meaning) {
    return command.add_option(flag, value, meaning)
        ->check(check_decimal)
        ->needs(p4info)
        ->capture_default_str();
  };
  auto& [device_id, election_id, batch] = arguments.p4runtime;
  add("--device-id", device_id, "The device of the requests");
  add("--election-id", election_id, "The controller's election id");
  add("--batch", batch, "The most updates in one request")->check(CLI::Range(1, 1 << 24));
  return p4info;
}

/// Adds `entries`, `diff` and `compile --headroom`. `add_mapping_command` makes a command that
/// takes a model and its mapping.
template <class AddMappingCommand>
void add_control(CLI::App& app, CLI::App& compile, MappingArguments& mapping,
                 ControlArguments& arguments, const AddMappingCommand& add_mapping_command) {
  compile
      .add_option("--headroom", arguments.headroom,
                  "Leave room for later tree models: auto, or any of trees=N,leaves=N,classes=N,"
                  "intervals=N,code-bits=N,score-bits=N,scores=MIN:MAX")
      ->excludes("--nested-ifs", "--max-combinations", "--max-entries", "--action-bits",
                 "--slice-bits", "--profile", "--share");

  CLI::App* entries = add_mapping_command(
      app, "entries", "Write a compiled program's entries for P4Runtime",
      "  innet entries model.json --schema schema.json --p4info out/main.txtpb -o requests\n"
      "  innet entries v1 --p4info v1/main.txtpb -o requests",
      mapping);
  entries->get_option("MODEL")->description(
      "A model or rules, with the flags that compile had; or a directory with a deployment.json");
  add_p4runtime_options(*entries, arguments)->required();
  entries->add_option("-o,--output", arguments.directory, "A new directory to write to")
      ->required();
  add_rule_options(*entries, mapping.reading);
  entries->add_option("--name", arguments.name, "As for compile")->capture_default_str();

  auto* diff =
      app.add_subcommand("diff", "Verify a new model, and plan the writes that install it");
  diff->footer(
      "Examples:\n"
      "  innet diff v1 new.json\n"
      "  innet diff v1 new.json --p4info v1/main.txtpb -o v2\n"
      "  simple_switch_CLI < v1/dump.txt > held.txt && innet diff v1 new.json --dump held.txt -o "
      "v2");
  diff->add_option("INSTALLED", arguments.installed,
                   "The directory that compile --headroom or the last diff wrote")
      ->required();
  diff->add_option("MODEL", arguments.model, "The new model")->required();
  diff->add_option("--schema", arguments.schema,
                   "The program's features, with \"stands_for\" or \"absent\" for the new model");
  diff->add_flag("--renumber", arguments.renumber,
                 "Let the new model give a label's number to another class");
  diff->add_option("-o,--output", arguments.directory, "A new directory for the writes");
  diff->add_option("--dump", arguments.dump,
                   "What simple_switch_CLI printed for dump.txt, to get lines for it");
  add_p4runtime_options(*diff, arguments);
  diff->add_flag("--in-place", arguments.in_place,
                 "Make the fewest writes, although packets then see a mix of both models");
}

}  // namespace innet::cli
