#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include <innet/core/error.hpp>

namespace innet {

/// A time in nanoseconds, shifted right by this, is in ticks. A tick is about a millisecond.
inline constexpr unsigned tick_shift = 20;

/// The size of the state that flow and host fields come from. See docs/reference/flows.md.
struct StateOptions {
  std::size_t flow_slots = std::size_t{1} << 20U;  ///< A power of two.
  std::size_t host_slots = std::size_t{1} << 18U;  ///< A power of two.
  std::size_t ways = 4;      ///< How many slots a flow or a host may choose from: 1, 2 or 4.
  double idle_seconds = 60;  ///< A longer silence frees a slot.

  std::uint32_t idle_ticks() const {
    return static_cast<std::uint32_t>(static_cast<std::uint64_t>(idle_seconds * 1e9) >> tick_shift);
  }

  bool operator==(const StateOptions&) const = default;
};

namespace detail {

inline void validate(const StateOptions& options) {
  constexpr std::size_t most_slots = std::size_t{1} << 24U;
  if (options.ways > 4 || !std::has_single_bit(options.ways))
    fail("the state has ", options.ways, " ways, and must have 1, 2 or 4");
  const auto check = [&](std::size_t slots, const char* kind) {
    if (std::has_single_bit(slots) && slots >= options.ways && slots <= most_slots) return;
    fail("the state has ", slots, " ", kind, " slots, and must have a power of two from ",
         options.ways, " to ", most_slots);
  };
  check(options.flow_slots, "flow");
  check(options.host_slots, "host");
  if (!(options.idle_seconds >= 0.01 && options.idle_seconds <= 86'400))
    fail("the idle time is ", options.idle_seconds, " seconds, and must be from 0.01 to 86400");
}

}  // namespace detail
}  // namespace innet
