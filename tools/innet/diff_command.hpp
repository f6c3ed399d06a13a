#pragma once

#include <filesystem>

#include <innet/driver/rules_diff.hpp>
#include <innet/driver/update.hpp>

#include "model_commands.hpp"

/// `innet diff`, which takes a deployed directory and a model, or two files of rules.
namespace innet::cli {

struct ModelDiffFlags {
  std::optional<std::string> schema;
  UpdateOptions options;

  void add_to(const Command& command) {
    command.option("--schema", schema,
                   R"(The program's features, with "stands_for" or "absent" for the new model)");
    command.flag("--renumber", options.renumber,
                 "Let the new model give a label's number to another class");
    command.option("-o,--output", options.entries.directory, "A new directory for the writes");
    command.option("--dump", options.dump,
                   "What simple_switch_CLI printed for dump.txt, to get lines for it");
    add_p4runtime_flags(command, options.entries);
    command.flag("--in-place", options.in_place,
                 "Make the fewest writes, although packets then see a mix of both models");
  }

  void run(const std::string& installed, const std::string& model) const {
    Deployment deployment = load_installed(installed);
    const Source source = load_for_program(deployment.program, model, schema, unpack);
    print(plan_update(std::move(deployment), source, options));
  }
};

struct RulesDiffFlags {
  LoadOptions reading{.unpack = unpack, .firewall = {.is_shared = true}};
  std::optional<std::string> old_chain, new_chain;
  FirewallDiffOptions options;
  bool all = false;

  void add_to(const Command& command) {
    add_rule_flags(command, reading.rules);
    add_firewall_flags(command, reading.firewall);
    command.option("--old-chain", old_chain, "As --chain, for OLD alone");
    command.option("--new-chain", new_chain, "As --chain, for NEW alone");
    command.choice("--ip", options.ip_version, {{"4", 4U}, {"6", 6U}},
                   "Compare only the packets of this IP version");
    command.flag("--all", all,
                 "Print every pair of rules, and not at most 10 for each or 5000 in all");
  }

  /// Whether they decide alike.
  bool run(const std::string& before, const std::string& after) {
    const auto load = [&](const std::string& path, const std::optional<std::string>& chain) {
      LoadOptions own = reading;
      if (chain) own.firewall.chain = chain;
      return load_rules_source(path, own);
    };
    if (all) options.ask_for_all();
    const Source old_rules = load(before, old_chain);
    const RulesDiff found = diff_rules(old_rules, load(after, new_chain), options);
    hold(found.notes);
    std::cout << found.summary;
    return found.changes.empty();
  }
};

inline void add_diff(CLI::App& app, int& status) {
  static std::string before, after;
  static ModelDiffFlags of_model;
  static RulesDiffFlags of_rules;
  static constexpr auto for_model = "For a directory and a model";
  static constexpr auto for_rules = "For two files of rules";
  const Command command(app, "diff",
                        "Plan the writes that install a new model, or compare two sets of rules");
  command.examples(
      "  innet diff v1 new.json\n"
      "  innet diff v1 new.json -o v2    # For a Tofino\n"
      "  innet diff v1 new.json --p4info v1/main.txtpb -o v2\n"
      "  simple_switch_CLI < v1/dump.txt > held.txt && innet diff v1 new.json --dump "
      "held.txt -o v2\n"
      "  innet diff rules.v4 ruleset.json --chain input --ip 4");
  command.needed("OLD", before,
                 "The directory that compile --headroom or the last diff wrote; or rules");
  command.needed("NEW", after, "The new model; or the new rules, in any syntax");
  const auto add_group = [&](auto& flags, const char* group) {
    const auto first = command.app().get_options().size();
    flags.add_to(command);
    const auto all = command.app().get_options();
    for (auto o = first; o < all.size(); ++o) all[o]->group(group);
  };
  add_group(of_model, for_model);
  add_group(of_rules, for_rules);
  command.runs([&status, &own = command.app()] {
    std::error_code absent;
    const bool is_rules = std::filesystem::exists(before, absent) &&
                          !std::filesystem::is_directory(before, absent) &&
                          !is_deployment_file(before);
    for (const CLI::Option* option : own.get_options()) {
      if (option->count() == 0 || option->get_group() != (is_rules ? for_model : for_rules))
        continue;
      throw Error(
          before +
          (is_rules ? ": this is no deployment, and " : ": this is no file of rules, and ") +
          option->get_name() + " is for " + (is_rules ? "a directory and a model" : "rules"));
    }
    if (!is_rules) return of_model.run(before, after);
    if (!of_rules.run(before, after)) status = exit_different;
  });
}

}  // namespace innet::cli
