#pragma once

#include <innet/driver/train/options.hpp>
#include <innet/train/autoencoder.hpp>
#include <innet/train/bayes.hpp>
#include <innet/train/boost.hpp>
#include <innet/train/isolation.hpp>
#include <innet/train/kmeans.hpp>
#include <innet/train/neighbours.hpp>
#include <innet/train/network.hpp>
#include <innet/train/pca.hpp>
#include <innet/train/svm.hpp>
#include <innet/train/trees.hpp>

/// From the flags of `innet train` to the trainer for each kind of model.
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

inline Model train_kind(const TrainOptions& a, const Dataset& data, const train::Run& run,
                        std::vector<double>& importance) {
  if (a.kind == "tree") return train::tree(data, cart_options(a), run, &importance);
  if (a.kind == "forest") {
    train::ForestOptions options{.tree = cart_options(a)};
    set_if_given(options.trees, a.trees);
    return train::forest(data, options, run, &importance);
  }
  if (a.kind == "boost") {
    const auto cart = cart_options(a);
    train::BoostOptions options{.balanced = cart.balanced, .class_weights = cart.class_weights};
    set_if_given(options.trees, a.trees);
    set_if_given(options.max_leaves, a.max_leaves);
    set_if_given(options.max_depth, a.max_depth);
    set_if_given(options.min_leaf, a.min_leaf);
    set_if_given(options.learning_rate, a.learning_rate);
    return train::boosting(data, options, run);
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

}  // namespace innet::detail
