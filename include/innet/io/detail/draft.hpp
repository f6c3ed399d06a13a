#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <innet/models/model.hpp>

namespace innet::detail {

/// A model as a loader read it. `finish` gives it a schema and has it validated.
template <class Scalar>
struct Draft {
  TreeEnsemble<Scalar> ensemble;
  std::size_t features = 0;
  std::vector<std::string> names;  ///< Of the features, or empty if the file has none.
  std::vector<std::string> notes;

  /// Sets the number of features, and what the library does to each first.
  void set_features(std::size_t count, const InputSteps& steps) {
    limits::features.check(count);
    features = count;
    ensemble.input_steps.assign(count, steps);
  }

  /// Makes it a classifier whose classes are 0, 1, ...
  void set_classifier(Rule rule) {
    ensemble.rule = rule;
    const auto classes = rule == Rule::argmax ? ensemble.bias.size() : 2;
    for (std::size_t k = 0; k < classes; ++k) ensemble.classes.push_back(concat(k));
  }

  std::string describe_feature(std::size_t f) const {
    return f < names.size() ? concat("feature ", quote(names[f])) : concat("feature ", f);
  }
};

/// Refuses a schema that is for another model, or that lists this one's features in another order.
inline void check_schema_fits(const Schema& schema, std::size_t features,
                              const std::vector<std::string>& names) {
  if (schema.features.size() != features) {
    fail("the model has ", features, " features, but the schema has ", schema.features.size());
  }
  std::map<std::string, std::size_t> positions;
  for (std::size_t f = 0; f < names.size(); ++f) positions.emplace(fold_name(names[f]), f);
  for (std::size_t f = 0; f < names.size(); ++f) {
    const auto name = fold_name(schema.features[f].name);
    if (name != fold_name(names[f]) && positions.contains(name)) {
      fail(quote(schema.features[f].name), " is the model's feature ", positions[name],
           " but the schema's feature ", f, "; list the features in the model's order");
    }
  }
}

/// Whether a feature's values are rounded to f32 where its library would not round them.
template <class Scalar>
bool loses_precision(const TreeEnsemble<Scalar>& model, std::size_t feature) {
  const auto& steps = model.input_steps[feature];
  return model.schema.features[feature].type.is_float() &&
         (steps.empty() || steps[0].op != InputStep::Op::round_to_f32);
}

/// Refuses a category that no f32 equals, since its rows would silently count as unknown.
template <class Scalar>
void check_categories_fit(const TreeEnsemble<Scalar>& model) {
  for (const auto& tree : model.trees) {
    for (const auto& [split, values] : tree.nodes) {
      if (split.feature >= model.input_steps.size() || !loses_precision(model, split.feature))
        continue;
      for (std::size_t i = 1; i < split.thresholds.size(); ++i) {
        const double value = split.thresholds[i];
        const bool is_category = split.thresholds[i - 1] == Split::just_below(value);
        if (!is_category || static_cast<float>(value) == value) continue;
        fail("feature ", quote(model.schema.features[split.feature].name), " has the category ",
             value, ", which an f32 cannot hold; give it an integer type in a schema");
      }
    }
  }
}

template <class Scalar>
Model finish(Draft<Scalar> draft, const std::optional<Schema>& given) {
  auto& [ensemble, features, names, notes] = draft;
  if (!names.empty() && names.size() != features) {
    fail("the model has ", features, " features, but ", names.size(), " feature names");
  }
  if (given) {
    check_schema_fits(*given, features, names);
    ensemble.schema = *given;
    for (std::size_t f = 0; f < names.size(); ++f) {
      if (fold_name(names[f]) == fold_name(given->features[f].name)) continue;
      notes.push_back(concat("the schema's names differ from the model's and go by position: ",
                             quote(given->features[f].name), " stands for ", quote(names[f])));
      break;
    }
  } else {
    const bool named = !names.empty();
    while (names.size() < features) names.push_back(concat("f", names.size()));
    ensemble.schema = schema_from_names(names);
    ensemble.schema.named = named;
  }

  for (std::size_t f = 0; f < features; ++f) {
    if (!loses_precision(ensemble, f)) continue;
    check_categories_fit(ensemble);
    notes.emplace_back(
        "the library reads doubles, and f32 features are rounded first, which can take a decimal "
        "or an "
        "integer above 16777216 across a threshold; an integer type in a schema is exact");
    break;
  }
  return Model(std::move(ensemble), std::move(notes));
}

}  // namespace innet::detail
