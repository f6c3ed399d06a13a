#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include <innet/engine/detail/plan.hpp>

namespace innet::detail::engine {

/// One feature's keys, cut wherever an entry of one of its tables begins or ends.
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
  const auto last = low_bits(width);
  const auto end = keys_end(width);
  const auto bounds = [&](const Entry& entry) {
    const Match match = entry.matches.empty() ? Match{} : entry.matches[0];
    return std::pair(match.low, std::min(match.high | (last ^ match.mask), end - 1) + 1);
  };
  Axis axis{{0, end}, {}};
  auto& edges = axis.edges;
  for (const Table* table : tables) {
    for (const Entry& entry : table->entries) {
      const auto free = entry.matches.empty() ? last : last ^ entry.matches[0].mask;
      if ((free & (free + 1)) != 0) return std::nullopt;
      edges.insert(edges.end(), {bounds(entry).first, bounds(entry).second});
    }
  }
  std::sort(edges.begin(), edges.end());
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());

  for (const Table* table : tables) {
    auto& actions = axis.actions.emplace_back(axis.intervals(), table->default_action);
    const auto at = [&](std::uint64_t edge) {
      return actions.begin() + (std::lower_bound(edges.begin(), edges.end(), edge) - edges.begin());
    };
    for (auto entry = table->entries.rbegin(); entry != table->entries.rend(); ++entry) {
      std::fill(at(bounds(*entry).first), at(bounds(*entry).second), entry->action);
    }
    auto& changes = axis.changes.emplace_back();
    for (std::uint32_t i = 1; i < actions.size(); ++i) {
      if (actions[i] != actions[i - 1]) changes.push_back(i);
    }
  }
  return axis;
}

}  // namespace innet::detail::engine
