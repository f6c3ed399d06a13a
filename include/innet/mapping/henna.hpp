#pragma once

#include <functional>

#include <innet/mapping/common/cascade.hpp>
#include <innet/mapping/planter.hpp>
#include <innet/mapping/trees/votes.hpp>
#include <innet/models/cascade.hpp>
#include <innet/models/detail/forest.hpp>

/// The mapping of Henna ("Hierarchical Machine Learning Inference in Programmable Switches").
/// See docs/reference/henna.md.
namespace innet::henna {

/// Maps a cascade: its first model picks a group in ingress, and that group's model picks the class
/// in egress. `map_one` maps each model that is not a cascade.
inline Pipeline map(const Model& model,
                    const std::function<Pipeline(const Model&)>& map_one = planter::map) {
  const auto* form = detail::as_cascade(model);
  if (form == nullptr) return map_one(model);
  return detail::map_cascade(*form, [&](std::size_t p) { return map(*form->parts[p], map_one); });
}

/// The forest as the paper decides it: the class with the most votes and, of several, the one whose
/// voters are the most certain. Some answers differ from those of `forest`, but the result is a
/// model of its own, whose tables are exact and have narrow sums.
/// Throws Error unless every tree of `forest` picks a class.
inline Model by_vote(const Model& forest) {
  if (!detail::is_of_trees(forest)) detail::fail("voting needs a forest, not ", forest.kind());
  return Model(detail::with_certain_votes(detail::forest_of(forest)), forest.notes());
}

}  // namespace innet::henna
