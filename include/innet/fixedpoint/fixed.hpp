#pragma once

#include <cassert>
#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <limits>
#include <type_traits>

#include <innet/core/device.hpp>

#define INNET_DETAIL_FIXED INNET_DETAIL_HOST_DEVICE constexpr

namespace innet {

// These round to nearest with ties to even: at compile time, in a kernel, and in any rounding mode.
namespace detail {

template <class Number>
concept Arithmetic = std::is_arithmetic_v<Number>;

/// `x` is below 2^52 in magnitude.
template <class Real>
INNET_DETAIL_FIXED std::int64_t round_to_even(Real x) {
  const Real size = x < 0 ? -x : x;
  auto whole = static_cast<std::int64_t>(size);
  const Real rest = size - static_cast<Real>(whole);
  whole += whole % 2 == 1 ? rest >= 0.5 : rest > 0.5;
  return x < 0 ? -whole : whole;
}

/// Neither is above 2^62 in magnitude, and `b` is not 0.
INNET_DETAIL_FIXED std::int64_t nearest_quotient(std::int64_t a, std::int64_t b) {
  const auto top = a < 0 ? -a : a;
  const auto bottom = b < 0 ? -b : b;
  auto whole = top / bottom;
  whole += 2 * (top % bottom) + whole % 2 > bottom;
  return (a < 0) != (b < 0) ? -whole : whole;
}

}  // namespace detail

/// A two's complement number with `I` integer bits, the sign among them, and `F` fraction bits.
///
/// Every result is the exact one, rounded to nearest with ties to even. The constructors and
/// operators require that it fits: they assert so, and saturate if assertions are off. Where it may
/// not, use the named functions. No divisor may be 0, and no argument NaN.
template <int I, int F>
class Fixed {
  static_assert(I >= 1 && F >= 0 && I + F >= 2 && I + F <= 32, "2 to 32 bits, with one for sign");

 public:
  using Raw = std::conditional_t<I + F <= 8, std::int8_t,
                                 std::conditional_t<I + F <= 16, std::int16_t, std::int32_t>>;

  /// Like an int, it is 0 only if written `Fixed{}`, and so may lie in a kernel's shared memory.
  Fixed() = default;

  template <detail::Arithmetic Number>
  INNET_DETAIL_FIXED explicit Fixed(Number x) : Fixed(checked(steps_in(x))) {}

  template <int OtherI, int OtherF>
  INNET_DETAIL_FIXED explicit Fixed(Fixed<OtherI, OtherF> x) : Fixed(static_cast<double>(x)) {}

  /// The nearest value to `x`, which may be out of range or infinite.
  template <detail::Arithmetic Number>
  static INNET_DETAIL_FIXED Fixed saturate(Number x) {
    return clamped(steps_in(x));
  }

  /// The value is `raw() / 2^F`.
  static INNET_DETAIL_FIXED Fixed from_raw(Raw raw) { return checked(raw); }
  INNET_DETAIL_FIXED Raw raw() const { return raw_; }

  /// A double is always exact, and a float up to 25 bits.
  template <std::floating_point Real>
  INNET_DETAIL_FIXED explicit operator Real() const {
    return static_cast<Real>(raw_) / static_cast<Real>(one);
  }

  friend INNET_DETAIL_FIXED Fixed saturating_add(Fixed a, Fixed b) { return clamped(sum(a, b)); }
  friend INNET_DETAIL_FIXED Fixed saturating_sub(Fixed a, Fixed b) { return clamped(gap(a, b)); }
  friend INNET_DETAIL_FIXED Fixed saturating_mul(Fixed a, Fixed b) { return clamped(times(a, b)); }
  friend INNET_DETAIL_FIXED Fixed saturating_div(Fixed a, Fixed b) { return clamped(over(a, b)); }

  friend INNET_DETAIL_FIXED Fixed wrapping_add(Fixed a, Fixed b) { return wrapped(sum(a, b)); }
  friend INNET_DETAIL_FIXED Fixed wrapping_sub(Fixed a, Fixed b) { return wrapped(gap(a, b)); }
  friend INNET_DETAIL_FIXED Fixed wrapping_mul(Fixed a, Fixed b) { return wrapped(times(a, b)); }
  friend INNET_DETAIL_FIXED Fixed wrapping_div(Fixed a, Fixed b) { return wrapped(over(a, b)); }

  friend INNET_DETAIL_FIXED Fixed operator+(Fixed a, Fixed b) { return checked(sum(a, b)); }
  friend INNET_DETAIL_FIXED Fixed operator-(Fixed a, Fixed b) { return checked(gap(a, b)); }
  friend INNET_DETAIL_FIXED Fixed operator*(Fixed a, Fixed b) { return checked(times(a, b)); }
  friend INNET_DETAIL_FIXED Fixed operator/(Fixed a, Fixed b) { return checked(over(a, b)); }
  friend INNET_DETAIL_FIXED Fixed operator-(Fixed a) { return Fixed{} - a; }
  friend INNET_DETAIL_FIXED Fixed abs(Fixed a) { return a.raw_ < 0 ? -a : a; }

