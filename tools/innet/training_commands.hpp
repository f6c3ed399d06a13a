#pragma once

#include <innet/driver/train.hpp>

#include "flags.hpp"

/// The commands that make a model's file.
namespace innet::cli {

/// Adds the flags of `kind_flags`.
inline void add_kind_flags(const Command& command, TrainOptions& a) {
  const auto add = [&](const char* name, auto& value, const char* help) {
    return command.option(name, value, help);
  };
  const auto count = [&](const char* name, auto& value, const char* help) {
    return add(name, value, help)->check(check_decimal);
  };

  command.choice("--scale", a.scale, choices::scale,
                 "a scaler to keep in the model; minmax clips (default none)");
  count("--threads", a.run.threads, "changes no result (default 1)")->check(CLI::Range(1, 1024));
  count("--trees", a.trees,
        "how many (default 10, 60 for boost, 100 for isolation), or the most in a search");
  count("--max-depth", a.max_depth, "0 is no limit (default 10, and 0 for boost and in a search)");
  count("--max-leaves", a.max_leaves,
        "for each tree (default no limit, 62 if boosted, and else 1024 in a search)");
  add("--profile", a.profile,
      "search for the best that fits tofino1 (the default without --flows), tofino2, bmv2, or a "
      "profile file");
  add("--share", a.share, "search within this part of the switch, above 0 and up to 1");
  count("--folds", a.folds,
        "the validation splits of a search (default 4), or of --flows (default 3)");
  auto* groups = add("--groups", a.groups,
                     "CSV with the columns class and group (default: found from the errors)");
  count("--group-count", a.group_count,
        "how many groups to find (default the square root of the classes)")
      ->check(CLI::PositiveNumber)
      ->excludes(groups);
  count("--min-leaf", a.min_leaf, "the fewest rows in a leaf (default 1, and 4 for boost)");
  count("--max-features", a.max_features,
        "drawn for each split (default all, and their square root for a forest)");
  command.choice("--criterion", a.criterion, choices::criterion, "the impurity (default gini)");
  add("--class-weight", a.class_weights, "balanced, or CLASS=WEIGHT; may be repeated");
  command
      .flag("--importance", a.importance, "print each feature's share of the decrease in impurity")
      ->excludes("--target", "--hold-out");
  add("--learning-rate", a.learning_rate, "from 0.001 to 1 (default 0.3)");
  count("--samples", a.samples, "the rows for each tree (default 256)");
  add("--contamination", a.contamination, "the share of the rows that are outliers");
  add("--cost", a.cost, "C, of which less regularises more (default 1)");
  add("--smoothing", a.smoothing, "of the variances (default 1e-9), or of the counts (default 1)");
  add("--binarize", a.binarize, "a scaled value above this is 1 (default 0)");
  count("--neighbours", a.neighbours, "how many vote (default 5)");
  count("--clusters", a.clusters, "how many (default 8)");
  count("--restarts", a.restarts, "the best is kept (default 10)");
  count("--components", a.components, "the outputs (default 2)");
  command.choice("--activation", a.activation, choices::activation,
                 "of the encoder (default identity)");
  count("--steps", a.steps, "batches of 64 rows (default 10000, 5000 for bnn)");
  count("--input-bits", a.input_bits, "the most thresholds on features (default 64)");
  count("--hidden", a.hidden, "the neurons in each hidden layer, as 64,32 (default 64)")
      ->delimiter(',');

  for (const KindFlag& flag : kind_flags) {
    auto* const option = command.app().get_option(std::string(flag.name));
    option->description(std::string(flag.kinds) + ": " + option->get_description())
        ->group("Options of some kinds");
  }
}

inline void add_train(CLI::App& app) {
  static std::string rows;
  static StateFlags state;
  static TrainOptions a{.kind = "", .unpack = unpack};
  const Command command(app, "train", "Train a model on rows or captures, and write its file");
  command.examples(
      "  innet train rows.csv --model forest --trees 3 -o model.json\n"
      "  innet train rows.csv --model svm --scale standard --label device --ignore id -o svm.json\n"
      "  innet train rows.csv --model best --profile tofino1 --share 0.25 -o model.json\n"
      "  innet train captures --flows --model best -o model.json\n"
      "  innet train captures --devices devices.csv --model cascade --target p4-tna -o out");
  command.needed("ROWS", rows,
                 "CSV with a header, - for standard input, a capture, or a folder of captures");
  command
      .needed("--model", a.kind,
              "The kind of model; best is the better of a searched forest and cascade or, with "
              "--flows, boosting")
      ->check(CLI::IsMember(std::vector<std::string>(model_kinds.begin(), model_kinds.end())));
  command.needed("-o,--output", a.output.emplace(),
                 "The model file to write or, with --target, the directory");
  std::vector<std::string> offered;
  for (const Target& target : targets()) {
    if (target.reads_packets) offered.emplace_back(target.name);
  }
  command.option("--target", a.target, "Also do what innet compile does")
      ->check(CLI::IsMember(offered));
  command.flag("--flows", a.flows, "Use flow and host fields too, and validate on whole captures");
  state.add_to(command);
  command.option(
      "--devices", a.devices,
      "CSV that labels packets by file or source MAC (default: the subfolders' or files' names)");
  command.option("--hold-out", a.hold_out,
                 "The last share of each class's rows, to score and not to train on");
  command.option("--label", a.label, "The column of labels (default label)");
  auto* schema =
      command.option("--schema", a.schema, "The features' names, types and packet fields, as JSON");
  auto* features =
      command.option("--features", a.features, "The columns or packet fields to train on, as a,b");
  features->delimiter(',')->excludes(schema);
  auto* ignored = command.option("--ignore", a.ignored, "The columns to leave out");
  ignored->delimiter(',')->excludes(schema, features);
  command.preset("--seed", a.run.seed, "The same seed gives the same model")->check(check_decimal);
  add_kind_flags(command, a);
  command.runs([&own = command.app()] {
    check_kind_flags(a, [&](std::string_view flag) { return own.count(std::string(flag)) > 0; });
    if (state.any()) a.state = state.over(default_state(a));
    ProgressLine line;
    a.run.progress = [&](double done) {
      line.show("training, " + std::to_string(static_cast<int>(100 * done)) + '%');
    };
    const Trained trained = train_model(rows, a);
    line.erase();
    print(trained);
  });
}

inline void add_cascade(CLI::App& app) {
  static CascadeFiles a{.first = "", .output = "", .unpack = unpack};
  const Command command(app, "cascade", "Join classifiers into a cascade, and write its file");
  command.examples(
      "  innet cascade kinds.json --group camera=cameras.json --group plug=plugs.json -o all.json\n"
      "  innet cascade ids.ubj --classes 0=benign --group 1=attacks.txt --classes 1=dos,scan -o "
      "all.json");
  command.needed("FIRST", a.first, "The classifier whose classes are the groups");
  command.option("--group", a.models, "GROUP=MODEL: the classifier for a group; may be repeated");
  command.option(
      "--classes", a.classes,
      "GROUP=a,b: names for that model's labels, or the one class of a group with no model");
  command.option("--schema", a.schema, "The features of every one of the models, as JSON");
  command.needed("-o,--output", a.output, "The model file to write");
  command.runs([] { hold(join_cascade(a)); });
}

}  // namespace innet::cli
