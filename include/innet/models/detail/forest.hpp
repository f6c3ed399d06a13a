#pragma once

#include <vector>

#include <innet/models/any_model.hpp>

namespace innet::detail {

/// A tree model with its numbers as doubles, so that the mappers and the verifier are compiled once
/// for both scalar types.
struct Forest : TreeEnsemble<double> {
  bool adds_floats = false;  ///< Whether its library adds and divides in float.

  /// A sum or a quotient of floats that is rounded to a double and then to a float is exactly what
  /// float arithmetic gives.
  double as_computed(double x) const { return adds_floats ? static_cast<float>(x) : x; }

  /// `sums` with a leaf of `tree` added, as the library adds it.
  std::vector<double> with_leaf(std::vector<double> sums, std::size_t tree,
                                const std::vector<double>& values) const {
    auto* sum = &sums[trees[tree].first_score];
    for (std::size_t i = 0; i < values.size(); ++i) sum[i] = as_computed(sum[i] + values[i]);
    return sums;
  }

  /// The class that the library gives for `sums`.
  std::uint32_t label_for(std::vector<double> sums) const {
    if (rule != TreeRule::argmax) return label(sums);
    for (double& sum : sums) sum = as_computed(sum / divisor);
    return first_greatest(sums);
  }

  /// That class and, if `with_confidence`, its probability in whole percent.
  std::vector<std::uint64_t> answer_for(std::vector<double> sums, bool with_confidence) const {
    const auto winner = label_for(sums);
    if (!with_confidence) return {winner};
    for (double& sum : sums) sum = as_computed(sum / divisor);
    calibration().apply(sums);
    return {winner, whole_percent(sums[winner])};
  }
};

/// `model` is of trees.
inline Forest forest_of(const Model& model) {
  if (const auto* wide = ModelAccess::get<TreeEnsemble<double>>(model)) return {*wide};
  const auto& form = *ModelAccess::get<TreeEnsemble<float>>(model);
  const auto widened = [](const std::vector<float>& x) {
    return std::vector<double>(x.begin(), x.end());
  };
  Forest forest{{form,
                 {},
                 widened(form.bias),
                 form.divisor,
                 form.rule,
                 form.threshold,
                 form.link,
                 form.probability,
                 form.steepness},
                true};
  for (const auto& [nodes, first_score] : form.trees) {
    auto& own = forest.trees.emplace_back(Tree<double>{{}, first_score}).nodes;
    own.reserve(nodes.size());
    for (const auto& [split, values] : nodes) own.push_back({split, widened(values)});
  }
  return forest;
}

}  // namespace innet::detail
