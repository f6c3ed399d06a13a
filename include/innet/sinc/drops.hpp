#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace innet::sinc {

/// Why a packet was dropped. docs/reference/sinc-chain.md says when each applies.
enum class Drop : std::uint8_t {
  none,
  truncated,
  encapsulation,
  version,
  oam,
  md_type,
  length,
  next_protocol,
  ttl,
  unknown_path,
  offset,
  unknown_group,
  sources,
  unknown_operation,
  operands,
  key,
  window,
  conflict,
  epoch,
  checksum,
  unknown_flow,
  cannot_return,
  too_long,
  unsent,
};

/// In the order of Drop.
inline constexpr auto drop_names = std::to_array<std::string_view>(
    {"none",    "truncated",         "encapsulation", "version",       "oam",      "md_type",
     "length",  "next_protocol",     "ttl",           "unknown_path",  "offset",   "unknown_group",
     "sources", "unknown_operation", "operands",      "key",           "window",   "conflict",
     "epoch",   "checksum",          "unknown_flow",  "cannot_return", "too_long", "unsent"});
static_assert(drop_names.size() == static_cast<std::size_t>(Drop::unsent) + 1);

/// A value, or the reason that there is none.
template <class T>
struct Result {
  constexpr Result(const T& found) : value(found) {}
  constexpr Result(Drop reason) : drop(reason) {}

  constexpr explicit operator bool() const { return drop == Drop::none; }
  constexpr const T& operator*() const { return value; }
  constexpr const T* operator->() const { return &value; }

  T value{};
  Drop drop = Drop::none;
};

/// What became of the packets that were received.
struct Counters {
  /// Packets by the reason that they were dropped. Those that were not are under Drop::none.
  std::array<std::uint64_t, drop_names.size()> packets{};
  /// Of those not dropped, the requests that had been seen before.
  std::uint64_t duplicates = 0;

  constexpr std::uint64_t operator[](Drop reason) const {
    return packets[static_cast<std::size_t>(reason)];
  }

  constexpr Drop count(Drop reason) {
    ++packets[static_cast<std::size_t>(reason)];
    return reason;
  }
};

}  // namespace innet::sinc
