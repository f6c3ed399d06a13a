#pragma once

#include <innet/driver/train.hpp>
#include <innet/io/groups.hpp>
#include <innet/train/autoencoder.hpp>
#include <innet/train/bayes.hpp>
#include <innet/train/groups.hpp>
#include <innet/train/isolation.hpp>
#include <innet/train/kmeans.hpp>
#include <innet/train/neighbours.hpp>
#include <innet/train/network.hpp>
#include <innet/train/pca.hpp>
#include <innet/train/search.hpp>
#include <innet/train/svm.hpp>
#include <innet/train/trees.hpp>

/// Which trainer a kind of model gets, and with what options.
namespace innet::detail {

template <class Value>
void set_if_given(Value& option, const std::optional<Value>& given) {
  option = given.value_or(option);
}

inline train::TreeOptions cart_options(const TrainOptions& a) {
  train::TreeOptions options;
  set_if_given(options.max_depth, a.max_depth);
  set_if_given(options.max_leaves, a.max_leaves);
  set_if_given(options.min_leaf, a.min_leaf);
  set_if_given(options.max_features, a.max_features);
  options.criterion = a.criterion;
  for (const auto& text : a.class_weights) {
    const auto sign = text.rfind('=');
    const auto weight = parse_number<double>(text.substr(sign + 1));
    if (text == "balanced") {
      options.balanced = true;
    } else if (sign == std::string::npos || !weight) {
      fail("--class-weight ", quote(text), " is neither balanced nor CLASS=WEIGHT");
    } else if (!options.class_weights.emplace(text.substr(0, sign), *weight).second) {
      fail("--class-weight names ", quote(text.substr(0, sign)), " twice");
    }
  }
  return options;
}

inline Model train_kind(const TrainOptions& a, const Dataset& data,
                        std::vector<double>& importance) {
  const train::Run& run = a.run;
  if (a.kind == "tree") return train::tree(data, cart_options(a), run, &importance);
  if (a.kind == "forest") {
    train::ForestOptions options{.tree = cart_options(a)};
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
    train::SvmOptions options{.scale = a.scale};
    set_if_given(options.c, a.cost);
    return train::linear_svm(data, options, run);
  }
  if (a.kind == "bayes") {
    train::GaussianBayesOptions options{.scale = a.scale};
    set_if_given(options.smoothing, a.smoothing);
    return train::gaussian_bayes(data, options);
  }
  if (a.kind == "bernoulli") {
    train::BernoulliBayesOptions options{.scale = a.scale};
    set_if_given(options.smoothing, a.smoothing);
    set_if_given(options.binarize, a.binarize);
    return train::bernoulli_bayes(data, options);
  }
  if (a.kind == "knn") {
    train::NeighboursOptions options{.scale = a.scale};
    set_if_given(options.k, a.neighbours);
    return train::neighbours(data, options);
  }
  if (a.kind == "kmeans") {
    train::KMeansOptions options{.scale = a.scale};
    set_if_given(options.clusters, a.clusters);
    set_if_given(options.restarts, a.restarts);
    return train::kmeans(data, options, run);
  }
  if (a.kind == "pca") {
    train::PcaOptions options{.scale = a.scale};
    set_if_given(options.components, a.components);
    return train::pca(data, options, run);
  }
  if (a.kind == "autoencoder") {
    train::AutoencoderOptions options{.activation = a.activation, .scale = a.scale};
    set_if_given(options.components, a.components);
    set_if_given(options.steps, a.steps);
    return train::autoencoder(data, options, run);
  }
  train::NetworkOptions options;
  set_if_given(options.input_bits, a.input_bits);
  set_if_given(options.steps, a.steps);
  if (!a.hidden.empty()) options.hidden = a.hidden;
  return train::binary_network(data, options, run);
}

/// The switch that a search is for.
inline Profile searched_profile(const TrainOptions& a) {
  return find_profile(a.profile.value_or("tofino1")).share(a.share.value_or(1));
}

/// `name` is that of the rows.
inline train::SearchResult search_kind(const TrainOptions& a, const Dataset& data,
                                       const std::string& name) {
  train::SearchOptions options{searched_profile(a)};
  if (a.kind == "tree") options.max_trees = 1;
  set_if_given(options.max_trees, a.trees);
  set_if_given(options.max_depth, a.max_depth);
  set_if_given(options.max_leaves, a.max_leaves);
  set_if_given(options.folds, a.folds);
  ClassGroups groups;
  if (a.groups) {
    const Input input(*a.groups, a.unpack);
    groups = at_place(input.name(), [&] {
      return training::groups_among(read_groups(input.stream(), a.label.value_or("label")),
                                    data.classes());
    });
  }
  return at_place(name, [&] {
    if (a.kind_is({"tree", "forest"})) return train::best_forest(data, options, a.run);
    if (!a.groups) {
      groups =
          train::find_groups(data, a.group_count.value_or(0), options, {a.run.seed, a.run.threads});
    }
    return (a.kind == "best" ? train::best_model : train::best_cascade)(data, groups, options,
                                                                        a.run);
  });
}

}  // namespace innet::detail
