#pragma once

#include <cstdint>
#include <vector>

#include <innet/io/json/schema.hpp>
#include <innet/io/models/native_categories.hpp>
#include <innet/io/models/native_members.hpp>

/// The members that every kind of model file has.
namespace innet::detail::native {

template <class Form>
void read_features(const JsonView& json, Draft<Form>& draft) {
  const auto steps = json["input_steps"];
  draft.set_features(steps.size(), {});
  for (std::size_t f = 0; f < steps.size(); ++f) draft.model.input_steps[f] = read_steps(steps[f]);
}

/// The members that are the same for every kind, and are no part of the model itself.
inline void read_common(const JsonView& json, DraftBase& draft) {
  draft.notes = read_texts(json["notes"], limits::notes);
  const auto read_positions = [&](const char* name, std::set<std::size_t>& features) {
    const auto list = json.find(name);
    if (!list) return;
    for (const auto f : list->within(limits::features).as<std::vector<std::uint32_t>>()) {
      if (f >= draft.features) list->refuse("holds ", f, ", which is not a feature's position");
      features.insert(f);
    }
  };
  read_positions("learnt_missing", draft.learnt_missing);
  read_positions("dropped", draft.dropped);
  if (const auto schema = json.find("schema")) draft.stored = read_schema(*schema);
  if (!draft.stored || json.find("feature_names"))
    draft.names = read_texts(json["feature_names"], limits::features);
  read_categories(json, draft);
}

}  // namespace innet::detail::native
