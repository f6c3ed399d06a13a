#include <innet/io/dataset.hpp>
#include <innet/io/model.hpp>
#include <innet/train/autoencoder.hpp>
#include <innet/train/bayes.hpp>
#include <innet/train/isolation.hpp>
#include <innet/train/kmeans.hpp>
#include <innet/train/neighbours.hpp>
#include <innet/train/network.hpp>
#include <innet/train/pca.hpp>
#include <innet/train/svm.hpp>
#include <innet/train/trees.hpp>

#include "input.hpp"
#include "progress.hpp"
#include "training.hpp"

namespace innet::cli {
namespace {

template <class Value>
void set_if_given(Value& option, const std::optional<Value>& given) {
  option = given.value_or(option);
}

bool kind_is(const TrainArguments& a, std::initializer_list<std::string_view> kinds) {
  return std::count(kinds.begin(), kinds.end(), a.kind) > 0;
}

DatasetOptions dataset_options(const TrainArguments& a) {
  DatasetOptions options{.features = a.features, .ignored = a.ignored};
  set_if_given(options.label, a.label);
  // A label that was asked for by name must exist, even where it is only to be left out.
  options.labelled = a.label || !kind_is(a, {"isolation", "kmeans", "pca", "autoencoder"});
  // Thresholds cost the same on any type, but a table of products or a grid grows with its key.
  options.integers = !kind_is(a, {"tree", "forest", "isolation", "bernoulli", "bnn"});
  if (a.schema) options.schema = load_schema(*a.schema);
  return options;
}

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

Model fit(const TrainArguments& a, const Dataset& data, std::vector<double>& importance) {
  ProgressLine line;
  const train::Run run{a.seed, a.threads, [&](double done) {
                         line.show("training, ", static_cast<int>(100 * done), '%');
                       }};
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
  for (const Feature& feature : data.schema().features) {
    features.push_back(detail::concat(detail::quote(feature.name), ' ', feature.type.name()));
  }
  if (features.size() > most_named) {
    features.resize(most_named);
    features.push_back(detail::concat("and ", data.features() - most_named, " more"));
  }
  const auto classes = model.classes().size();
  return detail::concat("trained on ", data.size(), " rows",
                        classes > 0 ? detail::concat(" for ", classes, " classes") : "",
                        ", with the features ", detail::join(features, ", "));
}

}  // namespace

int train_model(const TrainArguments& arguments) {
  if (std::error_code absent;
      std::filesystem::equivalent(arguments.rows, arguments.output, absent)) {
    detail::fail(arguments.output, ": the model would replace its own rows; give -o another name");
  }
  const auto options = dataset_options(arguments);
  Input input(arguments.rows);
  const Dataset data = detail::at_place(input.name(), [&] {
    if (input.is_capture()) detail::fail("this is a capture; innet features makes CSV of it");
    return read_dataset(input.stream(), options);
  });
  std::vector<double> importance;
  const Model model =
      detail::at_place(input.name(), [&] { return fit(arguments, data, importance); });
  save_model(arguments.output, model);

  print_notes(input.name(), data.notes());
  print_notes(arguments.output, model.notes());
  print_notes(arguments.output, {describe_training(data, model)});
  if (!arguments.importance) return 0;
  std::cout << "feature,importance\n";
  for (std::size_t f = 0; f < importance.size(); ++f) {
    std::cout << detail::concat(detail::csv_cell(data.schema().features[f].name), ',',
                                importance[f], '\n');
  }
  return 0;
}

}  // namespace innet::cli
