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
    if (test(middle)) {
      end = middle;
    } else {
      first = middle + 1;
    }
  }
  return first;
}

/// The keys that are not of a missing value.
inline KeyRange number_keys(const FeatureType& type) {
  if (!type.may_be_missing()) return {0, type.last_key()};
  return {type.key(type.lowest()).value(), type.key(type.highest()).value()};
}

/// For code that makes keys without FeatureType: the valid keys of a value that is a number. NaN in
/// an integer feature gets `missing_integer_key` instead.
inline KeyRange valid_numbers(const Feature& feature) {
  const bool is_whole_type = feature.type.is_integer() && !feature.range;
  return is_whole_type ? number_keys(feature.type) : key_range(feature);
}

/// The key of a missing value, or 0 if the feature is not an integer that may be missing.
inline std::uint64_t missing_integer_key(const Feature& feature) {
  const FeatureType& type = feature.type;
  return type.is_integer() && type.may_be_missing() && !feature.range ? type.last_key() : 0;
}

/// A feature's range or, if it has none and may be missing, the numbers that arithmetic can take:
/// those within the finite values of an f32.
inline std::optional<Feature::Range> finite_range(const Feature& feature) {
  constexpr double largest = std::numeric_limits<float>::max();
  const FeatureType& type = feature.type;
  if (feature.range || !type.may_be_missing()) return feature.range;
  return Feature::Range{std::max(type.lowest(), -largest), std::min(type.highest(), largest)};
}

/// The number of inputs, which may be rounded or infinite.
inline double domain_size(const std::vector<Feature>& features) {
  double size = 1;
  for (const Feature& feature : features) size *= static_cast<double>(key_range(feature).size());
  return size;
}

/// One of the inputs, by a number below `domain_size`.
inline std::vector<double> nth_row(const std::vector<Feature>& features, std::uint64_t n) {
  std::vector<double> row;
  for (const Feature& feature : features) {
    const KeyRange keys = key_range(feature);
    row.push_back(feature.type.value(keys.first + n % keys.size()));
    n /= keys.size();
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
