#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include <innet/io/json/json.hpp>
#include <innet/schema/schema.hpp>

/// A schema as JSON, in a file of its own or in a model file. docs/reference/models.md defines it.
namespace innet::detail {

/// A member's name as `json` has it, which may be with a capital, or all in capitals.
inline std::string name_as_typed(const JsonView& json, const std::string& name) {
  auto typed = name;
  for (std::size_t i = 0; i < typed.size(); ++i) {
    typed[i] = static_cast<char>(typed[i] - 'a' + 'A');
    if (json.find(typed)) return typed;
  }
  return name;
}

inline constexpr std::array unseen_names{"refused", "missing", "other"};

/// By the value of Absent, from 1.
inline constexpr std::array absent_names{"assumed_zero", "unknown", "missing", "zero"};

inline void read_absent(const JsonView& json, Feature& feature) {
  const auto* const name =
      std::find(absent_names.begin(), absent_names.end(), fold_name(json.as<std::string>()));
  if (name == absent_names.end()) json.refuse(R"(must be "zero" or "missing")");
  feature.absent = static_cast<Absent>(name - absent_names.begin() + 1);
  if (!is_missing_when_absent(feature)) return;
  if (stated_range(feature) && !has_range_or_missing(feature))
    json.refuse("cannot be missing in a feature with a min and a max");
  feature.type = feature.type.or_missing();
}

inline Feature read_feature(const JsonView& json) {
  const auto key = [&](const std::string& name) { return name_as_typed(json, name); };
  Feature feature{read_text(json[key("name")])};
  const auto type = json[key("type")].as<std::string>();
  std::optional<Feature::Range> ends;
  if (json.find(key("min")) || json.find(key("max"))) {
    ends = {json[key("min")].as<double>(), json[key("max")].as<double>()};
    if (const auto taken = json.find(key("or_missing"))) ends->or_missing = taken->as<bool>();
  }
  feature.type = at_place(concat("feature ", quote(feature.name)), [&] {
    return ends && fold_name(type) == "q3.13" ? FeatureType::q3_13(ends->min, ends->max)
                                              : FeatureType(type);
  });
  if (!feature.type.is_q3_13()) feature.range = ends;
  json.allow_only({key("name"), key("type"), key("field"), key("min"), key("max"), key("absent"),
                   key("stands_for"), key("categories"), key("unseen"), key("description"),
                   key("or_missing"), key("dropped")});
  if (const auto dropped = json.find(key("dropped"))) feature.is_dropped = dropped->as<bool>();
  if (const auto words = json.find(key("categories"))) {
    for (std::size_t i = 0; i < words->size(); ++i) {
      const auto word = (*words)[i];
      feature.categories.push_back(word.is_list() ? read_text(word) : word.spelling());
    }
  }
  if (const auto unseen = json.find(key("unseen"))) {
    feature.unseen = static_cast<Unseen>(unseen->one_of(unseen_names));
  }
  if (const auto field = json.find(key("field")))
    feature.field = fold_name(field->as<std::string>());
  if (const auto name = json.find(key("stands_for"))) feature.stands_for = read_text(*name);
  if (const auto absent = json.find(key("absent"))) read_absent(*absent, feature);
  return feature;
}

inline Json feature_json(const Feature& feature) {
  auto json = Json::object({{"name", text_json(feature.name)}, {"type", feature.type.name()}});
  if (!feature.field.empty()) json["field"] = feature.field;
  if (const auto ends = stated_range(feature)) {
    json["min"] = ends->min;
    json["max"] = ends->max;
    if (ends->or_missing) json["or_missing"] = true;
  }
  if (feature.is_dropped) json["dropped"] = true;
  if (feature.absent != Absent::unstated) {
    json["absent"] = absent_names.at(static_cast<std::size_t>(feature.absent) - 1);
  }
  if (!feature.stands_for.empty()) json["stands_for"] = text_json(feature.stands_for);
  if (!feature.categories.empty()) json["categories"] = texts_json(feature.categories);
  if (feature.unseen != Unseen::refused) {
    json["unseen"] = unseen_names.at(static_cast<std::size_t>(feature.unseen));
  }
  return json;
}

inline StateOptions read_state_options(const JsonView& json) {
  json.allow_only({"flow_slots", "host_slots", "ways", "idle_seconds"});
  StateOptions state;
  if (const auto own = json.find("flow_slots")) state.flow_slots = own->as<std::size_t>();
  if (const auto own = json.find("host_slots")) state.host_slots = own->as<std::size_t>();
  if (const auto own = json.find("ways")) state.ways = own->as<std::size_t>();
  if (const auto own = json.find("idle_seconds")) state.idle_seconds = own->as<double>();
  return state;
}

inline Json state_json(const StateOptions& state) {
  return Json::object({{"flow_slots", state.flow_slots},
                       {"host_slots", state.host_slots},
                       {"ways", state.ways},
                       {"idle_seconds", state.idle_seconds}});
}

inline Schema read_schema(const JsonView& json) {
  const auto features = json[name_as_typed(json, "features")].within(limits::features);
  Schema schema;
  for (std::size_t f = 0; f < features.size(); ++f) {
    schema.features.push_back(read_feature(features[f]));
  }
  if (const auto named = json.find(name_as_typed(json, "named"))) schema.named = named->as<bool>();
  if (const auto typed = json.find("typed")) schema.typed = typed->as<bool>();
  if (const auto state = json.find(name_as_typed(json, "state")))
    schema.state = read_state_options(*state);
  validate(schema);
  return schema;
}

/// For a schema that goes with tables, in which an assumed 0 is simply 0.
inline Schema without_assumptions(Schema schema) {
  for (Feature& feature : schema.features) {
    if (feature.absent == Absent::assumed_zero) feature.absent = Absent::unstated;
  }
  return schema;
}

inline Json schema_json(const Schema& schema) {
  auto features = Json::array();
  for (const Feature& feature : schema.features) features.push_back(feature_json(feature));
  auto json = Json::object({{"features", features}});
  if (!schema.named) json["named"] = false;
  if (!schema.typed) json["typed"] = false;
  if (schema.state) json["state"] = state_json(*schema.state);
  return json;
}

}  // namespace innet::detail
