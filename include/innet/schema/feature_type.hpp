#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include <innet/core/bits.hpp>
#include <innet/core/error.hpp>
#include <innet/fixedpoint/fixed.hpp>

namespace innet {

/// A feature's finite domain. Every value has an unsigned key, and keys sort as values do:
/// a signed integer is biased, and a float has its IEEE bits reordered, with NaNs at both ends.
class FeatureType {
 public:
  /// From a name: "u1" to "u32", "i2" to "i32", "f32" or "f64".
  explicit FeatureType(std::string_view name = "f32") {
    const auto text = detail::fold_name(name);
    if (text == "q3.13") detail::fail("type q3.13 needs a min and a max");
    if (!text.empty()) {
      kind_ = text[0];
      width_ = detail::parse_number<unsigned>(text.substr(1)).value_or(0);
    }
    const bool is_known = is_float()
                              ? width_ == 32 || width_ == 64
                              : is_integer() && width_ >= (is_signed() ? 2 : 1) && width_ <= 32;
    if (!is_known) {
      detail::fail("type ", detail::quote(name),
                   " is not supported; use u1-u32, i2-i32, f32 or f64, or q3.13");
    }
  }

  /// An approximation. A value is scaled so that `min` is 0 and `max` is 1, clipped to those, and
  /// rounded to Q3.13. That is its key: 16 bits that hold 0 to 8192.
  static FeatureType q3_13(double min, double max) {
    const double size = std::max({std::abs(min), std::abs(max), 1e-200});
    if (!(min < max && size <= std::numeric_limits<float>::max())) {
      detail::fail("type q3.13 needs a min below its max, both finite as f32, not ", min, " and ",
                   max);
    }
    // Otherwise a key's value could round to another key.
    if (max - min < size * 0x1p-32) {
      detail::fail("type q3.13 cannot make 8192 steps from ", min, " to ", max, "; widen them");
    }
    FeatureType type("u16");
    type.kind_ = 'q';
    type.min_ = min;
    type.max_ = max;
    return type;
  }

  /// This type with a missing value, which a float has already. An integer becomes one bit wider,
  /// and every value that the narrower type lacks stands for a missing one.
  FeatureType or_missing() const {
    if (is_q3_13()) detail::fail("a q3.13 cannot be missing");
    if (may_be_missing()) return *this;
    FeatureType type = *this;
    type.has_spare_bit_ = true;
    ++type.width_;
    return type;
  }

  /// As a schema file has it, which is the same with and without a missing value.
  std::string name() const { return is_q3_13() ? "q3.13" : detail::concat(kind_, number_width()); }
  /// The bits of a key.
  unsigned width() const { return width_; }
  /// For a float: the low bits of a key, within which the value is linear in the key.
  unsigned mantissa_bits() const { return width_ == 64 ? 52 : 23; }
  bool is_float() const { return kind_ == 'f'; }
  bool is_integer() const { return kind_ == 'u' || is_signed(); }
  bool is_signed() const { return kind_ == 'i'; }
  bool is_q3_13() const { return kind_ == 'q'; }
  bool may_be_missing() const { return is_float() || has_spare_bit_; }

  /// The key of `value`, or nothing if the type lacks it. NaN is the missing value. An f32 rounds.
  /// An integer type takes only its own whole numbers. A q3.13 takes all but NaN.
  std::optional<std::uint64_t> key(double value) const {
    if (is_q3_13()) {
      if (std::isnan(value)) return std::nullopt;
      return Q3_13((std::clamp(value, min_, max_) - min_) / (max_ - min_)).raw();
    }
    if (width_ == 64) return float_key(std::bit_cast<std::uint64_t>(value));
    if (is_float()) {
      const auto single = static_cast<float>(value);
      if (std::isinf(single) && !std::isinf(value)) return std::nullopt;
      return float_key(std::bit_cast<std::uint32_t>(single));
    }
    if (!(value >= static_cast<double>(least()) && value <= static_cast<double>(greatest()))) {
      return has_spare_bit_ && std::isnan(value) ? std::optional(last_key()) : std::nullopt;
    }
    const auto whole = static_cast<std::int64_t>(value);
    if (static_cast<double>(whole) != value) return std::nullopt;
    return static_cast<std::uint64_t>(whole + bias());
  }

  /// A q3.13 key stands for a value in the feature's own units, and any from 8192 on for `max`.
  double value(std::uint64_t key) const {
    if (is_q3_13()) {
      // Fused, so that it rounds alike in every build.
      return key < steps ? std::fma(static_cast<double>(key) / steps, max_ - min_, min_) : max_;
    }
    if (is_float()) {
      const auto bits = key >= top_bit() ? key ^ top_bit() : ~key;
      return width_ == 64 ? std::bit_cast<double>(bits)
                          : std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    }
    const auto whole = static_cast<std::int64_t>(key) - bias();
    return whole < least() || whole > greatest() ? std::numeric_limits<double>::quiet_NaN()
                                                 : static_cast<double>(whole);
  }

  /// The greatest key, which is of a missing value if the type has one.
  std::uint64_t last_key() const { return detail::keys_end(width_) - 1; }

  /// The values of the first and the last key that is not missing.
  double lowest() const {
    return is_float() ? -HUGE_VAL : is_q3_13() ? min_ : static_cast<double>(least());
  }
  double highest() const {
    return is_float() ? HUGE_VAL : is_q3_13() ? max_ : static_cast<double>(greatest());
  }

  bool operator==(const FeatureType&) const = default;

 private:
  static constexpr std::uint32_t steps = Q3_13(1).raw();

  std::uint64_t top_bit() const { return detail::low_bits(width_) / 2 + 1; }

  /// The one NaN of an f64 whose key would be all ones shares its neighbour's. See `keys_end`.
  std::uint64_t float_key(std::uint64_t bits) const {
    const auto flipped = bits >= top_bit() ? detail::low_bits(width_) : top_bit();
    return std::min(bits ^ flipped, last_key());
  }

  unsigned number_width() const { return width_ - (has_spare_bit_ ? 1 : 0); }
  std::int64_t bias() const { return is_signed() ? static_cast<std::int64_t>(top_bit()) : 0; }
  std::int64_t least() const {
    return is_signed() ? -(std::int64_t{1} << (number_width() - 1)) : 0;
  }
  std::int64_t greatest() const {
    return least() + static_cast<std::int64_t>(detail::low_bits(number_width()));
  }

  char kind_ = 'u';
  bool has_spare_bit_ = false;
  unsigned width_ = 0;
  double min_ = 0;
  double max_ = 0;
};

}  // namespace innet
