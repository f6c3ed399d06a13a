#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <innet/models/detail/wider_schema.hpp>

namespace innet {

/// The classes that one answer of a cascade's first model stands for.
struct CascadeGroup {
  std::optional<Model> model{};  ///< Picks the class. A group of one class needs none.
  /// The name of the class for each of the model's labels. By default, the model's own names.
  std::vector<std::string> classes{};
};

namespace detail {

/// A tree of one leaf.
inline Model constant_model(const Schema& schema, const std::string& name) {
  TreeEnsemble<double> form;
  form.schema = schema;
  form.classes = {name};
  form.trees.emplace_back().nodes.emplace_back().values = {1};
  form.bias = {0};
  form.rule = TreeRule::argmax;
  return Model(std::move(form));
}

/// Adds `part`, and those of its features that the cascade lacks. `places` has them by name.
inline void add_part(Cascade& form, std::map<std::string, std::uint32_t>& places, Model part) {
  if (part.classes().empty()) fail("it is a regressor, and a cascade is made of classifiers");
  limits::cascade_levels.check(cascade_levels(part) + 1);
  auto& features = form.schema.features;
  if (form.parts.empty()) form.schema.named = part.schema().named;
  form.schema.typed = part.schema().typed || (!form.parts.empty() && form.schema.typed);
  if (form.schema.named != part.schema().named) {
    fail("some of the models name their features and some do not; give each a schema");
  }
  const auto& state = part.schema().state;
  if (!form.schema.state) form.schema.state = state;
  if (state && state != form.schema.state)
    fail("its state has other options than an earlier model's");
  auto& columns = form.columns.emplace_back();
  std::set<std::string> own_names;
  for (const Feature& feature : part.schema().features) own_names.insert(feature.name);
  for (const Feature& feature : part.schema().features) {
    // LightGBM writes `_` for a space. In one model, two such names are still two features.
    auto name = feature.name;
    std::replace(name.begin(), name.end(), ' ', '_');
    if (name != feature.name && !own_names.insert(name).second) name = feature.name;
    const auto [place, added] = places.try_emplace(name, to_index(features.size()));
    columns.push_back(place->second);
    if (added) features.push_back(feature);
    const Feature& known = features[place->second];
    const bool either_refuses =
        known.unseen == Unseen::refused || feature.unseen == Unseen::refused;
    if (known.categories != feature.categories ||
        (known.unseen != feature.unseen && !either_refuses)) {
      fail("feature ", quote(feature.name), " has other categories than in an earlier model");
    }
    auto widest = widest_of(known, feature);
    if (!widest) {
      fail("feature ", quote(feature.name), " has another type, field or range than in an earlier ",
           "model, or is another value when absent");
    }
    features[place->second] = *std::move(widest);
  }
  form.parts.push_back(std::make_shared<const Model>(std::move(part)));
}

/// Gives each part the cascade's features, where another part has widened one of its own.
inline void widen_parts(Cascade& form) {
  for (std::size_t p = 0; p < form.parts.size(); ++p) {
    const Schema own = form.schema_of(p, form.schema);
    if (same_features(own, form.parts[p]->schema())) continue;
    form.parts[p] = std::make_shared<const Model>(with_wider_schema(*form.parts[p], own));
  }
}

/// Gives each class of each group its place in `form.classes`, or else a new one at the end.
inline void label_groups(Cascade& form, const std::vector<CascadeGroup>& groups) {
  const auto& group_names = form.parts[0]->classes();
  const bool listed = !form.classes.empty();
  std::map<std::string, std::uint32_t> labels;
  for (const auto& name : form.classes) {
    if (!labels.emplace(name, to_index(labels.size())).second) {
      fail("class ", quote(name), " is listed twice");
    }
  }
  std::map<std::string, std::size_t> group_of;
  for (std::size_t g = 0; g < groups.size(); ++g) {
    auto& own = form.labels.emplace_back();
    for (const auto& name : groups[g].classes) {
      if (const auto [first, added] = group_of.emplace(name, g); !added) {
        fail("class ", quote(name), " is in group ", quote(group_names[first->second]),
             " and again in group ", quote(group_names[g]));
      }
      const auto [label, added] = labels.emplace(name, to_index(labels.size()));
      if (added && listed) {
        fail("group ", quote(group_names[g]), " has ", quote(name), ", which is not a class");
      }
      if (added) form.classes.push_back(name);
      own.push_back(label->second);
    }
  }
  for (const auto& name : form.classes) {
    if (!group_of.contains(name)) fail("class ", quote(name), " is in no group");
  }
}

}  // namespace detail

/// The classifier in which `first` picks a group, by its label, and that group's model picks the
/// class. Any of the models may be a cascade. Its features are all of theirs, matched by name.
///
/// `classes` gives the order of the labels; by default they go group by group.
/// Throws Error if a class is in two groups or in none.
inline Model cascade(const Model& first, std::vector<CascadeGroup> groups,
                     std::vector<std::string> classes = {}) {
  Cascade form;
  form.classes = std::move(classes);
  std::map<std::string, std::uint32_t> places;
  detail::at_place("the first model", [&] { detail::add_part(form, places, first); });
  if (groups.size() != first.classes().size()) {
    detail::fail("the first model has ", first.classes().size(), " classes, but there are ",
                 groups.size(), " groups");
  }
  for (std::size_t g = 0; g < groups.size(); ++g) {
    auto& model = groups[g].model;
    auto& names = groups[g].classes;
    detail::at_place(detail::concat("group ", detail::quote(first.classes()[g])), [&] {
      if (!model && names.size() != 1) detail::fail("it needs a model, or else one class");
      if (!model) model = detail::constant_model(first.schema(), names[0]);
      if (names.empty()) names = model->classes();
      const auto labels = model->classes().size();
      detail::add_part(form, places, *std::move(model));
      if (names.size() != labels) {
        detail::fail("it has ", names.size(), " classes, but its model has ", labels);
      }
    });
  }
  detail::widen_parts(form);
  detail::label_groups(form, groups);

  std::vector<std::string> notes;
  for (const auto& part : form.parts) {
    for (const auto& note : part->notes()) {
      if (std::find(notes.begin(), notes.end(), note) == notes.end()) notes.push_back(note);
    }
  }
  return Model(std::move(form), std::move(notes));
}

}  // namespace innet
