#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include <innet/models/detail/eigen.hpp>
#include <innet/models/detail/forms.hpp>

namespace innet {

/// A neuron's score is its bias, plus the number of its inputs that equal its weights.
struct BinaryLayer {
  /// A row for each neuron. Each weight is 0 or 1.
  Eigen::Matrix<std::uint8_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> weights;
  Eigen::VectorXi bias;
};

/// A binary neural network. In a hidden layer, a neuron gives 1 if its score is at least 0.
/// The last layer has a neuron for each class: the highest score wins; of several, the first.
struct BinaryNetwork : ModelBase {
  static constexpr std::string_view name = "a binary neural network";

  /// For each feature, ascending. Each gives the first layer an input: 1 if the feature is above
  /// it, and 0 if it is not, or is missing.
  std::vector<std::vector<double>> thresholds;
  std::vector<BinaryLayer> layers;

  Prediction predict(std::span<const double> row) const {
    const auto seen = inputs(row);
    std::vector<int> bits;
    for (std::size_t f = 0; f < seen.size(); ++f) {
      for (const double threshold : thresholds[f]) bits.push_back(seen[f] > threshold ? 1 : 0);
    }
    std::vector<int> scores;
    for (const auto& [weights, bias] : layers) {
      scores.clear();
      const std::uint8_t* weight = weights.data();
      for (const int own : detail::values_of(bias)) {
        scores.push_back(own);
        for (const int bit : bits) scores.back() += bit == *weight++ ? 1 : 0;
      }
      bits.clear();
      for (const int score : scores) bits.push_back(score >= 0 ? 1 : 0);
    }
    return {detail::first_greatest(scores)};
  }
};

namespace detail {

template <>
inline void prepare(BinaryNetwork& model) {
  prepare_base(model);
  if (model.thresholds.size() != model.features()) {
    fail("there are thresholds for ", model.thresholds.size(), " features, not ", model.features());
  }
  std::size_t inputs = 0;
  for (const auto& own : model.thresholds) {
    const bool finite =
        std::all_of(own.begin(), own.end(), [](double x) { return std::isfinite(x); });
    if (!finite || !std::is_sorted(own.begin(), own.end())) {
      fail("a feature's thresholds are out of order, or not finite");
    }
    inputs += own.size();
  }
  std::size_t weights = 0;
  for (std::size_t l = 0; l < model.layers.size(); ++l) {
    at_place(concat("layer ", l), [&] {
      const BinaryLayer& layer = model.layers[l];
      const auto neurons = unsigned_index(layer.bias.size());
      if (inputs == 0 || neurons == 0) fail("it has ", inputs, " inputs and ", neurons, " neurons");
      limits::binary_weights.check(weights += neurons * inputs);
      check_parameters("weights", layer.weights, neurons, inputs);
      for (const auto weight : values_of(layer.weights)) {
        if (weight > 1) fail("a weight is neither 0 nor 1");
      }
      for (const int bias : values_of(layer.bias)) {
        if (bias < -(1 << 30) || bias > 1 << 30) fail("a bias is past 2^30");
      }
      inputs = neurons;
    });
  }
  if (model.layers.empty() || inputs != model.classes.size()) {
    fail("the last layer must have a neuron for each of the ", model.classes.size(), " classes");
  }
}

template <>
inline FormView view_of(const BinaryNetwork& model) {
  FormView view{.thresholds = model.thresholds};
  for (const auto& [weights, bias] : model.layers) {
    view.layers.push_back({values_of(weights), values_of(bias)});
  }
  return view;
}

}  // namespace detail
}  // namespace innet
