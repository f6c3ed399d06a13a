#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <vector>

#include <innet/core/error.hpp>

namespace innet {

/// What one feature adds to the scores of a linear or Bayes model beside its term: a constant for
/// each interval of its values. That is what imputers, encoders and bins come to.
struct Stairs {
  /// Ascending. Each is the last value of an interval.
  std::vector<double> edges{};
  /// For each interval, what it adds to each score. Empty if the feature has no stairs.
  std::vector<std::vector<double>> values{};
  /// What a missing value adds to each score. Empty if the model cannot take one.
  std::vector<double> missing{};
  /// The input of the feature's term, where its value is missing.
  double missing_input = 0;

  /// The feature has stairs.
  const std::vector<double>& at(double value) const {
    if (std::isnan(value)) return missing;
    const auto passed = std::lower_bound(edges.begin(), edges.end(), value) - edges.begin();
    return values[static_cast<std::size_t>(passed)];
  }
};

namespace detail {

inline void validate(const Stairs& stairs, std::size_t scores) {
  const auto& [edges, values, missing, missing_input] = stairs;
  if (values.empty() && edges.empty() && missing.empty()) return;
  if (values.size() != edges.size() + 1)
    fail("its stairs have ", edges.size(), " edges for ", values.size(), " intervals");
  if (!std::all_of(edges.begin(), edges.end(), [](double x) { return std::isfinite(x); }) ||
      std::adjacent_find(edges.begin(), edges.end(), std::greater_equal()) != edges.end()) {
    fail("the edges of its stairs are not finite and ascending");
  }
  const auto is_tame = [](double x) { return std::abs(x) < 1e100; };
  const auto fits = [&](const std::vector<double>& row) {
    return row.size() == scores && std::all_of(row.begin(), row.end(), is_tame);
  };
  if (!std::all_of(values.begin(), values.end(), fits) || !(missing.empty() || fits(missing)) ||
      !is_tame(missing_input)) {
    fail("its stairs do not have a number below 1e100 for each of the ", scores, " scores");
  }
}

}  // namespace detail
}  // namespace innet
