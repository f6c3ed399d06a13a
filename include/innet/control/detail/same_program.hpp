#pragma once

#include <algorithm>
#include <variant>

#include <innet/pipeline/pipeline.hpp>
#include <innet/schema/schema.hpp>

namespace innet::detail::updates {

template <class List, class Same>
bool same_list(const List& a, const List& b, const Same& same) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), same);
}

inline bool same_step(const Step& first, const Step& second) {
  if (first.index() != second.index()) return false;
  if (const auto* a = std::get_if<Table>(&first)) {
    const auto& b = std::get<Table>(second);
    return a->name == b.name && a->outputs == b.outputs && a->keys == b.keys;
  }
  return std::get<Alu>(first) == std::get<Alu>(second);
}

/// Throws Error unless entries and defaults are all that the two differ in. Classes may differ too,
/// since a switch knows only their numbers.
inline void check_same_program(const Pipeline& running, const Pipeline& next) {
  const auto require = [](bool same, const auto&... what) {
    if (same) return;
    fail("the new tables need another program: ", what...,
         "; map both models into one program with headroom");
  };
  require(same_features(running.schema, next.schema), "the features differ");
  for (std::size_t f = 0; f < std::min(running.fields.size(), next.fields.size()); ++f) {
    const auto& [name, width] = running.fields[f];
    require(name == next.fields[f].name, "field ", next.fields[f].name, " replaces ", name);
    require(width == next.fields[f].width, "field ", name, " has ", next.fields[f].width,
            " bits, not ", width);
  }
  require(running.fields.size() == next.fields.size(), "they have ", next.fields.size(),
          " fields, not ", running.fields.size());
  require(same_list(running.ingress, next.ingress, same_step) &&
              same_list(running.egress, next.egress, same_step),
          "the steps or their constants differ");
  const auto same_output = [](const Output& a, const Output& b) {
    return a.field == b.field && a.scale == b.scale && a.offset == b.offset;
  };
  require(running.classes.empty() == next.classes.empty() && running.link == next.link &&
              same_list(running.outputs, next.outputs, same_output),
          "the outputs or their scales differ");
}

}  // namespace innet::detail::updates
