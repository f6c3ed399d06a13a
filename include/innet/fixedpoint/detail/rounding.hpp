#pragma once

#include <cstdint>
#include <type_traits>

#include <innet/core/device.hpp>

/// Rounding to nearest with ties to even: at compile time, in a kernel, and in any rounding mode.
namespace innet::detail {

template <class Number>
concept Arithmetic = std::is_arithmetic_v<Number>;

/// `x` is below 2^52 in magnitude.
template <class Real>
INNET_DETAIL_HOST_DEVICE constexpr std::int64_t round_to_even(Real x) {
  const Real size = x < 0 ? -x : x;
  auto whole = static_cast<std::int64_t>(size);
  const Real rest = size - static_cast<Real>(whole);
  whole += whole % 2 == 1 ? rest >= 0.5 : rest > 0.5;
  return x < 0 ? -whole : whole;
}

/// Neither is above 2^62 in magnitude, and `b` is not 0.
INNET_DETAIL_HOST_DEVICE constexpr std::int64_t nearest_quotient(std::int64_t a, std::int64_t b) {
  const auto top = a < 0 ? -a : a;
  const auto bottom = b < 0 ? -b : b;
  auto whole = top / bottom;
  whole += 2 * (top % bottom) + whole % 2 > bottom;
  return (a < 0) != (b < 0) ? -whole : whole;
}

}  // namespace innet::detail
