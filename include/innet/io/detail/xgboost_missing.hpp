#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include <innet/io/detail/xgboost_trees.hpp>

/// What the trees of an XGBoost model show of the missing values that it was trained on.
namespace innet::detail::xgboost {

/// Training chooses a side for missing values only in a feature that has some. In any other, they
/// go right under the tree methods `hist` and `approx`, and left under `exact`. The file does not
/// name the method, so this tells it by two signs, and gives nothing where they disagree.
inline std::optional<bool> unlearnt_side_is_left(const std::vector<NumericSplit>& splits,
                                                 const JsonView& tree) {
  // Only `hist` and `approx` scale a leaf's weight by the learning rate, which may be 1.
  const auto weights = tree.find("base_weights");
  if (!weights || weights->size() == 0) return std::nullopt;
  const auto last = tree["split_conditions"].size() - 1;  // A leaf.
  const bool scaled = weights->size() != last + 1 ||
                      (*weights)[last].as<double>() == tree["split_conditions"][last].as<double>();

  const auto goes_left = [](const NumericSplit& split) { return split.missing_left; };
  const bool mostly_left =
      2 * std::count_if(splits.begin(), splits.end(), goes_left) > std::ssize(splits);
  if (!scaled) return mostly_left ? std::optional(true) : std::nullopt;
  // Only `exact` splits halfway between two whole numbers.
  const auto is_halfway = [](const NumericSplit& split) {
    return split.condition - std::floor(split.condition) == 0.5F;
  };
  if (mostly_left && std::any_of(splits.begin(), splits.end(), is_halfway)) return std::nullopt;
  return false;
}

/// The features whose missing values go both ways, or the way that training must have chosen.
inline std::set<std::size_t> learnt_missing(const std::vector<NumericSplit>& splits,
                                            const JsonView& trees) {
  if (splits.empty()) return {};
  const auto unlearnt = unlearnt_side_is_left(splits, trees[0]);
  std::map<std::size_t, bool> first_side;
  std::set<std::size_t> features;
  for (const auto& [feature, condition, missing_left] : splits) {
    const bool usual = first_side.emplace(feature, unlearnt.value_or(missing_left)).first->second;
    if (missing_left != usual) features.insert(feature);
  }
  return features;
}

}  // namespace innet::detail::xgboost
