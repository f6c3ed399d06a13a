#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include <boost/multiprecision/cpp_int.hpp>

namespace innet::detail {

using BigInt = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                             boost::multiprecision::et_off>;

/// An exact rational whose denominator is a power of two, as every finite double's is.
/// Unlike a general rational it never needs a greatest common divisor.
class Dyadic {
 public:
  Dyadic() = default;
  Dyadic(BigInt numerator, int exponent) : numerator_(std::move(numerator)), exponent_(exponent) {}
  explicit Dyadic(std::uint64_t whole) : numerator_(whole) {}
  explicit Dyadic(double finite) {
    numerator_ = static_cast<std::int64_t>(std::ldexp(std::frexp(finite, &exponent_), 53));
    exponent_ -= 53;
  }

  explicit Dyadic(long double finite) {
    for (long double rest = std::frexp(finite, &exponent_); rest != 0; exponent_ -= 32) {
      rest = std::ldexp(rest, 32);
      const auto piece = static_cast<std::int64_t>(rest);
      numerator_ = numerator_ * power_of_two(32) + piece;
      rest -= static_cast<long double>(piece);
    }
  }

  friend Dyadic operator+(const Dyadic& a, const Dyadic& b) {
    const int exponent = std::min(a.exponent_, b.exponent_);
    return {a.in_units(exponent) + b.in_units(exponent), exponent};
  }
  friend Dyadic operator-(const Dyadic& a, const Dyadic& b) {
    return a + Dyadic(-b.numerator_, b.exponent_);
  }
  friend Dyadic operator*(const Dyadic& a, const Dyadic& b) {
    return {a.numerator_ * b.numerator_, a.exponent_ + b.exponent_};
  }
  friend bool operator<(const Dyadic& a, const Dyadic& b) { return (a - b).numerator_ < 0; }

  /// A double that is at least `*this / divisor`, and within a few last places of it.
  /// This is not negative, and the divisor is positive.
  double over_at_most(double divisor) const {
    if (numerator_ == 0) return 0;
    const auto excess = std::max(0, static_cast<int>(msb(numerator_)) - 62);
    const auto leading = static_cast<std::uint64_t>(numerator_ / power_of_two(excess));
    double bound = std::ldexp(static_cast<double>(leading), exponent_ + excess) / divisor;
    while (std::isfinite(bound) && Dyadic(bound) * Dyadic(divisor) < *this) {
      bound = std::nextafter(bound, std::numeric_limits<double>::infinity());
    }
    return bound;
  }

 private:
  static BigInt power_of_two(int exponent) {
    BigInt power;
    bit_set(power, static_cast<unsigned>(exponent));
    return power;
  }

  BigInt in_units(int exponent) const {
    return exponent == exponent_ ? numerator_ : numerator_ * power_of_two(exponent_ - exponent);
  }

  BigInt numerator_;
  int exponent_ = 0;
};

/// The least and the greatest that a number can be.
struct Bounds {
  Dyadic low;
  Dyadic high;

  static Bounds point(const Dyadic& x) { return {x, x}; }
  static Bounds between(const Dyadic& a, const Dyadic& b) {
    return b < a ? Bounds{b, a} : Bounds{a, b};
  }

  void include(const Dyadic& x) {
    if (x < low) low = x;
    if (high < x) high = x;
  }

  friend Bounds operator+(const Bounds& a, const Bounds& b) {
    return {a.low + b.low, a.high + b.high};
  }
  friend Bounds operator-(const Bounds& a, const Bounds& b) {
    return {a.low - b.high, a.high - b.low};
  }
  friend Bounds operator*(const Dyadic& a, const Bounds& b) {
    return between(a * b.low, a * b.high);
  }
  friend Bounds operator*(const Bounds& a, const Bounds& b) {
    Bounds product = a.low * b;
    product.include(a.high * b.low);
    product.include(a.high * b.high);
    return product;
  }
};

}  // namespace innet::detail
