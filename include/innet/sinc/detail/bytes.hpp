#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

namespace innet::sinc {

/// Views of bytes to write, and of bytes to read.
using Bytes = std::span<std::uint8_t>;
using ConstBytes = std::span<const std::uint8_t>;

namespace detail {

template <std::integral T>
constexpr T network_order(T value) {
  if constexpr (std::endian::native == std::endian::big) {
    return value;
  } else if constexpr (sizeof(T) == 2) {
    return static_cast<T>(__builtin_bswap16(static_cast<std::uint16_t>(value)));
  } else if constexpr (sizeof(T) == 4) {
    return static_cast<T>(__builtin_bswap32(static_cast<std::uint32_t>(value)));
  } else {
    return static_cast<T>(__builtin_bswap64(static_cast<std::uint64_t>(value)));
  }
}

/// The big-endian number of 2, 4 or 8 bytes at `at`.
template <std::integral T>
constexpr T get(const std::uint8_t* at) {
  if (std::is_constant_evaluated()) {
    std::uint64_t value = 0;
    for (std::size_t i = 0; i < sizeof(T); ++i) value = value << 8U | at[i];
    return static_cast<T>(value);
  }
  T value{};
  std::memcpy(&value, at, sizeof value);
  return network_order(value);
}

/// Writes the low bits of `value` as a big-endian T.
template <std::integral T>
constexpr void put(std::uint8_t* at, std::integral auto value) {
  if (std::is_constant_evaluated()) {
    for (std::size_t i = 0; i < sizeof(T); ++i) {
      at[sizeof(T) - 1 - i] = static_cast<std::uint8_t>(static_cast<std::uint64_t>(value) >> 8 * i);
    }
    return;
  }
  const T wire = network_order(static_cast<T>(value));
  std::memcpy(at, &wire, sizeof wire);
}

/// A sum in 16-bit ones' complement. It is 0 only if `sum` is.
constexpr std::uint16_t fold(std::uint64_t sum) {
  while (sum > 0xffff) sum = (sum & 0xffffU) + (sum >> 16U);
  return static_cast<std::uint16_t>(sum);
}

/// The Internet checksum's sum (RFC 1071) of `bytes` and `sum`.
constexpr std::uint16_t ones_sum(ConstBytes bytes, std::uint64_t sum = 0) {
  std::size_t i = 0;
  for (; i + 4 <= bytes.size(); i += 4) sum += get<std::uint32_t>(bytes.data() + i);
  for (; i < bytes.size(); ++i) sum += std::uint64_t{bytes[i]} << (i % 2 == 0 ? 8U : 0U);
  return fold(sum);
}

}  // namespace detail
}  // namespace innet::sinc