  INNET_DETAIL_FIXED Fixed& operator+=(Fixed b) { return *this = *this + b; }
  INNET_DETAIL_FIXED Fixed& operator-=(Fixed b) { return *this = *this - b; }
  INNET_DETAIL_FIXED Fixed& operator*=(Fixed b) { return *this = *this * b; }
  INNET_DETAIL_FIXED Fixed& operator/=(Fixed b) { return *this = *this / b; }

  // Not <=>, since a kernel cannot call the members of std::strong_ordering.
  friend INNET_DETAIL_FIXED bool operator==(Fixed a, Fixed b) { return a.raw_ == b.raw_; }
  friend INNET_DETAIL_FIXED bool operator<(Fixed a, Fixed b) { return a.raw_ < b.raw_; }
  friend INNET_DETAIL_FIXED bool operator>(Fixed a, Fixed b) { return b < a; }
  friend INNET_DETAIL_FIXED bool operator<=(Fixed a, Fixed b) { return !(b < a); }
  friend INNET_DETAIL_FIXED bool operator>=(Fixed a, Fixed b) { return !(a < b); }

  /// As a double, in the stream's format.
  template <class Char, class Traits>
  friend std::basic_ostream<Char, Traits>& operator<<(std::basic_ostream<Char, Traits>& out,
                                                      Fixed x) {
    return out << static_cast<double>(x);
  }

 private:
  /// A result in steps of 2^-F, before it is made to fit.
  using Steps = std::int64_t;
  static constexpr Steps one = Steps{1} << F;
  static constexpr Steps end = Steps{1} << (I + F - 1);  ///< The values are from -end to end - 1.

  template <class Number>
  static INNET_DETAIL_FIXED Steps steps_in(Number x) {
    // An integer that a double would round is far out of range.
    using Real = std::common_type_t<Number, double>;
    constexpr auto far = static_cast<Real>(Steps{1} << I);
    const auto real = static_cast<Real>(x);
    if (real > -far && real < far) return detail::round_to_even(real * static_cast<Real>(one));
    assert(real < 0 || real > 0);  // Not NaN.
    return real < 0 ? -2 * end : 2 * end;
  }

  static INNET_DETAIL_FIXED Steps sum(Fixed a, Fixed b) { return Steps{a.raw_} + b.raw_; }
  static INNET_DETAIL_FIXED Steps gap(Fixed a, Fixed b) { return Steps{a.raw_} - b.raw_; }
  static INNET_DETAIL_FIXED Steps times(Fixed a, Fixed b) {
    return detail::nearest_quotient(Steps{a.raw_} * b.raw_, one);
  }
  static INNET_DETAIL_FIXED Steps over(Fixed a, Fixed b) {
    assert(b.raw_ != 0);
    return detail::nearest_quotient(a.raw_ * one, b.raw_);
  }

  static INNET_DETAIL_FIXED Fixed clamped(Steps steps) {
    Fixed x{};
    x.raw_ = static_cast<Raw>(steps < -end ? -end : steps < end ? steps : end - 1);
    return x;
  }
  static INNET_DETAIL_FIXED Fixed wrapped(Steps steps) {
    return clamped(((steps + end) & (2 * end - 1)) - end);
  }
  static INNET_DETAIL_FIXED Fixed checked(Steps steps) {
    assert(steps >= -end && steps < end);
    return clamped(steps);
  }

  Raw raw_;
};

/// ML-NIC's 16 bits: from -4 to just under 4, in steps of 1/8192.
using Q3_13 = Fixed<3, 13>;

}  // namespace innet

/// As for an integer, `min()` is the lowest value. `epsilon()` is one step.
/// The base supplies the members that are false or 0.
template <int I, int F>
class std::numeric_limits<innet::Fixed<I, F>> : public std::numeric_limits<void*> {
  using Fixed = innet::Fixed<I, F>;

  static constexpr int decimal_places(int bits) { return (bits * 30'103 + 99'999) / 100'000; }

 public:
  static constexpr bool is_specialized = true;
  static constexpr bool is_signed = true;
  static constexpr bool is_exact = true;
  static constexpr bool is_bounded = true;
  static constexpr std::float_round_style round_style = std::round_to_nearest;
  static constexpr int radix = 2;
  static constexpr int digits = I + F - 1;
  static constexpr int digits10 = digits * 30'103 / 100'000;
  static constexpr int max_digits10 = decimal_places(I - 1) + decimal_places(F);

  static INNET_DETAIL_FIXED Fixed lowest() { return Fixed::saturate(-1e10); }
  static INNET_DETAIL_FIXED Fixed min() { return lowest(); }
  static INNET_DETAIL_FIXED Fixed max() { return Fixed::saturate(1e10); }
  static INNET_DETAIL_FIXED Fixed epsilon() { return Fixed::from_raw(1); }
  static INNET_DETAIL_FIXED Fixed round_error() { return F == 0 ? epsilon() : Fixed(0.5); }
  static INNET_DETAIL_FIXED Fixed infinity() { return {}; }
  static INNET_DETAIL_FIXED Fixed quiet_NaN() { return {}; }      // NOLINT(*-identifier-naming)
  static INNET_DETAIL_FIXED Fixed signaling_NaN() { return {}; }  // NOLINT(*-identifier-naming)
  static INNET_DETAIL_FIXED Fixed denorm_min() { return {}; }
};

#undef INNET_DETAIL_FIXED
