#pragma once

#include <limits>
#include <optional>
#include <span>
#include <vector>

#include <innet/schema/schema.hpp>

/// Ways through the keys of a feature, and the inputs of a schema.
namespace innet::detail {

/// The first key from `first` to before `end` that passes `test`, or `end`.
/// Once a key passes, all later ones do.
template <class Test>
std::uint64_t first_key_where(std::uint64_t first, std::uint64_t end, const Test& test) {
  while (first < end) {
    const auto middle = first + (end - first) / 2;
    if (test(to_index(middle))) {
      end = middle;
    } else {
      first = middle + 1;
    }
  }
  return first;
}

/// The keys that are not of a missing value.
inline KeyRange number_keys(const FeatureType& type) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (!type.is_float()) return {0, type.last_key()};
  return {*type.key(-infinity), *type.key(infinity)};
}

/// A feature's range or, for an f32 that has none, all finite values.
inline std::optional<Feature::Range> finite_range(const Feature& feature) {
  constexpr double largest = std::numeric_limits<float>::max();
  if (feature.range || !feature.type.is_float()) return feature.range;
  return Feature::Range{-largest, largest};
}

/// The number of inputs, which may be rounded or infinite.
inline double domain_size(const std::vector<Feature>& features) {
  double size = 1;
  for (const Feature& feature : features) {
    const auto [first, last] = key_range(feature);
    size *= last - first + 1.0;
  }
  return size;
}

/// One of the inputs, by a number below `domain_size`.
inline std::vector<double> nth_row(const std::vector<Feature>& features, std::uint64_t n) {
  std::vector<double> row;
  for (const Feature& feature : features) {
    const auto [first, last] = key_range(feature);
    const auto keys = last - first + std::uint64_t{1};
    row.push_back(feature.type.value(to_index(first + n % keys)));
    n /= keys;
  }
  return row;
}

/// Calls `visit(row)` for each row of a sample. Throws Error for one that the schema does not
/// allow.
template <class Visit>
void for_each_row(const Schema& schema, std::span<const double> sample, const Visit& visit) {
  const auto width = schema.features.size();
  if (sample.size() % width != 0) {
    fail("the sample's ", sample.size(), " values are not whole rows of ", width);
  }
  for (std::size_t r = 0; r < sample.size() / width; ++r) {
    const auto row = sample.subspan(r * width, width);
    at_place(concat("row ", r, " of the sample"), [&] {
      for (std::size_t f = 0; f < width; ++f) checked_key(schema.features[f], row[f]);
    });
    visit(row);
  }
}

}  // namespace innet::detail
