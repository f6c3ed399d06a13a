#pragma once

#include <innet/core/api.hpp>
#include <innet/pipeline/ssa.hpp>

/// From a Graph, which ssa.hpp defines, to a Pipeline and back. See docs/reference/graph.md.
namespace innet {

/// The tables and ALU steps with which a switch computes `graph`. Throws Error if the graph is
/// malformed: if a value is not of 1 to 64 bits, is read before it is written, is written twice, or
/// can pass its range. Entries and names are checked by whatever reads the pipeline, as for one
/// that is built by hand.
INNET_API Pipeline lower(Graph graph);

/// A graph that computes what `pipeline` does now. It has each whole operation that `lower` was
/// given, as long as the steps that were made for it are unchanged. Any other step is one
/// operation. Throws Error if the pipeline is malformed.
INNET_API Graph graph_of(const Pipeline& pipeline);

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/pipeline/impl/graph.hpp>
#endif
