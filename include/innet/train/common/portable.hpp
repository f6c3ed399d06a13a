#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>

/// The standard leaves its distributions, and the last bit of log and exp, to each library.
/// These use only operations that IEEE 754 defines exactly.
namespace innet::detail::training {

/// Steele, Lea and Flood's SplitMix64.
class Random {
 public:
  /// Each tree or restart has a `stream`, so that it is the same whichever thread runs it.
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0) : state_(mix(mix(seed) + stream)) {}

  std::uint64_t next() { return mix(state_ += 0x9e37'79b9'7f4a'7c15); }

  /// In [0, end). `end` is above 0.
  std::size_t below(std::size_t end) { return next() % end; }

  /// In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11U) * 0x1p-53; }

 private:
  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30U)) * 0xbf58'476d'1ce4'e5b9;
    x = (x ^ (x >> 27U)) * 0x94d0'49bb'1331'11eb;
    return x ^ (x >> 31U);
  }

  std::uint64_t state_;
};

/// The natural logarithm of a finite `x` above 0, by the series for artanh.
inline double portable_log(double x) {
  int exponent = 0;
  double fraction = std::frexp(x, &exponent);
  if (fraction < std::numbers::sqrt2 / 2) {
    fraction *= 2;
    --exponent;
  }
  const double z = (fraction - 1) / (fraction + 1);
  double sum = 0;
  for (int odd = 21; odd > 0; odd -= 2) sum = sum * (z * z) + 1.0 / odd;
  return 2 * z * sum + exponent * std::numbers::ln2;
}

/// e to the power of `x`, to about 13 digits. `x` is clipped to ±700.
inline double portable_exp(double x) {
  x = std::clamp(x, -700.0, 700.0);
  const double exponent = std::floor(x * std::numbers::log2e + 0.5);
  const double rest = x - exponent * std::numbers::ln2;
  double sum = 1;
  for (int term = 11; term > 0; --term) sum = 1 + sum * (rest / term);
  return std::ldexp(sum, static_cast<int>(exponent));
}

}  // namespace innet::detail::training
