#pragma once

#include <innet/pipeline/analysis/validate.hpp>
#include <innet/pipeline/nic/plan.hpp>
#include <innet/pipeline/smartnic.hpp>

namespace innet {

/// Shares any pipeline out among a card's engines: what depends on one feature to that feature's
/// engine, intersections and sums to aggregators, and the rest to the engine that decides.
/// Throws Error, with the resource that ran out and by how much, if it does not fit.
/// See docs/mlnic.md.
inline Placement place(const Pipeline& pipeline, const SmartNic& card = {}) {
  detail::validate(pipeline);
  detail::nic::validate(card);
  return detail::nic::Plan(pipeline, card).placement;
}

}  // namespace innet
