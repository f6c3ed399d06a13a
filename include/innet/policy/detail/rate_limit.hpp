#pragma once

#include <algorithm>
#include <cstdint>

#include <innet/schema/state_options.hpp>

namespace innet::detail {

/// A token bucket that holds one second's worth, and begins full. It counts whole numbers on the
/// clock of ticks, so that every target allows the same packets.
class RateLimit {
 public:
  /// `rate` is in packets a second, and may differ from call to call.
  bool allows(std::uint32_t now, std::uint64_t rate) {
    constexpr std::uint64_t packet = 1'000'000'000;  // A rate of 1 repays one unit a nanosecond.
    constexpr std::uint32_t refill_ticks = 1'024;    // Over a second, which fills any bucket.
    const std::uint32_t elapsed = now - latest_;
    const bool runs_backwards = elapsed >= 0U - refill_ticks;
    if (!runs_backwards) latest_ = now;
    const auto repaid = runs_backwards ? 0 : std::min(elapsed, refill_ticks) * (rate << tick_shift);
    debt_ = std::min(debt_, rate * packet);
    debt_ -= std::min(debt_, repaid);
    if (debt_ + packet > rate * packet) return false;
    debt_ += packet;
    return true;
  }

 private:
  std::uint64_t debt_ = 0;  ///< What the bucket lacks of being full.
  std::uint32_t latest_ = 0;
};

}  // namespace innet::detail
