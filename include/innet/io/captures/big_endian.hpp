#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

/// Numbers of up to 8 bytes.
namespace innet::detail {

inline void append_big_endian(std::vector<std::uint8_t>& out, std::uint64_t value,
                              std::size_t bytes) {
  while (bytes-- > 0) out.push_back(static_cast<std::uint8_t>(value >> (8 * bytes)));
}

inline std::uint64_t read_big_endian(std::span<const std::uint8_t> bytes) {
  std::uint64_t value = 0;
  for (const auto byte : bytes) value = value << 8U | byte;
  return value;
}

/// Removes a number from the front of `in`, if it is long enough.
inline std::optional<std::uint64_t> take_big_endian(std::span<const std::uint8_t>& in,
                                                    std::size_t bytes) {
  if (in.size() < bytes) return std::nullopt;
  const auto value = read_big_endian(in.first(bytes));
  in = in.subspan(bytes);
  return value;
}

}  // namespace innet::detail
