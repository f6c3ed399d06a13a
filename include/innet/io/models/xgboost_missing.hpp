#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <vector>

#include <innet/io/models/xgboost_trees.hpp>
#include <innet/io/models/xgboost_wrapper.hpp>

/// What the trees of an XGBoost model show of the missing values that it was trained on.
namespace innet::detail::xgboost {

inline bool sends_missing_left(const NumericSplit& split) { return split.missing_left; }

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

  const bool mostly_left =
      2 * std::count_if(splits.begin(), splits.end(), sends_missing_left) > std::ssize(splits);
  if (!scaled) return mostly_left ? std::optional(true) : std::nullopt;
  // Only `exact` splits halfway between two whole numbers.
  const auto is_halfway = [](const NumericSplit& split) {
    return split.condition - std::floor(split.condition) == 0.5F;
  };
  if (mostly_left && std::any_of(splits.begin(), splits.end(), is_halfway)) return std::nullopt;
  return false;
}

/// The features all of whose splits pass `test`.
inline std::set<std::size_t> features_where_all(const std::vector<NumericSplit>& splits,
                                                bool (*test)(const NumericSplit&)) {
  std::set<std::size_t> features;
  for (const NumericSplit& split : splits) features.insert(split.feature);
  for (const NumericSplit& split : splits) {
    if (!test(split)) features.erase(split.feature);
  }
  return features;
}

/// The features whose missing values go both ways, or the way that training must have chosen.
inline std::set<std::size_t> learnt_missing(const std::vector<NumericSplit>& splits,
                                            const JsonView& trees) {
  if (splits.empty()) return {};
  const auto unlearnt = unlearnt_side_is_left(splits, trees[0]);
  const auto all_left = features_where_all(splits, sends_missing_left);
  std::set<std::size_t> features;
  for (const auto& [feature, condition, missing_left] : splits) {
    if (missing_left != unlearnt.value_or(all_left.contains(feature))) features.insert(feature);
  }
  return features;
}

/// How a flag of 0 and 1 is split. A sparse matrix holds no such flag.
inline bool parts_zero_from_one(const NumericSplit& split) {
  return split.condition == 1 || split.condition == 0.5F || split.condition == -1e-6F;
}

/// A feature that is 1 or missing is split just above 2 by `hist`, and just below 0 by `exact`.
inline bool asks_if_one_is_there(const NumericSplit& split) {
  return split.missing_left ? split.condition == -0x1p-20F
                            : split.condition > 2 && split.condition < 2.0001F;
}

/// A sparse matrix leaves out its zeros, so XGBoost learns them as missing, and no file records
/// that. Its one-hot columns are 1 or missing, but so are the flags of some dense arrays. Where
/// there are such features, 0 is missing if that changes no other feature, and else in doubt.
inline bool zero_is_missing(const JsonView& learner, const std::vector<NumericSplit>& splits,
                            TreeDraft<float>& draft) {
  const auto types = learner.find("feature_types");  // A data frame's, which is never sparse.
  if ((types && types->size() > 0) || !features_where_all(splits, parts_zero_from_one).empty()) {
    return false;
  }
  constexpr std::string_view doubt =
      "the file does not say if the model was trained on a sparse matrix, where 0 is missing; "
      R"(save it after booster.set_attr(missing="0") if it was, or missing="nan" if not)";
  const auto ones = features_where_all(splits, asks_if_one_is_there);
  if (ones.empty()) {
    if (!draft.learnt_missing.empty()) draft.notes.emplace_back(doubt);
    return false;
  }
  const auto would_change = [&](const NumericSplit& split) {
    return !ones.contains(split.feature) && (0 < split.condition) != split.missing_left;
  };
  // A lone such feature could also be a dense flag whose 0 and 1 go alike.
  if (ones.size() == 1 || std::any_of(splits.begin(), splits.end(), would_change)) fail(doubt);
  return true;
}

/// The value other than NaN that means missing: the one in the attribute `missing`, which a user
/// may set, or else the wrapper's, or else 0 after training on a sparse matrix.
inline std::optional<float> missing_value(const JsonView& learner, const Wrapper& wrapper,
                                          const std::vector<NumericSplit>& splits,
                                          TreeDraft<float>& draft) {
  if (const auto stated = learner["attributes"].find("missing")) {
    const auto value = parse_number<float>(stated->as<std::string>());
    if (!value) stated->refuse("is not a number");
    return std::isnan(*value) ? std::nullopt : value;
  }
  if (const auto saved = wrapper.find("missing")) return static_cast<float>(saved->as<double>());
  return zero_is_missing(learner, splits, draft) ? std::optional(0.0F) : std::nullopt;
}

/// Sends `value` the way of missing values in every split.
inline void treat_as_missing(float value, TreeEnsemble<float>& model) {
  for (auto& tree : model.trees) {
    for (auto& [split, values] : tree.nodes) {
      const bool sorted = std::is_sorted(split.thresholds.begin(), split.thresholds.end());
      if (!values.empty() || !sorted || split.goes_left(value) == split.missing_left) continue;
      if (value == -INFINITY) {  // No threshold lies below it, so all else changes sides instead.
        split.thresholds.insert(split.thresholds.begin(), value);
        split.swap_sides();
      } else {
        split.toggle(value, value);
      }
    }
  }
}

}  // namespace innet::detail::xgboost
