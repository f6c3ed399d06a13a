#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <innet/core/bits.hpp>
#include <innet/core/error.hpp>

namespace innet {

/// A feature's finite domain. Every value has an unsigned key, and keys sort as values do:
/// a signed integer is biased, and a float has its IEEE bits reordered, with NaNs at both ends.
class FeatureType {
 public:
  /// From a name: "u1" to "u32", "i2" to "i32", or "f32".
  explicit FeatureType(std::string_view name = "f32") {
    const auto text = detail::fold_name(name);
    if (!text.empty()) {
      kind_ = text[0];
      width_ = detail::parse_number<unsigned>(text.substr(1)).value_or(0);
    }
    const unsigned narrowest = is_float() ? 32 : is_signed() ? 2 : 1;
    if ((kind_ != 'u' && !is_signed() && !is_float()) || width_ < narrowest || width_ > 32) {
      detail::fail("type ", detail::quote(name), " is not supported; use u1-u32, i2-i32 or f32");
    }
  }

  std::string name() const { return detail::concat(kind_, width_); }
  unsigned width() const { return width_; }
  bool is_float() const { return kind_ == 'f'; }
  bool is_signed() const { return kind_ == 'i'; }

  /// The key of `value`, or nothing if the type lacks it. An f32 rounds, and NaN is its missing
  /// value. An integer type takes only its own whole numbers.
  std::optional<std::uint32_t> key(double value) const {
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

  double value(std::uint32_t key) const {
    if (is_float()) return std::bit_cast<float>(key >= sign_bit ? key ^ sign_bit : ~key);
    return static_cast<double>(key - bias());
  }

  std::uint32_t last_key() const { return static_cast<std::uint32_t>(detail::low_bits(width_)); }

  bool operator==(const FeatureType&) const = default;

 private:
  static constexpr std::uint32_t sign_bit = 0x8000'0000;

  std::int64_t bias() const { return is_signed() ? std::int64_t{1} << (width_ - 1) : 0; }

  char kind_ = 'u';
  unsigned width_ = 0;
};

}  // namespace innet
