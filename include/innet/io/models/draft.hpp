#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <innet/io/models/feature_choices.hpp>
#include <innet/io/models/feature_names.hpp>
#include <innet/models/model.hpp>
#include <innet/schema/detail/packet_schema.hpp>

namespace innet::detail {

/// The words that a feature was trained on, in the order of their codes.
struct Words {
  std::vector<std::string> words{};
  Unseen unseen = Unseen::refused;
};

/// What a model's file says beside the model itself.
struct DraftBase {
  std::size_t features = 0;
  std::vector<std::string> names;  ///< Of the features, or empty if the file has none.
  std::vector<std::string> notes;
  std::optional<Schema> stored;  ///< The file's own schema.
  /// By feature. These replace a schema's, even with no words, for categories that are numbers.
  std::map<std::size_t, Words> categories;
  /// The features for which the file shows that training saw missing values.
  std::set<std::size_t> learnt_missing;
  std::set<std::size_t> dropped;  ///< The features that the model's pipeline drops.

  std::string describe_feature(std::size_t f) const {
    return f < names.size() ? concat("feature ", quote(names[f])) : concat("feature ", f);
  }
};

/// A model as a loader read it. `finish` gives it a schema and has it validated.
template <class Form>
struct Draft : DraftBase {
  Form model;

  /// Sets the number of features, and what the library does to each first.
  void set_features(std::size_t count, const InputSteps& steps) {
    limits::features.check(count);
    features = count;
    model.input_steps.assign(count, steps);
  }

  /// Makes a tree model a classifier whose classes are 0, 1, ...
  void set_classifier(TreeRule rule) {
    model.rule = rule;
    const auto classes = rule == TreeRule::argmax ? model.bias.size() : 2;
    for (std::size_t k = 0; k < classes; ++k) model.classes.push_back(concat(k));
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

/// The features as the file has them: its schema, or else what its names imply.
inline Schema own_schema(const DraftBase& draft) {
  auto names = draft.names;
  if (!names.empty() && names.size() != draft.features) {
    fail("the model has ", draft.features, " features, but ", names.size(), " feature names");
  }
  while (names.size() < draft.features) names.push_back(concat("f", names.size()));
  Schema schema = draft.stored ? *draft.stored : schema_from_names(names);
  at_place("schema", [&] { check_feature_count(schema, draft.features); });
  if (!draft.stored) {
    schema.named = !draft.names.empty();
    schema.typed = false;
  }
  return schema;
}

/// `given`, with what it leaves out and the model's own schema says.
inline Schema complete_schema(Schema given, const Schema& own) {
  check_schema_fits(given, own);
  if (!given.state) given.state = own.state;
  for (std::size_t f = 0; f < own.features.size(); ++f) {
    Feature& feature = given.features[f];
    const Feature& original = own.features[f];
    if (feature.absent == Absent::unstated && !feature.range && !feature.type.is_q3_13()) {
      feature.absent = original.absent;
    }
    if (is_missing_when_absent(feature)) feature.type = feature.type.or_missing();
  }
  return given;
}

/// Notes that rounding to f32 can change an answer. A model that was saved with f32 features and
/// without the note was trained on rounded values.
inline void note_precision(DraftBase& draft, const ModelBase& model, const Splits& splits) {
  const bool noted = std::erase(draft.notes, precision_note) > 0;
  for (std::size_t f = 0; f < draft.features; ++f) {
    if (!loses_precision(model, f)) continue;
    if (!noted && draft.stored && draft.stored->features[f].type == FeatureType("f32")) continue;
    check_categories_fit(model, splits);
    draft.notes.emplace_back(precision_note);
    return;
  }
}

/// A packet's 443 is not the code of the word "443", so a feature of words is no packet field.
inline void take_categories(DraftBase& draft, std::vector<Feature>& features,
                            bool schema_is_given) {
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
inline void settle_schema(DraftBase& draft, ModelBase& model, const Splits& splits,
                          const std::optional<Schema>& given) {
  const Schema own = own_schema(draft);
  Schema& schema = model.schema = given ? complete_schema(*given, own) : own;
  take_categories(draft, schema.features, given.has_value());
  const bool is_implied = !given && !draft.stored;
  for (std::size_t f = 0; is_implied && f < draft.features; ++f) {
    if (loses_precision(model, f)) schema.features[f].type = FeatureType("f64");
  }
  for (std::size_t f = 0; f < draft.features; ++f) {
    Feature& feature = schema.features[f];
    feature.is_dropped = own.features[f].is_dropped || draft.dropped.contains(f);
    // A min and a max bound the numbers. They do not undo an imputer.
    if (feature.range && model.fills_missing(f))
      feature.range->or_missing = feature.type.may_be_missing();
  }
  // The model's file knows better than the rows that a schema was inferred from.
  for (const auto f : draft.learnt_missing) {
    if (!given || schema.typed || f >= draft.features) continue;
    if (schema.features[f].absent == Absent::assumed_zero) mark_absence_unknown(schema.features[f]);
  }
  for (const auto f : undecided_fields(model, splits)) {
    Feature& feature = schema.features[f];
    const bool never_missing = draft.stored && !own.features[f].type.may_be_missing();
    // A schema that was implied for another model says no more of a field than none does.
    const bool is_open = given && !schema.typed && !never_missing && may_lack(schema, feature);
    if (is_implied || is_open || draft.learnt_missing.contains(f)) {
      mark_absence_unknown(feature);
    } else if (feature.type.is_integer() && !never_missing) {
      // A file need not show that its model learnt missing values.
      feature.absent = Absent::assumed_zero;
    }
  }
  note_precision(draft, model, splits);
  refuse_q3_13_categories(schema, splits);
  check_stairs_fit(model);
  std::erase(draft.notes, q3_13_note);
  if (has_q3_13(schema)) draft.notes.emplace_back(q3_13_note);
}

template <class Form>
Model finish(Draft<Form> draft, const std::optional<Schema>& given) {
  Splits splits;
  if constexpr (TreeForm<Form>) splits = splits_of(draft.model);
  settle_schema(draft, draft.model, splits, given);
  for (std::size_t f = 0; !TreeForm<Form> && f < draft.features; ++f) {
    const Feature& feature = draft.model.schema.features[f];
    if (!has_range_or_missing(feature) || draft.model.fills_missing(f)) continue;
    fail("feature ", quote(feature.name),
         R"(: this model takes no missing value; remove "or_missing")");
  }
  return Model(std::move(draft.model), std::move(draft.notes));
}

}  // namespace innet::detail
