#include <iostream>
#include <new>

#include <CLI/CLI.hpp>

#include "commands.hpp"
#include "console.hpp"
#include "control_options.hpp"
#include "rule_options.hpp"
#include "sinc.hpp"
#include "training_options.hpp"
#include "xdp.hpp"

namespace innet::cli {
namespace {

CLI::App* add_command(CLI::App& app, const std::string& name, const std::string& summary,
                      const std::string& examples, MappingArguments& mapping) {
  auto* command = app.add_subcommand(name, summary);
  command->footer("Examples:\n" + examples);
  command
      ->add_option("MODEL", mapping.model,
                   "XGBoost JSON or UBJSON, LightGBM text, or the output of export_sklearn.py")
      ->required();
  command->add_option("--schema", mapping.schema,
                      "The features' names, types and packet fields, as JSON");
  command
      ->add_option("--mapping", mapping.mapping, "How the model becomes tables (default: its best)")
      ->check(CLI::IsMember({"encode", "lookup", "direct", "paths"}));
  command->add_option("--match", mapping.match, "The match kind of the feature tables")
      ->each([&](const std::string&) { mapping.match_given = true; })
      ->check(CLI::IsMember({"range", "ternary"}))
      ->capture_default_str();
  command
      ->add_option("--decision", mapping.decision,
                   "Add scores, look every combination up, or take a majority (approximate), with "
                   "certainty for its ties or without")
      ->each([&](const std::string&) { mapping.decision_given = true; })
      ->check(CLI::IsMember({"sum", "labels", "votes", "certainty"}))
      ->capture_default_str();
  command->add_option("--epsilon", mapping.epsilon,
                      "The error allowed in sums; more gives narrower fields");
  command
      ->add_option("--max-combinations", mapping.max_combinations,
                   "The most that labels or votes may enumerate (default 1e6)")
      ->check(CLI::PositiveNumber);
  command
      ->add_option("--max-entries", mapping.max_entries,
                   "The most entries to make; a quadtree refines up to them (default 16384)")
      ->check(CLI::Range(0, 1 << 23));
  command->add_option("--sample", mapping.sample,
                      "Rows or a capture, to guide a quadtree and to compare answers on");
  command
      ->add_option("--action-bits", mapping.action_bits,
                   "For lookup: the bits of an addend, in place of an epsilon")
      ->check(CLI::Range(1, 60));
  command
      ->add_option("--slice-bits", mapping.slice_bits,
                   "For lookup: the widest slice of a feature (default 8)")
      ->check(CLI::Range(2, 16));
  command->add_option("--profile", mapping.profile,
                      "Search for tables that fit tofino1, tofino2, bmv2, or a profile file");
  command->add_option("--share", mapping.share,
                      "The part of that switch to use, above 0 and up to 1");
  return command;
}

void add_kernel_option(CLI::App& command, std::string& kernel) {
  command.add_option("--kernel", kernel, "The instruction set")
      ->check(CLI::IsMember({"best", "portable", "avx2"}))
      ->capture_default_str();
}

CLI::App* add_classify(CLI::App& app, ClassifyArguments& arguments) {
  auto* command = app.add_subcommand("classify", "Print the first rule that each header matches");
  command->footer(
      "Examples:\n"
      "  innet classify acl.rules acl.trace\n"
      "  innet classify acl.rules traffic.pcap --all");
  command->add_option("RULES", arguments.rules, "IPv4 or IPv6 rules, in ClassBench's format")
      ->required();
  command
      ->add_option("TRACE", arguments.trace,
                   "A ClassBench trace, a capture, or - for standard input")
      ->required();
  auto* all = command->add_flag("--all", arguments.all, "Print every rule that matches");
  add_kernel_option(*command, arguments.kernel);
  add_rule_options(*command, arguments.reading);
  command
      ->add_option("--abv", arguments.aggregation,
                   "Use the ABV paper's classifier, with this aggregation size (the paper's is 10)")
      ->check(CLI::PositiveNumber)
      ->excludes(all);
  return command;
}

int run(int argc, char** argv) {
  CLI::App app(
      "Maps trained models and rule sets to match-action tables, runs them, and writes P4, "
      "Micro-C, CUDA and XDP.",
      "innet");
  app.set_version_flag("--version", "innet " INNET_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Examples:\n"
      "  innet verify model.json --schema schema.json\n"
      "  innet compile model.json --schema schema.json --target p4-v1model -o out\n"
      "  innet predict model.json rows.csv --schema schema.json\n"
      "  innet classify acl.rules traffic.pcap\n"
      "  innet features traffic.pcap --fields ip.len,l4.dstport\n\n"
      "The exit status is 0 on success, 1 if the tables are not proved right, and 2 for bad "
      "input.");
  MappingArguments mapping;

  PredictArguments predicting;
  auto* predict_command =
      add_command(app, "predict", "Run the mapped tables on rows or packets, and print CSV",
                  "  innet predict model.json rows.csv --schema schema.json\n"
                  "  innet predict model.json traffic.pcap --schema schema.json\n"
                  "  innet predict model.txt rows.csv.xz > labels.csv",
                  mapping);
  predict_command
      ->add_option("ROWS", predicting.rows, "CSV with a header, a capture, or - for standard input")
      ->required();
  predict_command->add_option("--threads", predicting.threads, "Threads for the tables")
      ->check(CLI::Range(1, 1024))
      ->capture_default_str();
  add_kernel_option(*predict_command, predicting.kernel);

  CompileArguments compiling;
  auto* compile_command = add_command(
      app, "compile", "Verify the tables, and write a program, its entries and a report",
      "  innet compile model.json --schema schema.json --target p4-v1model -o out\n"
      "  innet compile model.ubj --target p4-v1model --match ternary --name ids -o out\n"
      "  innet compile model.json --schema schema.json --target p4-tna -o out\n"
      "  innet compile model.json --schema schema.json --target microc -o out\n"
      "  innet compile model.json --target cuda -o out\n"
      "  innet compile acl.rules --target cuda -o out",
      mapping);
  compile_command->get_option("MODEL")->description(
      "A model as for predict, or rules in ClassBench's format");
  compile_command->add_option("--target", compiling.target, "The language and architecture")
      ->check(CLI::IsMember({"p4-v1model", "p4-tna", "microc", "cuda", "xdp"}))
      ->required();
  compile_command->add_option("-o,--output", compiling.directory, "The directory to write to")
      ->required();
  compile_command->add_option("--name", compiling.name, "What the names in the program begin with")
      ->capture_default_str();
  add_rule_options(*compile_command, mapping.reading);
  compile_command->add_flag("--no-verify", compiling.skip_verify, "Write the tables unchecked");
  auto* rows = compile_command->add_option("--rows", compiling.rows,
                                           "Labelled CSV, to score the tables in the report");
  compile_command->add_option("--label", compiling.label, "The column of labels in those rows")
      ->needs(rows)
      ->capture_default_str();
  compile_command
      ->add_flag("--nested-ifs", compiling.nested_ifs,
                 "Write one tree as ifs in P4, with no tables")
      ->excludes("--mapping", "--match", "--decision", "--max-entries", "--profile", "--share",
                 "--rows");

  auto* verify_command =
      add_command(app, "verify", "Check the tables against the model on every input",
                  "  innet verify model.json --schema schema.json\n"
                  "  innet verify forest.json --decision votes",
                  mapping);
  std::optional<double> effort;
  for (auto* command : {compile_command, verify_command}) {
    command
        ->add_option("--effort", effort, "How far to enumerate for labels or votes (default 4e9)")
        ->check(CLI::PositiveNumber);
  }

  ClassifyArguments classifying;
  auto* classify_command = add_classify(app, classifying);

  FeaturesArguments extracting;
  auto* features_command = app.add_subcommand("features", "Print each packet's fields as CSV");
  features_command->footer(
      "Examples:\n"
      "  innet features traffic.pcap --fields ip.len,ip.proto,l4.dstport\n"
      "  innet features traffic.pcapng.gz > rows.csv");
  features_command
      ->add_option("CAPTURE", extracting.capture, "pcap or pcapng, or - for standard input")
      ->required();
  features_command->add_option("--fields", extracting.fields,
                               "Wireshark's names, with commas between (default all)");

  TrainArguments training;
  auto* train_command = add_train(app, training);
  CascadeArguments joining;
  auto* cascade_command = add_cascade(app, joining);
  EvaluateArguments evaluating;
  auto* evaluate_command =
      add_command(app, "evaluate", "Score the mapped tables on labelled rows",
                  "  innet evaluate model.json test.csv --label device", mapping);
  add_evaluate_options(*evaluate_command, evaluating);
  const auto* xdp_command = add_xdp_command(app);

  ControlArguments controlling;
  add_control(app, *compile_command, mapping, controlling, add_command);
  auto* sinc_command = add_sinc(app);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  }
  if (*sinc_command || *xdp_command) return 0;
  mapping.prefer_paths = compiling.target == "microc";
  if (compiling.target == "p4-tna" && !mapping.profile) mapping.profile = "tofino1";
  if (*predict_command) return predict(mapping, predicting);
  if (controlling.headroom) return compile_headroom(mapping, compiling, controlling, effort);
  if (app.got_subcommand("entries")) return write_entries(mapping, controlling);
  if (app.got_subcommand("diff")) return diff_model(controlling);
  if (compiling.nested_ifs) return compile_ifs(mapping, compiling);
  if (*compile_command) return compile(mapping, compiling, effort);
  if (*verify_command) return verify(mapping, effort);
  if (*classify_command) return classify(classifying);
  if (*features_command) return features(extracting);
  if (*train_command) return train_model(training);
  if (*cascade_command) return join_cascade(joining);
  if (*evaluate_command) return evaluate(mapping, evaluating);
  throw Error(
      "give a command: predict, compile, verify, classify, features, train, cascade, evaluate, "
      "entries, diff, sinc or xdp; --help has examples");
}

}  // namespace
}  // namespace innet::cli

int main(int argc, char** argv) {
  try {
    std::ios::sync_with_stdio(false);
    innet::cli::Console console;
    const int status = innet::cli::run(argc, argv);
    console.finish();
    return status;
  } catch (const std::bad_alloc&) {
    std::cerr << "innet: out of memory\n";
  } catch (const std::exception& error) {
    innet::cli::print_message(error.what());
  }
  return innet::cli::exit_bad_input;
}
