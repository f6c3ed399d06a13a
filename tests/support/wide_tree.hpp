#pragma once

#include "support/models.hpp"

namespace support {

/// A tree over `features` of one unsigned type, with `leaves` leaves that inputs can all reach.
/// It reads every feature if it has more leaves than features.
inline innet::TreeEnsemble<double> wide_tree(unsigned leaves, unsigned features,
                                             const std::string& type = "u16") {
  struct Part {
    unsigned leaves;
    std::vector<std::pair<double, double>> box;
  };
  Random random(leaves);
  innet::TreeEnsemble<double> model;
  model.schema = schema_of(std::vector(features, type));
  model.rule = TreeRule::argmax;
  model.bias.resize(5);
  model.classes = {"a", "b", "c", "d", "e"};
  auto& nodes = model.trees.emplace_back().nodes;
  const double last = innet::FeatureType(type).highest();
  std::vector<Part> parts{{leaves, {features, {0, last}}}};
  for (std::uint32_t splits = 0; nodes.size() < parts.size();) {
    Part left = parts[nodes.size()];
    auto& node = nodes.emplace_back();
    if (left.leaves == 1) {
      node.values.resize(5);
      node.values[random.below(5)] = 1;
      continue;
    }
    auto feature = splits++ % features;
    while (left.box[feature].first == left.box[feature].second) feature = (feature + 1) % features;
    const auto [low, high] = left.box[feature];
    const double middle = std::floor(low + (high - low) * random.between(0.45, 0.55));
    const auto first = static_cast<std::uint32_t>(parts.size());
    node.split = {feature, {middle}, false, first, first + 1};
    Part right = left;
    right.leaves -= left.leaves /= 2;
    left.box[feature].second = middle;
    right.box[feature].first = middle + 1;
    parts.insert(parts.end(), {left, right});
  }
  return model;
}

/// For each leaf of a wide_tree, the least input that reaches it and the greatest.
inline std::vector<Row> corners_of_leaves(const innet::TreeEnsemble<double>& model) {
  const auto& nodes = model.trees[0].nodes;
  const auto& features = model.schema.features;
  std::vector<Row> lows(nodes.size(), Row(features.size(), 0));
  std::vector<Row> highs(nodes.size(), Row(features.size(), features[0].type.highest()));
  std::vector<Row> rows;
  for (std::size_t n = 0; n < nodes.size(); ++n) {
    const auto& split = nodes[n].split;
    if (nodes[n].is_leaf()) {
      rows.insert(rows.end(), {lows[n], highs[n]});
      continue;
    }
    lows[split.left] = lows[split.right] = lows[n];
    highs[split.left] = highs[split.right] = highs[n];
    highs[split.left][split.feature] = split.thresholds[0];
    lows[split.right][split.feature] = split.thresholds[0] + 1;
  }
  return rows;
}

}  // namespace support
