#include <innet/io/model.hpp>
#include <innet/io/models/native.hpp>
#include <innet/io/text/csv.hpp>
#include <innet/train/autoencoder.hpp>
#include <innet/train/bayes.hpp>
#include <innet/train/isolation.hpp>
#include <innet/train/kmeans.hpp>
#include <innet/train/neighbours.hpp>
#include <innet/train/network.hpp>
#include <innet/train/pca.hpp>
#include <innet/train/split.hpp>
#include <innet/train/svm.hpp>
#include <innet/train/trees.hpp>

#include "output.hpp"
#include "progress.hpp"
#include "report.hpp"
#include "training.hpp"

namespace innet::cli {
namespace {

train::TreeOptions tree_options(const TrainArguments& a) {
  train::TreeOptions options;
  set_if_given(options.max_depth, a.max_depth);
  set_if_given(options.max_leaves, a.max_leaves);
  set_if_given(options.min_leaf, a.min_leaf);
  set_if_given(options.max_features, a.max_features);
  if (a.criterion == "entropy") options.criterion = train::Criterion::entropy;
  for (const auto& text : a.class_weights) {
    const auto sign = text.rfind('=');
    const auto weight = detail::parse_number<double>(text.substr(sign + 1));
    if (text == "balanced") {
      options.balanced = true;
    } else if (sign == std::string::npos || !weight) {
      detail::fail("--class-weight ", detail::quote(text), " is neither balanced nor CLASS=WEIGHT");
    } else if (!options.class_weights.emplace(text.substr(0, sign), *weight).second) {
      detail::fail("--class-weight names ", detail::quote(text.substr(0, sign)), " twice");
    }
  }
  return options;
}

Model fit(const TrainArguments& a, const Dataset& data, const train::Run& run,
          std::vector<double>& importance) {
  const auto scale = a.scale == "standard" ? train::Scale::standard
                     : a.scale == "minmax" ? train::Scale::minmax
                                           : train::Scale::none;
  if (a.kind == "tree") return train::tree(data, tree_options(a), run, &importance);
  if (a.kind == "forest") {
    train::ForestOptions options{.tree = tree_options(a)};
    set_if_given(options.trees, a.trees);
    return train::forest(data, options, run, &importance);
  }
  if (a.kind == "isolation") {
    train::IsolationOptions options;
    set_if_given(options.trees, a.trees);
    set_if_given(options.samples, a.samples);
    set_if_given(options.contamination, a.contamination);
    return train::isolation_forest(data, options, run);
  }
  if (a.kind == "svm") {
    train::SvmOptions options{.scale = scale};
    set_if_given(options.c, a.c);
    return train::linear_svm(data, options, run);
  }
  if (a.kind == "bayes") {
    train::GaussianBayesOptions options{.scale = scale};
    set_if_given(options.smoothing, a.smoothing);
    return train::gaussian_bayes(data, options);
  }
  if (a.kind == "bernoulli") {
    train::BernoulliBayesOptions options{.scale = scale};
    set_if_given(options.smoothing, a.smoothing);
    set_if_given(options.binarize, a.binarize);
    return train::bernoulli_bayes(data, options);
  }
  if (a.kind == "knn") {
    train::NeighboursOptions options{.scale = scale};
    set_if_given(options.k, a.neighbours);
    return train::neighbours(data, options);
  }
  if (a.kind == "kmeans") {
    train::KMeansOptions options{.scale = scale};
    set_if_given(options.clusters, a.clusters);
    set_if_given(options.restarts, a.restarts);
    return train::kmeans(data, options, run);
  }
  if (a.kind == "pca") {
    train::PcaOptions options{.scale = scale};
    set_if_given(options.components, a.components);
    return train::pca(data, options, run);
  }
  if (a.kind == "autoencoder") {
    train::AutoencoderOptions options{.scale = scale};
    set_if_given(options.components, a.components);
    set_if_given(options.steps, a.steps);
    if (a.activation != "identity")
      options.activation = a.activation == "relu" ? Link::relu : Link::tanh;
    return train::autoencoder(data, options, run);
  }
  train::NetworkOptions options;
  set_if_given(options.input_bits, a.input_bits);
  set_if_given(options.steps, a.steps);
  if (!a.hidden.empty()) options.hidden = a.hidden;
  return train::binary_network(data, options, run);
}

/// Shows a column that should not have been a feature, and the types that later rows must fit.
std::string describe_training(const Dataset& data, const Model& model) {
  constexpr std::size_t most_named = 40;
  std::vector<std::string> features;
  for (const Feature& feature : model.schema().features) {
    features.push_back(detail::concat(detail::quote(feature.name), ' ', feature.type.name()));
  }
  if (features.size() > most_named) {
    features[most_named] = detail::concat("and ", features.size() - most_named, " more");
    features.resize(most_named + 1);
  }
  const auto classes = model.classes().size();
  return detail::concat("trained on ", data.size(), " rows",
                        classes > 0 ? detail::concat(" for ", classes, " classes") : "",
                        ", with the features ", detail::join(features, ", "));
}

Trained train_on(const TrainArguments& a, const Dataset& data, const std::string& name) {
  ProgressLine line;
  const train::Run run{a.seed, a.threads, [&](double done) {
                         line.show("training, ", static_cast<int>(100 * done), '%');
                       }};
  if (a.searches()) return search_model(a, data, name, run);
  std::vector<double> importance;
  Model model = detail::at_place(name, [&] { return fit(a, data, run, importance); });
  return {std::move(model), std::move(importance)};
}

void check_inputs_are_kept(const TrainArguments& a, const std::string& model_file) {
  const auto check = [&](const std::optional<std::string>& input, std::string_view what) {
    if (std::error_code absent; input && std::filesystem::equivalent(*input, model_file, absent)) {
      detail::fail(model_file, ": the model would replace its own ", what,
                   "; give -o another name");
    }
  };
  check(a.rows, "rows");
  check(a.schema, "schema");
  check(a.devices, "devices");
  check(a.groups, "groups");
  check(a.profile, "profile");
}

/// The tables that `innet compile` would make of the model's file, for the same switch.
Mapped map_trained(const TrainArguments& a, const Model& model, const std::string& model_file) {
  MappingArguments mapping;
  mapping.model = model_file;
  if (a.searches() || a.target == "p4-tna") mapping.profile = a.profile.value_or("tofino1");
  set_if_given(mapping.share, a.share);
  Mapped mapped{model, {}};
  if (a.target) check_target_takes(model, model_file, *a.target);
  (a.target ? add_tables : add_tables_for_host)(mapped, mapping);
  return mapped;
}

void print_importance(const Schema& schema, const std::vector<double>& importance) {
  std::cout << "feature,importance\n";
  for (std::size_t f = 0; f < importance.size(); ++f) {
    std::cout << detail::concat(detail::csv_cell(schema.features[f].name), ',', importance[f],
                                '\n');
  }
}

}  // namespace

int train_model(const TrainArguments& a) {
  const auto file = a.target ? (std::filesystem::path(a.output) / "model.json").string() : a.output;
  check_inputs_are_kept(a, file);
  const std::string name = a.rows == "-" ? "standard input" : a.rows;
  const Dataset all = read_training_rows(a);
  std::optional<train::SplitRows> split;
  if (a.hold_out) split = detail::at_place(name, [&] { return train::hold_out(all, *a.hold_out); });
  const Dataset& data = split ? split->training : all;
  const Trained trained = train_on(a, data, name);
  const Model& model = trained.model;

  std::optional<Mapped> mapped;
  if (split || a.target) mapped = map_trained(a, model, file);
  std::optional<Scored> scored;
  if (split) scored = score_rows(mapped.value(), split->held_out, "the held-out rows");
  if (a.target) {
    CompileArguments compiling{*a.target, a.output};
    compiling.model_json = detail::at_place(file, [&] { return detail::native::write(model); });
    const int status = compile_mapped(mapped.value(), file, compiling, scored);
    if (status != 0) return status;
  } else {
    check_replaces_only_a_model(file);
    save_model(file, model);
    print_notes(file, model.notes());
    if (trained.fit) print_notes(file, {describe(*trained.fit)});
  }

  print_notes(name, all.notes());
  print_notes(file, {describe_training(data, model)});
  print_notes(file, trained.notes);
  if (scored) {
    const auto scores = scored->confusion.metrics().macro;
    std::cout << "macro F1 " << detail::rounded(scores.f1) << " on " << scores.rows
              << " held-out rows\n";
  }
  if (a.importance) print_importance(data.schema(), trained.importance);
  return 0;
}

}  // namespace innet::cli
