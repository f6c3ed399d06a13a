#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

namespace innet::detail {

/// The largest value of `width` bits, for a width of 0 to 64.
constexpr std::uint64_t low_bits(unsigned width) {
  return width >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << width) - 1;
}

/// One past the last key of a feature of `width` bits. It has to fit a word, so that sets of keys
/// can be half-open intervals: at 64 bits, all ones is not a key.
constexpr std::uint64_t keys_end(unsigned width) {
  return width >= 64 ? ~std::uint64_t{0} : std::uint64_t{1} << width;
}

/// The bits that a field needs to hold `largest`: at least one.
constexpr unsigned width_for(std::uint64_t largest) {
  return std::max(1U, static_cast<unsigned>(std::bit_width(largest)));
}

constexpr std::size_t round_up(std::size_t size, std::size_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

/// A size or position as an index. The stated limits keep every one below 2^32.
constexpr std::uint32_t to_index(std::size_t position) {
  return static_cast<std::uint32_t>(position);
}

template <class Number = std::uint64_t>
constexpr Number big_endian(std::span<const std::uint8_t> bytes) {
  Number value = 0;
  for (const auto byte : bytes) value = value << 8U | byte;
  return value;
}

}  // namespace innet::detail
