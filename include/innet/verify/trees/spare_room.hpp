#pragma once

#include <optional>
#include <set>

#include <innet/pipeline/analysis/layers.hpp>

namespace innet::detail {

/// The code tables that a model of `trees` trees leaves spare in a program with headroom. Nothing
/// unless the pipeline adds up code tables that have headroom.
inline std::optional<std::set<const Table*>> spare_tables(const Pipeline& pipeline,
                                                          const Layers& layers, std::size_t trees) {
  const auto& tables = layers.code_tables;
  if (pipeline.sum_unit == 0 || trees == 0 || tables.size() < trees) return std::nullopt;
  const Table& first = *tables[0];
  if (first.capacity == 0 || first.entries.empty() || !first.entries.back().matches.empty())
    return std::nullopt;
  return std::set(tables.data() + trees, tables.data() + tables.size());
}

}  // namespace innet::detail
