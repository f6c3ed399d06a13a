#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

/// How the mappings that add scores bound their rounding errors.
namespace innet::detail {

/// The least and the greatest of some numbers.
template <class Number>
struct Spread {
  Number low = std::numeric_limits<Number>::infinity();
  Number high = -std::numeric_limits<Number>::infinity();

  void include(Number x) {
    low = std::min(low, x);
    high = std::max(high, x);
  }
  void operator+=(const Spread& other) {
    low += other.low;
    high += other.high;
  }
  Number size() const { return high - low; }
  Number middle() const { return (low + high) / 2; }
  Number magnitude() const { return std::max(-low, high); }
};

/// Rounding could turn an exact tie either way. So each class starts where its least error is above
/// the greatest of any that loses a tie to it, which costs no step.
///
/// All is in units: `errors` are rounded less true. Adds each class's whole bias to its start, and
/// returns the spread of all the errors.
template <class Number>
Number stagger(const std::vector<std::uint32_t>& order, const std::vector<Number>& biases,
               const std::vector<Spread<Number>>& errors, Number slack,
               std::vector<Number>& starts) {
  Spread<Number> all;
  for (auto k = order.rbegin(); k != order.rend(); ++k) {
    const Number bias = biases[*k];
    const Number whole = std::round(bias);
    const Number low = errors[*k].low + (whole - bias);
    const Number lead = k == order.rbegin() ? 0 : std::ceil(all.high + slack - low);
    starts[*k] += whole + lead;
    all.include(lead + low);
    all.include(lead + errors[*k].high + (whole - bias));
  }
  return all.size() + slack;
}

}  // namespace innet::detail
