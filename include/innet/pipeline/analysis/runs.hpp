#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include <innet/core/bits.hpp>
#include <innet/core/intervals.hpp>
#include <innet/pipeline/table.hpp>

namespace innet::detail {

/// A table with one key of `width` bits, as the action for each run of keys.
/// Nothing if an entry's keys are not one interval.
inline std::optional<std::vector<Run>> runs_of(const Table& table, unsigned width) {
  const auto last = low_bits(width);
  std::vector<std::pair<std::uint64_t, std::uint32_t>> edges;  // Where an entry begins or ends.
  for (std::uint32_t e = 0; e < table.entries.size(); ++e) {
    const auto& matches = table.entries[e].matches;
    const Match match = matches.empty() ? Match{} : matches[0];
    const auto free = last ^ match.mask;
    if ((free & (free + 1)) != 0) return std::nullopt;
    edges.emplace_back(match.low, e);
    if (const auto high = match.high | free; high != last) edges.emplace_back(high + 1, e);
  }
  std::sort(edges.begin(), edges.end());

  std::vector<Run> runs{{0, table.default_action}};
  std::set<std::uint32_t> open;
  for (auto edge = edges.begin(); edge != edges.end();) {
    const auto key = edge->first;
    for (; edge != edges.end() && edge->first == key; ++edge) {
      if (open.erase(edge->second) == 0) open.insert(edge->second);
    }
    const auto action = open.empty() ? table.default_action : table.entries[*open.begin()].action;
    if (key == 0) runs.clear();
    if (runs.empty() || runs.back().value != action) runs.push_back({key, action});
  }
  return runs;
}

}  // namespace innet::detail
