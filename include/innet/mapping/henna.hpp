#pragma once

#include <functional>

#include <innet/core/api.hpp>
#include <innet/mapping/planter.hpp>
#include <innet/models/cascade.hpp>

/// The mapping of Henna ("Hierarchical Machine Learning Inference in Programmable Switches").
/// See docs/reference/henna.md.
namespace innet::henna {

/// Maps a cascade: its first model picks a group in ingress, and that group's model picks the class
/// in egress. `map_one` maps each model that is not a cascade.
INNET_API Pipeline map(const Model& model,
                       const std::function<Pipeline(const Model&)>& map_one = planter::map);

/// The forest as the paper decides it: the class with the most votes and, of several, the one whose
/// voters are the most certain. Some answers differ from those of `forest`, but the result is a
/// model of its own, whose tables are exact and have narrow sums.
/// Throws Error unless every tree of `forest` picks a class.
INNET_API Model by_vote(const Model& forest);

}  // namespace innet::henna

#ifndef INNET_COMPILED
#include <innet/mapping/impl/henna.hpp>
#endif
