#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/models/dataset.hpp>

namespace innet::detail::training {

/// A key in the high word, and a position in the low one.
using Keyed = std::uint64_t;

constexpr Keyed keyed(std::uint32_t key, std::size_t position) {
  return (Keyed{key} << 32U) | position;
}
constexpr std::uint32_t key_of(Keyed item) { return static_cast<std::uint32_t>(item >> 32U); }
constexpr std::uint32_t position_of(Keyed item) { return static_cast<std::uint32_t>(item); }

/// Sorts items whose positions ascend, by a radix pass for each byte in which their keys differ.
/// Returns whether any do.
inline bool sort_keyed(std::vector<Keyed>& items, std::vector<Keyed>& scratch) {
  Keyed differing = 0;
  for (const Keyed item : items) differing |= item ^ items[0];
  if (key_of(differing) == 0) return false;
  if (items.size() < 40) {
    std::sort(items.begin(), items.end());
    return true;
  }
  scratch.resize(items.size());
  for (unsigned shift = 32; shift < 64; shift += 8) {
    if (((differing >> shift) & 255U) == 0) continue;
    std::array<std::uint32_t, 256> starts{};
    for (const Keyed item : items) ++starts[(item >> shift) & 255U];
    std::uint32_t before = 0;
    for (auto& start : starts) before += std::exchange(start, before);
    for (const Keyed item : items) scratch[starts[(item >> shift) & 255U]++] = item;
    items.swap(scratch);
  }
  return true;
}

/// Stands for infinity in thresholds, so that they stay finite. An f64 that is beyond it is
/// trained on as if it were infinite.
inline constexpr double past_every_value = 1e39;

inline double without_infinity(double x) {
  return std::clamp(x, -past_every_value, past_every_value);
}

/// A feature as trees see it. Ranks are exact where an f32 is not, and short enough to sort fast.
struct RankedColumn {
  std::vector<double> values;        ///< The distinct ones, ascending.
  std::vector<std::uint32_t> ranks;  ///< For each row: a position in `values`, or `missing()`.

  std::uint32_t missing() const { return to_index(values.size()); }
};

/// For keys that are too wide for `sort_keyed`.
inline void rank_wide_column(const Dataset& data, std::size_t f, RankedColumn& column) {
  auto& [values, ranks] = column;
  const auto value_in = [&](std::size_t r) { return without_infinity(data.row(r)[f]); };
  for (std::size_t r = 0; r < data.size(); ++r) {
    if (!std::isnan(value_in(r))) values.push_back(value_in(r));
  }
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  for (std::size_t r = 0; r < data.size(); ++r) {
    const auto place = std::lower_bound(values.begin(), values.end(), value_in(r));
    ranks[r] = std::isnan(value_in(r)) ? column.missing()
                                       : static_cast<std::uint32_t>(place - values.begin());
  }
}

inline std::vector<RankedColumn> rank_columns(const Dataset& data) {
  std::vector<RankedColumn> columns(data.features());
  // The ranks hold the keys at first, so that the rows are read once and in order.
  for (auto& column : columns) column.ranks.resize(data.size());
  for (std::size_t r = 0; r < data.size(); ++r) {
    for (std::size_t f = 0; f < columns.size(); ++f) {
      const double value = data.row(r)[f];
      const FeatureType& type = data.schema().features[f].type;
      columns[f].ranks[r] =
          to_index(std::isnan(value) ? type.last_key() : type.key(value).value_or(0));
    }
  }
  std::vector<Keyed> items(data.size());
  std::vector<Keyed> scratch;
  for (std::size_t f = 0; f < columns.size(); ++f) {
    Watch::poll();
    const FeatureType type = data.schema().features[f].type;
    if (type.width() > 32) {
      rank_wide_column(data, f, columns[f]);
      continue;
    }
    auto& [values, ranks] = columns[f];
    for (std::size_t r = 0; r < items.size(); ++r) items[r] = keyed(ranks[r], r);
    sort_keyed(items, scratch);
    for (const Keyed item : items) {
      const double value = without_infinity(type.value(key_of(item)));
      const bool missing = std::isnan(value);
      if (!missing && (values.empty() || values.back() != value)) values.push_back(value);
      ranks[position_of(item)] = to_index(values.size() - (missing ? 0 : 1));
    }
  }
  return columns;
}

}  // namespace innet::detail::training
