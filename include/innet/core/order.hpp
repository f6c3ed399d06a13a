#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

namespace innet::detail {

/// The numbers from 0 to before `count`.
template <class Number = std::uint32_t>
std::vector<Number> identity_order(std::size_t count) {
  std::vector<Number> order(count);
  std::iota(order.begin(), order.end(), Number{0});
  return order;
}

}  // namespace innet::detail
