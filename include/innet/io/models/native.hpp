#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include <innet/io/json/schema.hpp>
#include <innet/io/models/draft.hpp>
#include <innet/io/models/native_columns.hpp>
#include <innet/io/models/native_common.hpp>
#include <innet/io/models/native_library.hpp>
#include <innet/io/models/native_members.hpp>
#include <innet/models/cascade.hpp>

/// innet's own model file. docs/reference/model-file.md defines it.
/// Each kind of model has a `kind_of`, a `read_members`, a `write_members`, and a line in `read`.
namespace innet::detail::native {

inline constexpr std::uint32_t latest_version = 3;

inline const char* kind_of(const TreeForm auto& /*model*/) { return "trees"; }
inline const char* kind_of(const LinearModel& /*model*/) { return "linear"; }
inline const char* kind_of(const GaussianBayes& /*model*/) { return "gaussian_bayes"; }
inline const char* kind_of(const KMeans& /*model*/) { return "kmeans"; }
inline const char* kind_of(const Neighbours& /*model*/) { return "neighbours"; }
inline const char* kind_of(const BinaryNetwork& /*model*/) { return "binary_network"; }
inline const char* kind_of(const Cascade& /*model*/) { return "cascade"; }

template <class Form>
Model read_as(const JsonView& json, const std::optional<Schema>& given) {
  Draft<Form> draft;
  read_features(json, draft);
  read_members(json, draft.model);
  draft.model.classes = read_texts(json["classes"], limits::scores);
  read_common(json, draft);
  if constexpr (TreeForm<Form>) {
    if (json["version"].as<std::uint32_t>() < 3) round_for_fractions(draft.model);
    if (const auto columns = json.find("columns"))
      restate_splits(draft.model.trees, read_columns(*columns, draft.features));
  }
  return finish(std::move(draft), given);
}

inline Model read(const JsonView& json, const std::optional<Schema>& given);

/// The features of all the models in `json` together. A group with no model gets a copy of the
/// first model's, so a short file could otherwise ask for any amount of memory.
inline std::size_t count_features(const JsonView& json) {
  if (!json.find("groups")) return json["input_steps"].size();
  const auto first = count_features(json["first"]);
  const auto groups = json["groups"].within(limits::scores);
  auto all = first;
  for (std::size_t g = 0; g < groups.size(); ++g) {
    const auto model = groups[g].find("model");
    limits::cascade_features.check(all += model ? count_features(*model) : first);
  }
  return all;
}

/// Before version 3, the model that stood in for a group of one class had the first model's
/// features, but not the note that held their words. `cascade` makes a better one.
inline bool lacks_only_words(const Model& model, const Model& first) {
  const auto& features = first.schema().features;
  const auto same_name = [](const Feature& a, const Feature& b) { return a.name == b.name; };
  const auto has_words = [](const Feature& feature) { return !feature.categories.empty(); };
  const auto& own = model.schema().features;
  return model.classes().size() == 1 && std::any_of(features.begin(), features.end(), has_words) &&
         std::equal(own.begin(), own.end(), features.begin(), features.end(), same_name);
}

/// `given` lists all of the cascade's features, and each of its models takes its own from there.
inline Model read_cascade(const JsonView& json, const std::optional<Schema>& given) {
  json.allow_only({"format", "version", "kind", "source", "classes", "first", "groups"});
  count_features(json);
  const auto groups_json = json["groups"];
  const auto assemble = [&](const auto& schema_of) {
    const Model first = read(json["first"], schema_of(0));
    std::vector<CascadeGroup> groups(groups_json.size());
    for (std::size_t g = 0; g < groups.size(); ++g) {
      groups_json[g].allow_only({"classes", "model"});
      groups[g].classes = read_texts(groups_json[g]["classes"], limits::scores);
      if (const auto model = groups_json[g].find("model"))
        groups[g].model = read(*model, schema_of(g + 1));
      if (groups[g].model && lacks_only_words(*groups[g].model, first)) groups[g].model.reset();
    }
    return cascade(first, std::move(groups), read_texts(json["classes"], limits::scores));
  };
  Model stored = assemble([](std::size_t) { return std::optional<Schema>(); });
  if (!given) return stored;

  const Cascade& form = *as_cascade(stored);
  check_schema_fits(*given, form.schema);
  return assemble([&](std::size_t part) { return std::optional(form.schema_of(part, *given)); });
}

inline Model read(const JsonView& json, const std::optional<Schema>& given) {
  check_format(json, "innet-model", "model file", latest_version);
  constexpr std::array kinds{"trees",      "linear",         "gaussian_bayes", "kmeans",
                             "neighbours", "binary_network", "cascade",        "library"};
  const std::string_view kind = kinds.at(json["kind"].one_of(kinds));
  if (kind == "cascade") return read_cascade(json, given);
  if (kind == "library") return read_library(json, given);
  if (kind == "linear") return read_as<LinearModel>(json, given);
  if (kind == "gaussian_bayes") return read_as<GaussianBayes>(json, given);
  if (kind == "kmeans") return read_as<KMeans>(json, given);
  if (kind == "neighbours") return read_as<Neighbours>(json, given);
  if (kind == "binary_network") return read_as<BinaryNetwork>(json, given);
  const auto sums = json.find("sums");
  const bool in_float = sums && sums->one_of(std::array{"float", "double"}) == 0;
  return in_float ? read_as<TreeEnsemble<float>>(json, given)
                  : read_as<TreeEnsemble<double>>(json, given);
}

inline Json model_json(const Model& model);

inline void write_members(Json& json, const Cascade& form) {
  auto groups = Json::array();
  for (std::size_t g = 0; g < form.labels.size(); ++g) {
    auto classes = Json::array();
    for (const auto k : form.labels[g]) classes.push_back(text_json(form.classes[k]));
    groups.push_back(
        Json::object({{"classes", classes}, {"model", model_json(*form.parts[g + 1])}}));
  }
  json["classes"] = texts_json(form.classes);
  json["first"] = model_json(*form.parts[0]);
  json["groups"] = groups;
}

inline Json model_json(const Model& model) {
  auto json = Json::object({{"format", "innet-model"}, {"version", latest_version}});
  ModelAccess::visit(model, [&]<class Form>(const Form& form) {
    json["kind"] = kind_of(form);
    if constexpr (!std::same_as<Form, Cascade>) {
      auto steps = Json::array();
      for (const auto& own : form.input_steps) steps.push_back(steps_json(own));
      json["notes"] = texts_json(model.notes());
      json["schema"] = schema_json(form.schema);
      json["classes"] = texts_json(form.classes);
      json["input_steps"] = steps;
    }
    write_members(json, form);
  });
  return json;
}

/// The file's text. Throws Error if it is too large to be read again.
inline std::string write(const Model& model) {
  auto text = model_json(model).dump() + '\n';
  const auto document = parse_json(text);
  count_features(JsonView(document));
  return text;
}

}  // namespace innet::detail::native
