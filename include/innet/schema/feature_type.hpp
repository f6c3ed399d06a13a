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
  /// From a name: "u1" to "u32", "i2" to "i32", or "f32".
  explicit FeatureType(std::string_view name = "f32") {
    const auto text = detail::fold_name(name);
    if (text == "q3.13") detail::fail("type q3.13 needs a min and a max");
    if (!text.empty()) {
      kind_ = text[0];
      width_ = detail::parse_number<unsigned>(text.substr(1)).value_or(0);
    }
    const unsigned narrowest = is_float() ? 32 : is_signed() ? 2 : 1;
    if ((kind_ != 'u' && !is_signed() && !is_float()) || width_ < narrowest || width_ > 32) {
      detail::fail("type ", detail::quote(name),
                   " is not supported; use u1-u32, i2-i32 or f32, or q3.13");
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

  std::string name() const { return is_q3_13() ? "q3.13" : detail::concat(kind_, width_); }
  unsigned width() const { return width_; }
  bool is_float() const { return kind_ == 'f'; }
  bool is_signed() const { return kind_ == 'i'; }
  bool is_q3_13() const { return kind_ == 'q'; }
  bool may_be_missing() const { return is_float(); }

  /// The key of `value`, or nothing if the type lacks it. An f32 rounds, and NaN is its missing
  /// value. An integer type takes only its own whole numbers. A q3.13 takes all but NaN.
  std::optional<std::uint32_t> key(double value) const {
    if (is_q3_13()) {
      if (std::isnan(value)) return std::nullopt;
      return Q3_13((std::clamp(value, min_, max_) - min_) / (max_ - min_)).raw();
    }
    if (is_float()) {
      const auto single = static_cast<float>(value);
      if (std::isinf(single) && !std::isinf(value)) return std::nullopt;
      const auto bits = std::bit_cast<std::uint32_t>(single);
      return bits >= sign_bit ? ~bits : bits | sign_bit;
    }
    if (!(value >= this->value(0) && value <= this->value(last_key()))) return std::nullopt;
    const auto whole = static_cast<std::int64_t>(value);
    if (static_cast<double>(whole) != value) return std::nullopt;
    return static_cast<std::uint32_t>(whole + bias());
  }

  /// A q3.13 key stands for a value in the feature's own units, and any from 8192 on for `max`.
  double value(std::uint32_t key) const {
    if (is_q3_13()) {
      // Fused, so that it rounds alike in every build.
      return key < steps ? std::fma(key / double{steps}, max_ - min_, min_) : max_;
    }
    if (is_float()) return std::bit_cast<float>(key >= sign_bit ? key ^ sign_bit : ~key);
    return static_cast<double>(key - bias());
  }

  /// The greatest that the width holds.
  std::uint32_t last_key() const { return static_cast<std::uint32_t>(detail::low_bits(width_)); }

  bool operator==(const FeatureType&) const = default;

 private:
  static constexpr std::uint32_t sign_bit = 0x8000'0000;
  static constexpr std::uint32_t steps = Q3_13(1).raw();

  std::int64_t bias() const { return is_signed() ? std::int64_t{1} << (width_ - 1) : 0; }

  char kind_ = 'u';
  unsigned width_ = 0;
  double min_ = 0;
  double max_ = 0;
};

}  // namespace innet
