#pragma once

#include <set>
#include <string>
#include <vector>

#include <innet/models/ensemble.hpp>

/// What a model says of its features, where no schema does: how wide they are, and what they are
/// when absent.
namespace innet::detail {

/// Only a schema can ask for this. Saved files hold the note, and a new schema replaces it.
inline constexpr std::string_view precision_note =
    "the library reads doubles, and f32 features are rounded first, which can take a decimal or an "
    "integer above 16777216 across a threshold; an integer type in a schema is exact";

/// Whether the library sees more of a feature's value than an f32 holds.
inline bool reads_doubles(const ModelBase& model, std::size_t feature) {
  const auto& steps = model.input_steps[feature];
  return model.schema.features[feature].categories.empty() &&
         (steps.empty() || steps[0].op != InputStep::Op::round_to_f32);
}

inline bool loses_precision(const ModelBase& model, std::size_t feature) {
  return model.schema.features[feature].type == FeatureType("f32") && reads_doubles(model, feature);
}

inline void widen_floats(ModelBase& model) {
  for (std::size_t f = 0; f < model.features(); ++f) {
    if (loses_precision(model, f)) model.schema.features[f].type = FeatureType("f64");
  }
}

/// Calls `visit(split)` for each split on a feature that there is. The model is not yet validated.
template <class Scalar, class Visit>
void for_each_split(const TreeEnsemble<Scalar>& model, const Visit& visit) {
  for (const auto& tree : model.trees) {
    for (const auto& node : tree.nodes) {
      if (!node.is_leaf() && node.split.feature < model.features()) visit(node.split);
    }
  }
}

/// Refuses a category that no f32 equals, since its rows would silently count as unknown.
template <class Scalar>
void check_categories_fit(const TreeEnsemble<Scalar>& model) {
  for_each_split(model, [&](const Split& split) {
    for (std::size_t i = 1; i < split.thresholds.size(); ++i) {
      const double value = split.thresholds[i];
      const bool is_category = split.thresholds[i - 1] == Split::just_below(value);
      if (!is_category || static_cast<float>(value) == value) continue;
      if (!loses_precision(model, split.feature)) return;
      fail("feature ", quote(model.schema.features[split.feature].name), " has the category ",
           value, ", which an f32 cannot hold; give it an integer type or f64 in a schema");
    }
  });
}

/// The packet fields for which 0 and missing go different ways at some split, and for which
/// nothing chooses.
template <class Scalar>
std::set<std::size_t> undecided_fields(const TreeEnsemble<Scalar>& model) {
  std::set<std::size_t> fields;
  for_each_split(model, [&](const Split& split) {
    const Feature& feature = model.schema.features[split.feature];
    if (feature.field.empty() || feature.absent != Absent::unstated) return;
    const double zero = apply_steps(model.input_steps[split.feature], 0);
    if (split.left != split.right && split.goes_left(zero) != split.missing_left)
      fields.insert(split.feature);
  });
  return fields;
}

inline void mark_absence_unknown(Feature& feature) {
  if (stated_range(feature)) {
    fail("feature ", quote(feature.name), ": the model has learnt missing values, which its min ",
         R"(and max rule out; remove those, or give it "absent": "zero")");
  }
  feature.absent = Absent::unknown;
  feature.type = feature.type.or_missing();
}

}  // namespace innet::detail
