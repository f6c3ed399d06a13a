#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include <innet/engine/detail/plan.hpp>
#include <innet/pipeline/analysis/runs.hpp>

namespace innet::detail::engine {

/// One feature's keys, cut wherever one of its tables changes its action.
struct Axis {
  std::vector<std::uint64_t> edges;                 ///< From 0 to one past the last key.
  std::vector<std::vector<std::uint32_t>> actions;  ///< By table and interval.
  /// By table, the intervals whose action is not that of the one before.
  std::vector<std::vector<std::uint32_t>> changes{};

  std::size_t intervals() const { return edges.size() - 1; }

  Ranker ranker(std::uint32_t feature) const {
    Ranker out{feature, {}};
    for (std::size_t span = 1; span == 1 || span < intervals(); span *= Ranker::fan_out) {
      AlignedVector<std::uint32_t> lasts;
      for (auto end = span; end < intervals(); end += span)
        lasts.push_back(to_index(edges[end] - 1));
      lasts.resize(round_up(lasts.size() + 1, Ranker::fan_out), ~std::uint32_t{0});
      out.levels.insert(out.levels.begin(), std::move(lasts));
    }
    return out;
  }

  /// A table by interval, as a table by key.
  std::vector<std::uint32_t> by_key(const std::vector<std::uint32_t>& by_interval) const {
    std::vector<std::uint32_t> table;
    for (std::size_t i = 0; i < intervals(); ++i) table.resize(edges[i + 1], by_interval[i]);
    return table;
  }
};

/// Nothing if an entry's keys are not one interval.
inline std::optional<Axis> make_axis(const std::vector<const Table*>& tables, unsigned width) {
  Axis axis{{0, keys_end(width)}, {}};
  auto& edges = axis.edges;
  std::vector<std::vector<Run>> all_runs;
  for (const Table* table : tables) {
    auto runs = runs_of(*table, width);
    if (!runs) return std::nullopt;
    for (const Run& run : all_runs.emplace_back(*std::move(runs))) edges.push_back(run.first);
  }
  std::sort(edges.begin(), edges.end());
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());

  for (const auto& runs : all_runs) {
    auto& actions = axis.actions.emplace_back();
    auto& changes = axis.changes.emplace_back();
    for (std::uint32_t i = 0, r = 0; i < axis.intervals(); ++i) {
      if (r + 1 < runs.size() && runs[r + 1].first == edges[i]) changes.push_back(i), ++r;
      actions.push_back(runs[r].value);
    }
  }
  return axis;
}

}  // namespace innet::detail::engine
