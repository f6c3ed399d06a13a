#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <innet/io/detail/q3_13_features.hpp>
#include <innet/models/model.hpp>

namespace innet::detail {

/// These two notes are about a schema. Saved files hold them, and a new schema replaces them.
inline constexpr std::string_view renaming_note =
    "the schema's names differ from the model's and go by position: ";
inline constexpr std::string_view precision_note =
    "the library reads doubles, and f32 features are rounded first, which can take a decimal or an "
    "integer above 16777216 across a threshold; an integer type in a schema is exact";

/// The words that a feature was trained on, in the order of their codes.
struct Words {
  std::vector<std::string> words{};
  Unseen unseen = Unseen::refused;
};

/// A model as a loader read it. `finish` gives it a schema and has it validated.
template <class Form>
struct Draft {
  Form model;
  std::size_t features = 0;
  std::vector<std::string> names;  ///< Of the features, or empty if the file has none.
  std::vector<std::string> notes;
  std::optional<Schema> stored;  ///< The file's own schema.
  /// By feature. These replace a schema's, even with no words, for categories that are numbers.
  std::map<std::size_t, Words> categories;
  /// The features for which the file shows that training saw missing values.
  std::set<std::size_t> learnt_missing;

  /// Sets the number of features, and what the library does to each first.
  void set_features(std::size_t count, const InputSteps& steps) {
    limits::features.check(count);
    features = count;
    model.input_steps.assign(count, steps);
  }

  /// Makes a tree model a classifier whose classes are 0, 1, ...
  void set_classifier(Rule rule) {
    model.rule = rule;
    const auto classes = rule == Rule::argmax ? model.bias.size() : 2;
    for (std::size_t k = 0; k < classes; ++k) model.classes.push_back(concat(k));
  }

  std::string describe_feature(std::size_t f) const {
    return f < names.size() ? concat("feature ", quote(names[f])) : concat("feature ", f);
  }
};

template <class Scalar>
using TreeDraft = Draft<TreeEnsemble<Scalar>>;

/// Refuses too many nodes before any is built. `nodes_of(t)` is what the file says of a tree.
template <class NodesOf>
void check_node_counts(std::size_t trees, const NodesOf& nodes_of) {
  limits::trees.check(trees);
  Tally nodes(limits::nodes);
  for (std::size_t t = 0; t < trees; ++t) {
    const std::size_t own = nodes_of(t);
    at_place(concat("tree ", t), [&] { limits::tree_nodes.check(own); });
    nodes.add(own);
  }
}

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
inline bool loses_precision(const ModelBase& model, std::size_t feature) {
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

/// Checks that `schema` fits, and notes if its names are not the model's.
template <class Form>
void take_schema(Draft<Form>& draft, const Schema& schema) {
  check_schema_fits(schema, draft.features, draft.names);
  draft.model.schema = schema;
  std::vector<std::string> pairs;  // All of them, since any one may be a mistake.
  for (std::size_t f = 0; f < draft.names.size(); ++f) {
    const auto& name = schema.features[f].name;
    if (fold_name(name) == fold_name(draft.names[f])) continue;
    pairs.push_back(concat(quote(name), " stands for ", quote(draft.names[f])));
  }
  if (!pairs.empty()) draft.notes.push_back(concat(renaming_note, join(pairs, ", ")));
}

/// Notes that rounding to f32 can change an answer. A model that was saved with f32 features and
/// without the note was trained on rounded values.
template <class Form>
void note_precision(Draft<Form>& draft) {
  const bool noted = std::erase(draft.notes, precision_note) > 0;
  for (std::size_t f = 0; f < draft.features; ++f) {
    if (!loses_precision(draft.model, f)) continue;
    if (!noted && draft.stored && draft.stored->features[f].type.is_float()) continue;
    if constexpr (TreeForm<Form>) check_categories_fit(draft.model);
    draft.notes.emplace_back(precision_note);
    return;
  }
}

/// A packet's 443 is not the code of the word "443", so a feature of words is no packet field.
template <class Form>
void take_categories(Draft<Form>& draft, bool schema_is_given) {
  auto& features = draft.model.schema.features;
  for (auto& [f, own] : draft.categories) {
    Feature& feature = features.at(f);
    if (!schema_is_given && !own.words.empty() && !feature.field.empty()) feature = {feature.name};
    feature.categories = std::move(own.words);
    feature.unseen = own.unseen;
  }
  for (const Feature& feature : features) {
    if (feature.categories.empty() || feature.field.empty()) continue;
    fail("feature ", quote(feature.name), " has categories that are words, which the packet field ",
         feature.field, " does not hold; remove its \"field\", or train on numbers");
  }
}

/// The schema is the one given, or else the one stored, or else the one that the names imply.
template <class Form>
Model finish(Draft<Form> draft, const std::optional<Schema>& given) {
  auto& names = draft.names;
  if (!names.empty() && names.size() != draft.features) {
    fail("the model has ", draft.features, " features, but ", names.size(), " feature names");
  }
  if (draft.stored) {
    at_place("schema", [&] { take_schema(draft, *draft.stored); });
    if (draft.stored->named) {
      names.clear();
      for (const Feature& feature : draft.stored->features) names.push_back(feature.name);
    }
  }
  if (given) {
    std::erase_if(draft.notes, [](const auto& note) { return note.starts_with(renaming_note); });
    take_schema(draft, *given);
  } else if (!draft.stored) {
    const bool named = !names.empty();
    while (names.size() < draft.features) names.push_back(concat("f", names.size()));
    draft.model.schema = schema_from_names(names);
    draft.model.schema.named = named;
  }
  take_categories(draft, given.has_value());
  note_precision(draft);
  note_q3_13(draft.model, draft.notes);
  return Model(std::move(draft.model), std::move(draft.notes));
}

}  // namespace innet::detail
