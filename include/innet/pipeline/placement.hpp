#pragma once

#include <innet/core/api.hpp>
#include <innet/pipeline/pipeline.hpp>
#include <innet/pipeline/smartnic.hpp>

namespace innet {

/// Shares any pipeline out among a card's engines: what depends on one feature to that feature's
/// engine, intersections and sums to aggregators, and the rest to the engine that decides.
/// Throws Error, with the resource that ran out and by how much, if it does not fit.
/// See docs/reference/mlnic.md.
INNET_API Placement place(const Pipeline& pipeline, const SmartNic& card = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/pipeline/impl/placement.hpp>
#endif
