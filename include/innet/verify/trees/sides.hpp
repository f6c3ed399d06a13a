#pragma once

#include <innet/core/intervals.hpp>
#include <innet/verify/trees/cells.hpp>

namespace innet::detail {

/// Appends those of the keys from `first` to before `end` that go left. All are numbers, or none.
/// It halves them until both ends have one rank, and so inverts no comparison.
inline void gather_left(const ModelBase& model, const Split& split, std::uint64_t first,
                        std::uint64_t end, IntervalSet& keys) {
  if (first == end) return;
  const double least = model.input(split.feature, first);
  const double greatest = model.input(split.feature, end - 1);
  if (rank_among(split.thresholds, least) == rank_among(split.thresholds, greatest)) {
    if (split.goes_left(least)) keys.append(first, end);
    return;
  }
  const auto middle = first + (end - first) / 2;
  gather_left(model, split, first, middle, keys);
  gather_left(model, split, middle, end, keys);
}

inline IntervalSet keys_going_left(const ModelBase& model, const Split& split) {
  const FeatureType& type = model.schema.features[split.feature].type;
  const auto [first, last] = number_keys(type);
  IntervalSet keys;
  gather_left(model, split, 0, first, keys);
  gather_left(model, split, first, last + 1, keys);
  gather_left(model, split, last + 1, type.last_key() + 1, keys);
  return keys;
}

}  // namespace innet::detail
