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

/// The runs of keys within `key_range` that a feature may not have: those of the numbers between
/// its range and its missing values. They ascend.
inline std::vector<KeyRange> key_gaps(const Feature& feature) {
  if (!has_range_or_missing(feature)) return {};
  const KeyRange taken = keys_in_range(feature);
  const KeyRange numbers = number_keys(feature.type);
  std::vector<KeyRange> gaps;
  if (numbers.first > 0 && taken.first > numbers.first)
    gaps.push_back({numbers.first, taken.first - 1});
  if (taken.last < numbers.last) gaps.push_back({taken.end(), numbers.last});
  return gaps;
}

inline bool takes_key(const Feature& feature, std::uint64_t key) {
  return keys_in_range(feature).holds(key) ||
         (has_range_or_missing(feature) && key <= feature.type.last_key() &&
          !number_keys(feature.type).holds(key));
}

/// How many keys a feature may have.
inline std::uint64_t key_count(const Feature& feature) {
  auto count = key_range(feature).size();
  for (const KeyRange& gap : key_gaps(feature)) count -= gap.size();
  return count;
}

/// One of a feature's keys, by a number below `key_count`.
inline std::uint64_t nth_key(const Feature& feature, std::uint64_t n) {
  auto key = key_range(feature).first + n;
  for (const KeyRange& gap : key_gaps(feature)) key += key >= gap.first ? gap.size() : 0;
  return key;
}

/// For code that makes keys without FeatureType: the valid keys of a value. NaN gets `missing_key`
/// instead, unless that is 0.
inline KeyRange valid_numbers(const Feature& feature) {
  const bool is_whole_type = feature.type.is_integer() && !feature.range;
  return is_whole_type ? number_keys(feature.type) : keys_in_range(feature);
}

/// The key of a missing value, if the feature takes one that is not among its `valid_numbers`.
/// Otherwise 0.
inline std::uint64_t missing_key(const Feature& feature) {
  const FeatureType& type = feature.type;
  const bool is_apart =
      feature.range ? feature.range->or_missing : type.is_integer() && type.may_be_missing();
  return is_apart ? type.last_key() : 0;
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
  for (const Feature& feature : features) size *= static_cast<double>(key_count(feature));
  return size;
}

/// One of the inputs, by a number below `domain_size`.
inline std::vector<double> nth_row(const std::vector<Feature>& features, std::uint64_t n) {
  std::vector<double> row;
  for (const Feature& feature : features) {
    const auto count = key_count(feature);
    row.push_back(feature.type.value(nth_key(feature, n % count)));
    n /= count;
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
