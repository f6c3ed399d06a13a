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

/// A pandas column's categories, by the code that a library trains on. Rows hold a category
/// itself where it is a number, and its code where it is text.
struct Categories {
  std::vector<double> numbers;
  std::vector<std::string> texts;

  std::string note() const {
    if (texts.empty()) return " takes its categories' own values, not their pandas codes";
    std::vector<std::string> pairs;
    for (const auto& text : texts) {
      pairs.push_back(pairs.size() < 20 ? concat(pairs.size(), "=", quote(text)) : "...");
      if (pairs.size() > 20) break;
    }
    return concat(" takes its categories by code: ", join(pairs, ", "));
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
    return Model(std::move(ensemble), std::move(notes));
  }

  const bool named = !names.empty();
  while (names.size() < features) names.push_back(concat("f", names.size()));
  ensemble.schema = schema_from_names(names);
  ensemble.schema.named = named;
  for (std::size_t f = 0; f < features; ++f) {
    const auto& steps = ensemble.input_steps[f];
    const bool rounds_first = !steps.empty() && steps[0].op == InputStep::Op::round_to_f32;
    if (rounds_first || !ensemble.schema.features[f].type.is_float()) continue;
    notes.emplace_back(
        "with no schema, values are rounded to f32, though the library reads doubles; "
        "give integers above 16777216 an integer type in a schema");
    break;
  }
  return Model(std::move(ensemble), std::move(notes));
}

}  // namespace innet::detail
