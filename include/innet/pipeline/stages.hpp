#pragma once

#include <algorithm>
#include <vector>

#include <innet/pipeline/analysis/steps.hpp>

namespace innet {
namespace detail {

/// For each of `steps_of(pipeline)`, the longest chain of steps that it must wait for.
inline std::vector<std::size_t> step_depths(const Pipeline& pipeline) {
  std::vector<std::size_t> ready(pipeline.fields.size());  // The stage that wrote each field.
  std::vector<std::size_t> depths;
  for (const Step* step : steps_of(pipeline)) {
    std::size_t after = 0;
    for (const FieldId field : ids_read(*step)) after = std::max(after, ready[field]);
    for (const FieldId field : ids_written(*step)) ready[field] = after + 1;
    depths.push_back(after);
  }
  return depths;
}

}  // namespace detail

/// The longest chain of tables and ALU steps in which each reads what the one before it wrote.
/// A switch that does one step to a field in a stage needs at least this many stages.
inline std::size_t stage_count(const Pipeline& pipeline) {
  const auto depths = detail::step_depths(pipeline);
  return depths.empty() ? 0 : *std::max_element(depths.begin(), depths.end()) + 1;
}

}  // namespace innet
