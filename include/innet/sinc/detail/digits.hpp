#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace innet::sinc::detail {

/// Exact sums of floats, by a switch that adds only integers.
///
/// A finite float is a whole multiple of the least subnormal. That integer is cut into digits at
/// fixed places, each narrow enough that its sum over the sources cannot overflow. A float has few
/// digits that are not 0, and its mask says which, so only the places in the OR of the sources'
/// masks need adding. No floating-point arithmetic is used, so a host's rounding mode is no matter.
template <class Float>
class Digits {
 public:
  using Mask = std::conditional_t<sizeof(Float) == 4, std::uint32_t, std::uint64_t>;
  using Digit = std::make_signed_t<Mask>;

  explicit Digits(std::uint16_t sources)
      : width_(std::numeric_limits<Digit>::digits - static_cast<int>(std::bit_width(sources))) {}

  Mask mask_of(Float value) const {
    const auto bits = std::bit_cast<Mask>(value);
    if ((bits & ~sign_bit) > infinity) return has_nan;
    if ((bits & ~sign_bit) == infinity) return bits == infinity ? has_infinity : has_minus_infinity;
    const Parts parts = split(bits);
    Mask mask = bits == sign_bit ? 0 : not_all_minus_zero;
    for (int place = parts.shift / width_; place * width_ < parts.shift + precision; ++place) {
      if (magnitude_at(parts, place) != 0) mask |= Mask{1} << place;
    }
    return mask;
  }

  /// How many digits each source gives, where `mask` is the OR of theirs.
  static std::size_t count(Mask mask) {
    return static_cast<std::size_t>(std::popcount(places(mask)));
  }

  /// Writes that many digits of `value`, each with its sign.
  void write(Float value, Mask mask, Digit* out) const {
    const auto bits = std::bit_cast<Mask>(value);
    const Parts parts = split(bits);
    for (Mask rest = places(mask); rest != 0; rest &= rest - 1) {
      const auto digit = static_cast<Digit>(magnitude_at(parts, std::countr_zero(rest)));
      *out++ = (bits & sign_bit) != 0 ? -digit : digit;
    }
  }

  /// The float nearest to what the sums of those digits stand for, with ties to even.
  Float read(Mask mask, const Digit* sums) const {
    if ((mask & has_nan) == has_nan) return Limits::quiet_NaN();
    if ((mask & has_infinity) != 0) return Limits::infinity();
    if ((mask & has_minus_infinity) != 0) return -Limits::infinity();
    if (places(mask) == 0) return std::bit_cast<Float>(mask == 0 ? sign_bit : Mask{0});

    Number number;
    number.low = std::countr_zero(places(mask));
    number.top = static_cast<int>(std::bit_width(places(mask)));
    for (int place = number.low; place <= number.top; ++place) {
      number[place] = (places(mask) >> place & 1U) != 0 ? *sums++ : 0;
    }
    carry(number);
    const bool negative = number[number.top] < 0;
    if (negative) {
      for (int place = number.low; place <= number.top; ++place) number[place] = -number[place];
      carry(number);
    }
    return std::bit_cast<Float>(rounded(number) | (negative ? sign_bit : 0));
  }

 private:
  using Limits = std::numeric_limits<Float>;
  static constexpr int precision = Limits::digits;
  static constexpr Mask sign_bit = ~(~Mask{0} >> 1U);
  static constexpr Mask hidden_bit = Mask{1} << (precision - 1);
  static constexpr Mask infinity = sign_bit - hidden_bit;

  // A mask's top three bits. Under them is room for the 19 places of a float, or 45 of a double.
  static constexpr Mask has_infinity = sign_bit;
  static constexpr Mask has_minus_infinity = sign_bit >> 1U;
  static constexpr Mask has_nan = has_infinity | has_minus_infinity;
  static constexpr Mask not_all_minus_zero = sign_bit >> 2U;

  /// A finite magnitude is `significand << shift` times the least subnormal.
  struct Parts {
    std::uint64_t significand;
    int shift;
  };

  /// Only the digits from `low` to `top` are set.
  struct Number {
    std::array<std::int64_t, std::numeric_limits<Mask>::digits> digits;
    int low;
    int top;

    std::int64_t& operator[](int place) { return digits[static_cast<std::size_t>(place)]; }
  };

  /// An infinity or a NaN decides a sum by itself.
  static Mask places(Mask mask) {
    return (mask & has_nan) != 0 ? 0 : mask & (not_all_minus_zero - 1);
  }

  static Parts split(Mask bits) {
    const auto exponent = static_cast<int>((bits & ~sign_bit) / hidden_bit);
    const Mask fraction = bits % hidden_bit;
    return exponent == 0 ? Parts{fraction, 0} : Parts{fraction | hidden_bit, exponent - 1};
  }

  /// To the left, or to the right if `by` is negative.
  static std::uint64_t shifted(std::uint64_t value, int by) {
    if (by <= -64 || by >= 64) return 0;
    return by >= 0 ? value << by : value >> -by;
  }

  std::uint64_t magnitude_at(const Parts& parts, int place) const {
    return shifted(parts.significand, parts.shift - place * width_) & (shifted(1, width_) - 1);
  }

  /// Brings each digit within its width and not below 0, but for the top one, which has the sign.
  void carry(Number& number) const {
    for (int place = number.low; place < number.top; ++place) {
      number[place + 1] += number[place] >> width_;
      number[place] &= (std::int64_t{1} << width_) - 1;
    }
  }

  /// The bits of the float nearest to a number that is carried and not negative.
  Mask rounded(Number& number) const {
    const auto at = [&](int place) { return static_cast<std::uint64_t>(number[place]); };
    int top = number.top;
    while (top > number.low && at(top) == 0) --top;
    if (at(top) == 0) return 0;
    const int length = top * width_ + static_cast<int>(std::bit_width(at(top)));
    const int shift = std::max(length - precision, 0);

    std::uint64_t kept = 0;  // The significand, and one more bit.
    bool inexact = false;    // Whether any bit below those is set.
    for (int place = number.low; place <= top; ++place) {
      const int by = place * width_ - (shift - 1);
      kept |= shifted(at(place), by);
      inexact = inexact || shifted(shifted(at(place), by), -by) != at(place);
    }
    const bool up = (kept & 1U) != 0 && (inexact || (kept & 2U) != 0);
    // The hidden bit, and a carry out of the significand, add to the exponent.
    const std::uint64_t bits = static_cast<std::uint64_t>(shift) * hidden_bit + kept / 2;
    return static_cast<Mask>(std::min<std::uint64_t>(up ? bits + 1 : bits, infinity));
  }

  int width_;  ///< Of a digit, in bits.
};

}  // namespace innet::sinc::detail
