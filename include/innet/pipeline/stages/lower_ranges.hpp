#pragma once

#include <vector>

#include <innet/core/covers.hpp>
#include <innet/core/limits.hpp>
#include <innet/pipeline/analysis/runs.hpp>
#include <innet/pipeline/analysis/steps.hpp>

namespace innet::detail::stages {

/// The fewest ternary matches that together hold the values of a range match.
inline std::vector<Match> as_prefixes(const Match& range) {
  std::vector<Match> prefixes;
  for (auto low = range.low;; ++low) {
    auto free = low_bits(static_cast<unsigned>(std::countr_zero(low)));
    while (free > range.high - low) free >>= 1U;
    prefixes.push_back({range.key, range.mask ^ free, low, low});
    low += free;
    if (low == range.high) return prefixes;
  }
}

/// With one key, the entries can share prefixes.
inline void cover_by_prefixes(Table& table, const std::vector<Run>& runs, unsigned width) {
  const Cover cover = prefix_cover(runs, width);
  table.default_action = cover.otherwise;
  table.entries.clear();
  for (const auto& [low, high, action] : cover.ranges) {
    table.entries.push_back({{{0, low_bits(width) ^ (high - low), low, low}}, action});
  }
}

/// Replaces each entry by one for each prefix of its range on `key`.
inline void multiply_entries(Table& table, std::uint32_t key) {
  std::vector<Entry> entries;
  for (Entry& entry : table.entries) {
    const auto match = std::find_if(entry.matches.begin(), entry.matches.end(),
                                    [&](const Match& m) { return m.key == key; });
    if (match == entry.matches.end()) {
      entries.push_back(std::move(entry));
      continue;
    }
    for (const Match& prefix : as_prefixes(*match)) {
      *match = prefix;
      entries.push_back(entry);
    }
    limits::entries.check(entries.size());
  }
  table.entries = std::move(entries);
}

inline void expand_ranges(const Pipeline& pipeline, Table& table, std::size_t range_bits) {
  const auto before = table.entries.size();
  for (std::uint32_t k = 0; k < table.keys.size(); ++k) {
    auto& [field, kind] = table.keys[k];
    const auto width = pipeline.fields[field].width;
    if (kind != MatchKind::range || width <= range_bits) continue;
    kind = MatchKind::ternary;
    if (const auto runs = table.keys.size() == 1 ? runs_of(table, width) : std::nullopt) {
      cover_by_prefixes(table, *runs, width);
    } else {
      multiply_entries(table, k);
    }
  }
  // The room that is reserved grows as the entries do.
  if (before > 0 && table.entries.size() > before) {
    table.capacity = table.capacity * table.entries.size() / before;
  }
}

/// Makes ternary each range key that is wider than `range_bits`.
///
///     before: x in 1..6
///     after:  x is 001, 01*, 10* or 110
inline void expand_ranges(Pipeline& pipeline, std::size_t range_bits) {
  for_each_table(pipeline, [&](Table& table) {
    at_place(concat("table ", table.name, ", with its wide ranges as prefixes"),
             [&] { expand_ranges(pipeline, table, range_bits); });
  });
}

}  // namespace innet::detail::stages
