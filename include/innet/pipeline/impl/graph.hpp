#pragma once

#include <innet/pipeline/analysis/validate.hpp>
#include <innet/pipeline/graph.hpp>
#include <innet/pipeline/graph/expand.hpp>
#include <innet/pipeline/graph/lifting.hpp>
#include <innet/pipeline/graph/lowering.hpp>

namespace innet {

INNET_API Pipeline lower(Graph graph) {
  namespace passes = detail::passes;
  return detail::at_place("malformed graph", [&] {
    passes::check_graph(graph);
    auto origins = passes::whole_operations(graph);
    const auto first_temporary = graph.values.size();
    passes::expand_all(graph);
    return passes::write_steps(std::move(graph), std::move(origins), first_temporary);
  });
}

INNET_API Graph graph_of(const Pipeline& pipeline) {
  detail::validate(pipeline);
  return detail::lift_pipeline(pipeline);
}

}  // namespace innet
