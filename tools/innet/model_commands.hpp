#pragma once

#include <filesystem>

#include <innet/driver/data_plane.hpp>
#include <innet/driver/update.hpp>
#include <innet/driver/verify_rules.hpp>
#include <innet/io/policy.hpp>

#include "flags.hpp"

/// The commands that take a model to tables.
namespace innet::cli {

inline constexpr int exit_different = 1;

inline Scored score_with_progress(const Mapped& mapped, LabelledCaptures rows) {
  ProgressLine line;
  const auto show = [&](std::size_t done) {
    line.show("evaluating, " + std::to_string(done) + " rows");
  };
  rows.unpack = unpack;
  return score_file(mapped, rows, show);
}

inline void add_predict(CLI::App& app) {
  static ModelFlags flags;
  static std::string rows;
  static PredictOptions options;
  const Command command(app, "predict", "Run the mapped tables on rows or packets, and print CSV");
  command.examples(
      "  innet predict model.json rows.csv --schema schema.json\n"
      "  innet predict model.json traffic.pcap --schema schema.json\n"
      "  innet predict model.txt rows.csv.xz > labels.csv");
  flags.add_to(command);
  command.needed("ROWS", rows, "CSV with a header, a capture, or - for standard input");
  add_threads_flag(command, options.threads);
  add_kernel_flag(command, options.kernel);
  command.flag("--scores", options.scores, "Add a column of probabilities for each class");
  static std::optional<std::string> policy_file;
  command.option("--policy", policy_file, "Add what this policy does with each packet")
      ->excludes("--scores");
  flags.add_lists(command);
  flags.add_for_rules(command);
  for (const char* list : {"--allow", "--block"})
    command.app().get_option(list)->excludes("--scores");
  command.runs([] {
    const Source source = flags.load();
    const auto policy = policy_file ? std::optional(load_policy(*policy_file)) : std::nullopt;
    if (policy && source.model && wants_confidence(*source.model, *policy))
      flags.map.confidence = true;
    const Mapped mapped = map_for_host(source, std::move(flags.map));
    const Input input(rows, unpack);
    HeldOutput out;
    const auto lists = flags.lists();
    hold(policy || lists
             ? write_decisions(out, mapped, policy.value_or(Policy()), input, options, lists)
             : write_predictions(out, mapped, input, options));
    hold(notes_on(mapped));
    out.release();
  });
}

inline void add_compile(CLI::App& app) {
  static ModelFlags flags;
  static CompileOptions options;
  static std::optional<std::string> rows, headroom, policy;
  static std::string label = "label";
  const Command command(app, "compile",
                        "Verify the tables, and write a program, its entries and a report");
  command.examples(
      "  innet compile model.json --schema schema.json --target p4-v1model -o out\n"
      "  innet compile model.ubj --target p4-v1model --match ternary --name ids -o out\n"
      "  innet compile model.json --schema schema.json --target p4-tna -o out\n"
      "  innet compile model.json --schema schema.json --target microc -o out\n"
      "  innet compile model.json --target cuda -o out\n"
      "  innet compile acl.rules --target cuda -o out\n"
      "  innet compile rules.v4 --chain INPUT --interface eth0 --target xdp -o out\n"
      "  innet compile model.json --allow ours.txt --block drop.txt --target xdp -o out");
  flags.add_to(command, "A model as for predict, or rules as for classify");
  std::vector<std::string> names;
  for (const Target& target : targets()) names.emplace_back(target.name);
  command.needed("--target", options.target, "The language and architecture")
      ->check(CLI::IsMember(names));
  command.needed("-o,--output", options.directory.emplace(), "The directory to write to");
  command.preset("--name", options.name, "What the names in the program begin with");
  command.option("--policy", policy, "What to do with each class, as JSON");
  flags.add_lists(command);
  flags.add_for_rules(command);
  add_actions_flag(command, options.actions);
  static bool unchecked = false;
  command.flag("--no-verify", unchecked, "Write the tables unchecked");
  command.option("--rows", rows, "Labelled CSV, to score the tables in the report");
  command.preset("--label", label, "The column of labels in those rows")->needs("--rows");
  command.flag("--nested-ifs", options.nested_ifs, "Write one tree as ifs in P4, with no tables")
      ->excludes("--mapping", "--match", "--decision", "--max-entries", "--profile", "--share",
                 "--rows");
  add_effort_flag(command, options.effort);
  command
      .option("--headroom", headroom,
              "Leave room for later tree models: auto, or any of trees=N,leaves=N,classes=N,"
              "intervals=N,code-bits=N,score-bits=N,scores=MIN:MAX")
      ->excludes("--nested-ifs", "--max-combinations", "--max-entries", "--action-bits",
                 "--slice-bits");
  static bool runs_compiler = false;
  static CompilerOptions compiler;
  command.flag("--run-compiler", runs_compiler,
               "Write only what p4c-barefoot, on PATH, places in a Tofino, and report its figures");
  command.preset("--compiler-tries", compiler.tries, "The most layouts to give that compiler")
      ->check(CLI::Range(1, 100))
      ->needs("--run-compiler");
  command.preset("--compiler-seconds", compiler.seconds, "The time limit for each")
      ->needs("--run-compiler");
  command.runs([] {
    options.verify = !unchecked;
    if (runs_compiler) options.run_compiler = compiler;
    if (policy) options.policy = load_policy(*policy);
    if (headroom) options.headroom = parse_headroom(*headroom);
    if (rows)
      options.score = [](const Mapped& mapped) {
        return score_with_progress(mapped, {*rows, {}, label});
      };
    Source source = flags.load();
    options.lists = flags.lists();
    flags.refuse_schema_for(source);
    options.map = std::move(flags.map);
    print(compile(std::move(source), std::move(options)));
  });
}

inline void add_verify(CLI::App& app, int& status) {
  static ModelFlags flags;
  static std::optional<double> effort;
  const Command command(app, "verify",
                        "Check the tables against the model or the rules on every input");
  command.examples(
      "  innet verify model.json --schema schema.json\n"
      "  innet verify forest.json --decision votes\n"
      "  innet verify rules.v4 --chain INPUT --match ternary");
  flags.add_to(command, "A model as for predict, or rules as for classify");
  flags.add_for_rules(command);
  static bool actions = false;
  add_actions_flag(command, actions);
  add_effort_flag(command, effort);
  command.runs([&status] {
    const Source source = flags.load();
    if (!source.model || actions) {
      flags.refuse_schema_for(source);
      const RuleProof proof = verify_rules(source, flags.map, actions);
      hold(proof.notes);
      std::cout << proof.summary;
      if (!proof.verdict.equivalent()) status = exit_different;
      return;
    }
    const Mapped mapped = map_model(source, std::move(flags.map));
    const Verdict verdict = verify(mapped, effort);
    for (const auto& note : mapped.model.notes()) hold({source.name + ": " + note});
    std::cout << summary_of(mapped, verdict);
    if (!verdict.equivalent()) status = exit_different;
  });
}

inline void add_evaluate(CLI::App& app) {
  static ModelFlags flags;
  static LabelledCaptures rows;
  static bool json = false;
  const Command command(app, "evaluate", "Score the mapped tables on labelled rows or captures");
  command.examples(
      "  innet evaluate model.json test.csv --label device\n"
      "  innet evaluate model.json captures --join-late 1");
  flags.add_to(command);
  command.needed("ROWS", rows.path,
                 "CSV with a header, - for standard input, or a folder of captures");
  command.preset("--label", rows.label, "The column of labels");
  command.option("--devices", rows.devices, "CSV that labels packets by file or source MAC");
  command
      .option("--join-late", rows.join_late, "Join each flow at a random packet, with this seed")
      ->check(check_decimal);
  command.flag("--json", json, "Print JSON, with every digit");
  command.runs([] {
    const Mapped mapped = flags.for_host();
    const Scored scored = score_with_progress(mapped, rows);
    hold(notes_on(mapped));
    hold(scored.notes);
    std::cout << (json ? scores_as_json(scored) : scores_as_table(scored));
  });
}

inline CLI::Option* add_p4runtime_flags(const Command& command, EntriesOptions& options) {
  auto* p4info = command.option("--p4info", options.p4info,
                                "p4c's P4Info for the program, as .txtpb or .json");
  const auto add = [&](const char* flag, auto& value, const char* help) {
    return command.preset(flag, value, help)->check(check_decimal)->needs(p4info);
  };
  auto& [device_id, election_id, batch] = options.p4runtime;
  command.option("--device-id", device_id, "The device of the requests")
      ->check(check_decimal)
      ->needs(p4info);
  add("--election-id", election_id, "The controller's election id");
  add("--batch", batch, "The most updates in one request")->check(CLI::Range(1, 1 << 24));
  return p4info;
}

inline void add_entries(CLI::App& app) {
  static ModelFlags flags;
  static EntriesOptions options;
  static std::string name = "innet";
  static std::optional<std::string> policy;
  const Command command(app, "entries", "Write a compiled program's entries for P4Runtime");
  command.examples(
      "  innet entries model.json --schema schema.json --p4info out/main.txtpb -o requests\n"
      "  innet entries v1 --p4info v1/main.txtpb -o requests");
  flags.add_to(
      command,
      "A model or rules, with the flags that compile had; or a directory with a deployment.json");
  add_p4runtime_flags(command, options)->required();
  command.needed("-o,--output", options.directory.emplace(), "A new directory to write to");
  flags.add_lists(command);
  flags.add_for_rules(command);
  add_actions_flag(command, options.actions);
  command.preset("--name", name, "As for compile");
  command.option("--policy", policy, "As for compile; with a directory, one in place of its first");
  command.runs([] {
    if (policy) options.policy = load_policy(*policy);
    options.lists = flags.lists();
    if (std::error_code ignored; !std::filesystem::is_directory(flags.model, ignored)) {
      const Source source = flags.load();
      return print(entries(source, std::move(flags.map), name, options));
    }
    const Deployment deployment = load_installed(flags.model);
    if ((name != "innet" && name != deployment.name) || !flags.map.is_default() || flags.schema ||
        flags.sample || flags.profile || flags.rules.priority || !flags.rules.ignored.empty() ||
        flags.firewall != FirewallOptions()) {
      throw Error(flags.model +
                  ": its deployment.json fixes the name, the schema and the mapping, so give no "
                  "flags for them");
    }
    print(entries(deployment, options));
  });
}

inline void add_policy(CLI::App& app) {
  static std::string compiled, policy;
  static EntriesOptions options;
  static bool is_first = false;
  const Command command(app, "policy", "Write the entries that give a P4 switch another policy");
  command.examples(
      "  innet policy out strict.json | simple_switch_CLI\n"
      "  innet policy out strict.json --p4info out/main.txtpb -o requests");
  command.needed("DIR", compiled, "The directory that compile --policy or the last diff wrote");
  command.needed("POLICY", policy, "What to do with each class, as JSON");
  auto* output = command.option("-o,--output", options.directory,
                                "A new directory to write to, in place of standard output");
  add_p4runtime_flags(command, options)->needs(output);
  command.flag("--first", is_first, "Insert the entries, for a switch that has no policy yet");
  command.runs([] {
    const Product product =
        policy_entries(load_policy_program(compiled), load_policy(policy), options, is_first);
    if (!options.directory) std::cout << product.files.begin()->second;
    print(product);
  });
}

}  // namespace innet::cli
