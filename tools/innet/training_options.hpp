#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <CLI/CLI.hpp>

#include "training.hpp"

namespace innet::cli {

/// CLI11 would read 010 as 8, and wrap -1 round to the greatest number.
inline std::string check_decimal(const std::string& text) {
  const auto number = detail::parse_number<std::uint64_t>(text);
  if (number && detail::concat(*number) == text) return "";
  return detail::concat(detail::quote(text), " is not a whole number in plain decimal");
}

/// Adds the options that only some kinds of model take, and has the others refuse them.
inline void add_kind_options(CLI::App& command, TrainArguments& a) {
  std::vector<std::pair<const CLI::Option*, std::string_view>> owners;
  const auto only_for = [&](std::string_view kinds, CLI::Option* option) {
    owners.emplace_back(option, kinds);
    return option->description(detail::concat(kinds, ": ", option->get_description()))
        ->group("Options of some kinds");
  };
  const auto add = [&](std::string_view kinds, const char* name, auto& value, const char* help) {
    return only_for(kinds, command.add_option(name, value, help))->allow_extra_args(false);
  };
  const auto count = [&](std::string_view kinds, const char* name, auto& value, const char* help) {
    return add(kinds, name, value, help)->check(check_decimal);
  };

  add("svm, bayes, bernoulli, knn, kmeans, pca, autoencoder", "--scale", a.scale,
      "a scaler to keep in the model; minmax clips (default none)")
      ->check(CLI::IsMember({"standard", "minmax", "none"}));
  count("forest, isolation, svm, kmeans", "--threads", a.threads, "changes no result (default 1)")
      ->check(CLI::Range(1, 1024));
  count("forest, isolation", "--trees", a.trees, "how many (default 10, and 100 for isolation)");
  constexpr std::string_view cart = "tree, forest";
  count(cart, "--max-depth", a.max_depth, "0 is no limit (default 10)");
  count(cart, "--max-leaves", a.max_leaves, "for each tree (default no limit)");
  count(cart, "--min-leaf", a.min_leaf, "the fewest rows in a leaf (default 1)");
  count(cart, "--max-features", a.max_features,
        "drawn for each split (default all, and their square root for a forest)");
  add(cart, "--criterion", a.criterion, "the impurity (default gini)")
      ->check(CLI::IsMember({"gini", "entropy"}));
  add(cart, "--class-weight", a.class_weights, "balanced, or CLASS=WEIGHT; may be repeated");
  only_for(cart, command.add_flag("--importance", a.importance,
                                  "print each feature's share of the decrease in impurity"));
  count("isolation", "--samples", a.samples, "the rows for each tree (default 256)");
  add("isolation", "--contamination", a.contamination, "the share of the rows that are outliers");
  add("svm", "--cost", a.c, "C, of which less regularises more (default 1)");
  add("bayes, bernoulli", "--smoothing", a.smoothing,
      "of the variances (default 1e-9), or of the counts (default 1)");
  add("bernoulli", "--binarize", a.binarize, "a scaled value above this is 1 (default 0)");
  count("knn", "--neighbours", a.neighbours, "how many vote (default 5)");
  count("kmeans", "--clusters", a.clusters, "how many (default 8)");
  count("kmeans", "--restarts", a.restarts, "the best is kept (default 10)");
  count("pca, autoencoder", "--components", a.components, "the outputs (default 2)");
  add("autoencoder", "--activation", a.activation, "of the encoder (default identity)")
      ->check(CLI::IsMember({"identity", "relu", "tanh"}));
  count("autoencoder, bnn", "--steps", a.steps, "batches of 64 rows (default 10000, 5000 for bnn)");
  count("bnn", "--input-bits", a.input_bits, "the most thresholds on features (default 64)");
  count("bnn", "--hidden", a.hidden, "the neurons in each hidden layer, as 64,32 (default 64)")
      ->delimiter(',');

  command.callback([owners, &a] {
    for (const auto& [option, list] : owners) {
      const auto kinds = detail::split(list, ',');
      if (option->count() == 0 || std::count(kinds.begin(), kinds.end(), a.kind) > 0) continue;
      detail::fail(option->get_name(), " does not apply to --model ", a.kind, ", only to ", list);
    }
  });
}

inline CLI::App* add_train(CLI::App& app, TrainArguments& a) {
  auto* command = app.add_subcommand("train", "Train a model on rows, and write its file");
  command->footer(
      "Examples:\n"
      "  innet train rows.csv --model forest --trees 3 -o model.json\n"
      "  innet train rows.csv --model svm --scale standard --label device --ignore id -o svm.json");
  command->add_option("ROWS", a.rows, "CSV with a header, or - for standard input")->required();
  command->add_option("--model", a.kind, "The kind of model")
      ->check(CLI::IsMember({"tree", "forest", "isolation", "svm", "bayes", "bernoulli", "knn",
                             "kmeans", "pca", "autoencoder", "bnn"}))
      ->required();
  command->add_option("-o,--output", a.output, "The model file to write")->required();
  command->add_option("--label", a.label, "The column of labels (default label)");
  auto* schema = command->add_option("--schema", a.schema,
                                     "The features' names, types and packet fields, as JSON");
  const auto add_columns = [&](const char* name, auto& columns, const char* help) {
    return command->add_option(name, columns, help)->delimiter(',')->allow_extra_args(false);
  };
  auto* features = add_columns("--features", a.features, "The columns to train on, as a,b");
  features->excludes(schema);
  add_columns("--ignore", a.ignored, "The columns to leave out")->excludes(schema, features);
  command->add_option("--seed", a.seed, "The same seed gives the same model")
      ->check(check_decimal)
      ->capture_default_str();
  add_kind_options(*command, a);
  return command;
}

/// `command` already has the model and the mapping's options.
inline void add_evaluate_options(CLI::App& command, EvaluateArguments& a) {
  command.add_option("ROWS", a.rows, "CSV with a header, or - for standard input")->required();
  command.add_option("--label", a.label, "The column of labels")->capture_default_str();
  command.add_flag("--json", a.json, "Print JSON, with every digit");
}

}  // namespace innet::cli
