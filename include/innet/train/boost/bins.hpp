#pragma once

#include <numeric>
#include <span>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/train/trees/ranks.hpp>

namespace innet::detail::training {

/// A feature as boosting sees it: in so few intervals that a histogram finds its best split.
struct BinnedColumn {
  std::vector<double> edges;        ///< Ascending. Bin b has the values up to edge b.
  std::vector<std::uint16_t> bins;  ///< For each row: a bin, or `missing()`.

  std::size_t missing() const { return edges.size() + 1; }
};

/// Makes up to 512 bins of about equal weight. A value that outweighs a bin has its own, so that
/// a common port or length can be told from its neighbours.
inline BinnedColumn bin_column(const RankedColumn& column, std::span<const float> weights) {
  Watch::poll();
  constexpr std::size_t most = 512;
  const auto& values = column.values;
  std::vector<double> mass(values.size() + 1);
  for (std::size_t row = 0; row < weights.size(); ++row) mass[column.ranks[row]] += weights[row];
  mass.pop_back();

  std::vector<std::uint16_t> bin_of(values.size() + 1);
  // Fills `bin_of` with bins of at most that weight, and tells whether they are few enough.
  const auto fill = [&](double limit) {
    std::size_t bin = 0;
    double held = 0;
    for (std::size_t v = 0; v < mass.size() && bin < most; ++v) {
      if (held > 0 && mass[v] > 0 && held + mass[v] > limit) {
        ++bin;
        held = 0;
      }
      held += mass[v];
      bin_of[v] = static_cast<std::uint16_t>(bin);
    }
    return bin < most;
  };
  double low = 0;
  double high = fill(0) ? 0 : 2 * std::accumulate(mass.begin(), mass.end(), 0.0);
  for (int step = 0; step < 24 && high > 0; ++step) {
    const double middle = (low + high) / 2;
    (fill(middle) ? high : low) = middle;
  }
  fill(high);

  BinnedColumn binned;
  for (std::size_t v = 1; v < values.size(); ++v) {
    if (bin_of[v] == bin_of[v - 1]) continue;
    // The mean of two neighbouring doubles may round to the greater.
    const double middle = (values[v - 1] + values[v]) / 2;
    binned.edges.push_back(middle < values[v] ? middle : values[v - 1]);
  }
  bin_of.back() = static_cast<std::uint16_t>(binned.missing());
  binned.bins.reserve(weights.size());
  for (const auto rank : column.ranks) binned.bins.push_back(bin_of[rank]);
  return binned;
}

inline std::vector<BinnedColumn> bin_columns(const Dataset& data, std::span<const float> weights) {
  std::vector<BinnedColumn> columns;
  columns.reserve(data.features());
  for (RankedColumn& ranked : rank_columns(data))
    columns.push_back(bin_column(std::exchange(ranked, {}), weights));
  return columns;
}

/// A column that trees may split on, at its first few edges or at all of them.
struct Splittable {
  std::uint32_t column;
  std::size_t edges = SIZE_MAX;
};

inline std::vector<Splittable> every_column(std::size_t columns) {
  std::vector<Splittable> all(columns);
  for (std::uint32_t c = 0; c < columns; ++c) all[c] = {c};
  return all;
}

}  // namespace innet::detail::training
