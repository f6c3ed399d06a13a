#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <set>
#include <vector>

#include <innet/models/ensemble.hpp>

/// What a model says of its features, where no schema does: how wide they are, and what they are
/// when absent.
namespace innet::detail {

/// Saved files hold these two notes, so loading one drops them and decides on them again.
inline constexpr std::string_view precision_note =
    "the library reads doubles, and f32 features are rounded first, which can take a decimal or an "
    "integer above 16777216 across a threshold; an integer type in a schema is exact";

inline constexpr std::string_view q3_13_note =
    "q3.13 features are clipped and rounded first, which can change answers; innet verify "
    "--sample ROWS counts them";

/// Whether the library sees more of a feature's value than an f32 holds.
inline bool reads_doubles(const ModelBase& model, std::size_t feature) {
  const auto& steps = model.input_steps[feature];
  return model.schema.features[feature].categories.empty() &&
         (steps.empty() || steps[0].op != InputStep::Op::round_to_f32);
}

inline bool loses_precision(const ModelBase& model, std::size_t feature) {
  return model.schema.features[feature].type == FeatureType("f32") && reads_doubles(model, feature);
}

using Splits = std::vector<const Split*>;

/// The splits of a model that is not yet validated, but for any on a feature that it lacks.
template <class Scalar>
Splits splits_of(const TreeEnsemble<Scalar>& model) {
  Splits splits;
  for (const auto& tree : model.trees) {
    for (const auto& [split, values] : tree.nodes) {
      if (values.empty() && split.feature < model.input_steps.size()) splits.push_back(&split);
    }
  }
  return splits;
}

/// The single values that a split sends another way than their neighbours.
inline std::vector<double> categories_of(const Split& split) {
  std::vector<double> values;
  for (std::size_t i = 1; i < split.thresholds.size(); ++i) {
    const double value = split.thresholds[i];
    if (split.thresholds[i - 1] == Split::just_below(value)) values.push_back(value);
  }
  return values;
}

/// Whether the side changes more than twice within a few doubles of `value`. It is then no
/// category, but where a function such as a logarithm crosses a threshold, rounding now up and now
/// down.
inline bool is_ragged_edge(const Split& split, double value) {
  const auto& all = split.thresholds;
  const double near = std::abs(value) * 1e-12;
  return std::upper_bound(all.begin(), all.end(), value + near) -
             std::lower_bound(all.begin(), all.end(), value - near) >
         2;
}

/// Refuses a category that no f32 equals, since its rows would silently count as unknown.
inline void check_categories_fit(const ModelBase& model, const Splits& splits) {
  for (const Split* split : splits) {
    for (const double value : categories_of(*split)) {
      if (static_cast<float>(value) == value || !loses_precision(model, split->feature)) continue;
      if (is_ragged_edge(*split, value)) continue;
      fail("feature ", quote(model.schema.features[split->feature].name), " has the category ",
           value, ", which an f32 cannot hold; give it an integer type or f64 in a schema");
    }
  }
}

/// A key seldom stands for a category exactly, so its rows would silently count as unknown.
inline void refuse_q3_13_categories(const Schema& schema, const Splits& splits) {
  for (const Split* split : splits) {
    const Feature& feature = schema.features[split->feature];
    if (split->thresholds.size() < 2 || !feature.type.is_q3_13()) continue;
    fail("feature ", quote(feature.name),
         " is split by category, which a q3.13 cannot keep; give it an integer type or f32");
  }
}

/// The same two checks, for the categories that have a stair to themselves.
inline void check_stairs_fit(const ModelBase& model) {
  const auto hold_one_float = [](double low, double high) {
    return high - low <= std::max(std::abs(high) * 0x1p-22, 0x1p-148);
  };
  for (std::size_t f = 0; f < model.stairs.size(); ++f) {
    const auto& edges = model.stairs[f].edges;
    if (std::adjacent_find(edges.begin(), edges.end(), hold_one_float) == edges.end()) continue;
    const Split split{static_cast<std::uint32_t>(f), edges};
    check_categories_fit(model, {&split});
    refuse_q3_13_categories(model.schema, {&split});
  }
}

/// The packet fields for which 0 and missing go different ways at some split or stair, and whose
/// schema does not say which of the two an absent field is.
inline std::set<std::size_t> undecided_fields(const ModelBase& model, const Splits& splits) {
  std::set<std::size_t> fields;
  for (const Split* split : splits) {
    const Feature& feature = model.schema.features[split->feature];
    if (feature.field.empty() || feature.absent != Absent::unstated) continue;
    const double zero = apply_steps(model.input_steps[split->feature], 0);
    if (split->left != split->right && split->goes_left(zero) != split->missing_left)
      fields.insert(split->feature);
  }
  for (std::size_t f = 0; f < model.stairs.size(); ++f) {
    const Feature& feature = model.schema.features[f];
    if (feature.field.empty() || feature.absent != Absent::unstated || !model.fills_missing(f))
      continue;
    const Stairs& stairs = model.stairs[f];
    if (stairs.missing_input != apply_steps(model.input_steps[f], 0) ||
        stairs.missing != stairs.at(0))
      fields.insert(f);
  }
  return fields;
}

inline void mark_absence_unknown(Feature& feature) {
  if (stated_range(feature) && !has_range_or_missing(feature)) {
    fail("feature ", quote(feature.name), ": the model has learnt missing values, which its min ",
         R"(and max rule out; remove those, or give it "absent": "zero")");
  }
  feature.absent = Absent::unknown;
  feature.type = feature.type.or_missing();
}

}  // namespace innet::detail
