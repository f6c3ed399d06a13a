#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include <innet/core/bits.hpp>
#include <innet/core/intervals.hpp>

namespace innet::detail::classify {

/// A table of `size` values, as its runs.
struct RunTable {
  std::uint64_t size = 0;
  std::vector<Run> runs{};

  std::uint64_t end_of(std::size_t run) const {
    return run + 1 < runs.size() ? runs[run + 1].first : size;
  }

  /// Writes the values out, each times `scale`.
  template <class Value>
  void fill(Value* values, std::uint32_t scale = 1) const {
    for (std::size_t r = 0; r < runs.size(); ++r) {
      std::fill(values + runs[r].first, values + end_of(r),
                static_cast<Value>(runs[r].value * scale));
    }
  }

  /// Appends a table, and returns where it starts. It overlaps the end as far as they agree, which
  /// also keeps tables of one size from all falling into the same sets of a cache.
  std::uint32_t append(const RunTable& other) {
    const bool continues = !runs.empty() && runs.back().value == other.runs[0].value;
    const auto start = size - (continues ? std::min(other.end_of(0), size - runs.back().first) : 0);
    for (const Run& run : std::span(other.runs).subspan(continues ? 1 : 0)) {
      runs.push_back({start + run.first, run.value});
    }
    size = start + other.size;
    return to_index(start);
  }
};

/// Cuts a table into pieces of `width` values, of which its size is a multiple, and appends them to
/// `pieces`: those of one value only once. Returns the table of where each piece starts.
inline RunTable fold(const RunTable& table, std::uint32_t width, RunTable& pieces) {
  RunTable starts{table.size / width};
  std::map<std::uint32_t, std::uint32_t> even_pieces;  // By their one value.
  RunTable piece{width};
  std::size_t r = 0;
  for (std::uint64_t first = 0; first < table.size;) {
    while (table.end_of(r) <= first) ++r;
    piece.runs = {{0, table.runs[r].value}};
    if (table.end_of(r) >= first + width) {
      const auto [even, is_new] = even_pieces.try_emplace(table.runs[r].value);
      if (is_new) even->second = pieces.append(piece);
      starts.runs.push_back({first / width, even->second});
      first = table.end_of(r) / width * width;
    } else {
      for (; table.end_of(r) < first + width; ++r) {
        piece.runs.push_back({table.end_of(r) - first, table.runs[r + 1].value});
      }
      starts.runs.push_back({first / width, pieces.append(piece)});
      first += width;
    }
  }
  return starts;
}

}  // namespace innet::detail::classify
