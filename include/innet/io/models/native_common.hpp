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
  if (const auto learnt = json.find("learnt_missing")) {
    for (const auto f : learnt->within(limits::features).as<std::vector<std::uint32_t>>()) {
      if (f >= draft.features) learnt->refuse("holds ", f, ", which is not a feature's position");
      draft.learnt_missing.insert(f);
    }
  }
  if (const auto schema = json.find("schema")) draft.stored = read_schema(*schema);
  if (!draft.stored || json.find("feature_names"))
    draft.names = read_texts(json["feature_names"], limits::features);
  read_categories(json, draft);
}

}  // namespace innet::detail::native
