#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include <innet/models/ensemble.hpp>

namespace innet::detail {

/// The forest in which each tree gives its likeliest class `weight(certainty)`, and the others
/// nothing. The certainty is that class's share of the leaf, from 0 to 1.
template <class Weight>
TreeEnsemble<double> with_weighted_votes(TreeEnsemble<double> model, const Weight& weight) {
  for (auto& tree : model.trees) {
    for (auto& [split, values] : tree.nodes) {
      if (values.empty()) continue;
      if (model.rule != TreeRule::argmax || values.size() != model.classes.size()) {
        fail("voting needs a forest whose trees each pick a class; this model adds scores");
      }
      const auto vote = std::max_element(values.begin(), values.end());
      const double all = std::accumulate(values.begin(), values.end(), 0.0);
      const double certainty = all > 0 ? std::clamp(*vote / all, 0.0, 1.0) : 0;
      std::fill(values.begin(), values.end(), 0.0);
      *vote = weight(certainty);
    }
  }
  std::fill(model.bias.begin(), model.bias.end(), 0.0);
  model.probability = Probability::none;
  return model;
}

/// A plain majority. Of tied classes, the first wins.
inline TreeEnsemble<double> with_votes(const TreeEnsemble<double>& model) {
  return with_weighted_votes(model, [](double /*certainty*/) { return 1; });
}

/// A majority in which, of tied classes, the one whose voters are the most certain wins.
/// A vote outweighs all certainties together, which are whole percents.
inline TreeEnsemble<double> with_certain_votes(const TreeEnsemble<double>& model) {
  const double vote = 100 * static_cast<double>(model.trees.size()) + 1;
  auto voting = with_weighted_votes(
      model, [&](double certainty) { return vote + std::round(100 * certainty); });
  voting.divisor = 1;
  return voting;
}

}  // namespace innet::detail
