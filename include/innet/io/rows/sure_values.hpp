#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include <innet/schema/schema.hpp>

namespace innet::detail {

/// Finite values that a feature is sure to take, which is quicker to ask than `valid_key`. Only
/// that can say that a value is not taken.
class SureValues {
 public:
  SureValues() = default;  ///< It has none.

  explicit SureValues(const Feature& feature) : are_whole_(feature.type.is_integer()) {
    constexpr double largest = std::numeric_limits<float>::max();
    low_ = std::max(feature.range ? feature.range->min : feature.type.lowest(), -largest);
    high_ = std::min(feature.range ? feature.range->max : feature.type.highest(), largest);
    const auto count = [](double x) {
      return static_cast<std::uint64_t>(std::clamp(x, 0.0, 1e15));
    };
    first_count_ = count(std::ceil(low_));
    counts_ = std::max(count(std::floor(high_) + 1), first_count_) - first_count_;
  }

  /// The quickest, for a value that was read from digits alone.
  bool has_count(std::uint64_t value) const { return value - first_count_ < counts_; }

  /// For a value that is known to be whole.
  bool has_whole(double value) const { return value >= low_ && value <= high_; }

  bool has(double value) const {
    return has_whole(value) &&
           (!are_whole_ || value == static_cast<double>(static_cast<std::int64_t>(value)));
  }

 private:
  double low_ = 1;
  double high_ = 0;
  bool are_whole_ = false;
  std::uint64_t first_count_ = 0;  ///< Of the whole numbers from 0 up that it has.
  std::uint64_t counts_ = 0;
};

}  // namespace innet::detail
