#pragma once

#include <set>

#include <innet/train/common/descent.hpp>
#include <innet/train/network.hpp>
#include <innet/train/trees/cart.hpp>

namespace innet::detail::training {

/// The first `bits` distinct thresholds of a tree that is grown best first. Unlike quantiles, they
/// go to the features and places that tell the classes apart.
inline std::vector<std::vector<double>> choose_thresholds(const Dataset& data, std::size_t bits,
                                                          Random random) {
  const CartProblem problem = cart_problem(data, {.criterion = train::Criterion::entropy});
  auto nodes = CartGrower(problem, limits::depth.most, 4 * bits, random)
                   .grow(draw_samples(data, nullptr), [](double) {})
                   .nodes;
  std::erase_if(nodes, [](const auto& node) { return node.is_leaf(); });
  if (nodes.empty()) fail("every feature is constant");
  std::sort(nodes.begin(), nodes.end(),
            [](const auto& a, const auto& b) { return a.split.left < b.split.left; });

  std::set<std::pair<std::uint32_t, double>> chosen;
  const auto choose = [&](std::uint32_t feature, double threshold) {
    if (chosen.size() < bits) chosen.emplace(feature, threshold);
  };
  for (const auto& [split, values] : nodes) {
    for (const double threshold : split.thresholds) choose(split.feature, threshold);
    // A missing value looks like a low one, except to a threshold that is below all values.
    const RankedColumn& column = problem.columns[split.feature];
    if (!split.missing_left &&
        std::count(column.ranks.begin(), column.ranks.end(), column.missing()) > 0) {
      choose(split.feature, -past_every_value);
    }
  }
  std::vector<std::vector<double>> thresholds(data.features());
  for (const auto& [feature, threshold] : chosen) thresholds[feature].push_back(threshold);
  return thresholds;
}

inline Floats signs_of(Floats matrix) {
  for (float& value : matrix.values) value = value >= 0 ? 1 : -1;
  return matrix;
}

/// Bits are ±1 here, so a sum is twice the number of agreeing inputs, less the number of inputs.
/// With an even bias, the saved layer, which counts agreeing inputs, gives the very same answers.
inline Floats whole_biases(const Dense& layer) {
  Floats bias = layer.bias.now;
  for (float& value : bias.values) value = 2 * std::round(value / 2);
  return bias;
}

inline BinaryLayer binary_layer(const Dense& layer) {
  const Floats weights = layer.weights.now.transposed();
  BinaryLayer out;
  out.weights.resize(signed_index(weights.rows), signed_index(weights.columns));
  std::transform(weights.values.begin(), weights.values.end(), out.weights.data(),
                 [](float weight) { return weight >= 0; });
  out.bias.resize(out.weights.rows());
  const auto half = static_cast<int>((weights.columns + 1) / 2);
  const Floats bias = whole_biases(layer);
  std::transform(bias.values.begin(), bias.values.end(), out.bias.data(),
                 [&](float value) { return static_cast<int>(value) / 2 - half; });
  return out;
}

/// Turns a row of sums into the gradient of the cross entropy of their softmax.
inline void softmax_errors(std::span<float> sums, std::uint32_t label, float unit) {
  const float greatest = *std::max_element(sums.begin(), sums.end());
  float total = 0;
  for (float& sum : sums) {
    total += sum = static_cast<float>(portable_exp(std::max(-20.0F, (sum - greatest) / unit)));
  }
  for (float& sum : sums) sum /= total;
  sums[label] -= 1;
}

/// One step of Courbariaux and others' method: the network runs on the signs of real weights, and
/// gradients pass straight through a sign wherever its argument is near 0.
inline void learn_batch(std::vector<Dense>& layers, Floats bits,
                        const std::vector<std::uint32_t>& labels, float rate) {
  const auto spread = [&](std::size_t l) {
    return std::sqrt(static_cast<float>(layers[l].weights.now.rows));
  };
  std::vector<Floats> inputs{std::move(bits)};
  std::vector<Floats> weights;
  std::vector<Floats> sums;
  for (const Dense& layer : layers) {
    if (!sums.empty()) inputs.push_back(signs_of(sums.back()));
    weights.push_back(signs_of(layer.weights.now));
    sums.push_back(affine(inputs.back(), weights.back(), whole_biases(layer)));
  }

  Floats errors = sums.back();
  for (std::size_t r = 0; r < errors.rows; ++r) {
    softmax_errors({errors[r], errors.columns}, labels[r], spread(layers.size() - 1) / 2);
  }
  for (auto l = layers.size(); l-- > 0;) {
    layers[l].descend(inputs[l], errors, 0.02F * rate, 0.1F * rate);
    for (float& weight : layers[l].weights.now.values) weight = std::clamp(weight, -1.0F, 1.0F);
    if (l == 0) break;
    errors = product(errors, weights[l].transposed());
    const float reach = spread(l - 1);
    for (std::size_t i = 0; i < errors.values.size(); ++i) {
      errors.values[i] *= std::max(0.0F, 1 - std::abs(sums[l - 1].values[i]) / (2 * reach));
    }
  }
}

}  // namespace innet::detail::training

namespace innet::train {

INNET_API Model binary_network(const Dataset& data, const NetworkOptions& options, const Run& run) {
  using namespace detail;
  using namespace detail::training;
  constexpr std::size_t widest = 4096;
  check_between("the number of input bits", options.input_bits, 1, widest);
  for (const auto size : options.hidden) check_between("the neurons in a layer", size, 1, widest);
  auto model = start_classifier<BinaryNetwork>(data);
  model.thresholds = choose_thresholds(data, options.input_bits, Random(run.seed, 1));

  std::vector<std::size_t> sizes{0};
  for (const auto& own : model.thresholds) sizes[0] += own.size();
  sizes.insert(sizes.end(), options.hidden.begin(), options.hidden.end());
  sizes.push_back(model.classes.size());
  Random random(run.seed);
  std::vector<Dense> layers;
  for (std::size_t l = 1, weights = 0; l < sizes.size(); ++l) {
    limits::binary_weights.check(weights += sizes[l - 1] * sizes[l]);
    layers.emplace_back(sizes[l - 1], sizes[l], random);
  }

  for_each_batch(options.steps, data, run, random, [&](const auto& drawn, float rate) {
    Floats bits(batch_rows, sizes[0]);
    std::vector<std::uint32_t> labels;
    float* bit = bits[0];
    for (const auto row : drawn) {
      labels.push_back(data.labels()[row]);
      for (std::size_t f = 0; f < data.features(); ++f) {
        const double value = data.row(row)[f];
        for (const double threshold : model.thresholds[f]) *bit++ = value > threshold ? 1 : -1;
      }
    }
    learn_batch(layers, std::move(bits), labels, rate);
  });
  for (const Dense& layer : layers) model.layers.push_back(binary_layer(layer));
  return Model(std::move(model));
}

}  // namespace innet::train
