#pragma once

#include <cstdint>
#include <span>

#include <innet/classify/tcp_flags.hpp>
#include <innet/net/detail/headers.hpp>

namespace innet::detail::classbench {

/// A rule's flags column, as it is written. ClassBench's rules have TCP's flags in the high byte.
/// A mask with no high byte can only mean the same flags, written as TCP's header has them.
struct FlagsCell {
  std::uint16_t value = 0;
  std::uint16_t mask = 0;

  std::uint8_t tested() const { return static_cast<std::uint8_t>(mask > 0xff ? mask >> 8U : mask); }

  /// Throws Error if either byte could hold the flags.
  TcpFlags of_tcp() const {
    const bool has_both_bytes = mask > 0xff && (mask & 0xffU) != 0;
    if (has_both_bytes && (mask != 0xffff || (value & 0xffU) != 0)) {
      fail("the flags are in both bytes; TCP's go in the high one, as in 0x0200/0x1200 for SYN ",
           "without ACK");
    }
    return {static_cast<std::uint8_t>(mask > 0xff ? value >> 8U : value), tested()};
  }
};

/// For a rule that begins with a five-tuple. ClassBench gives the flags of others no meaning.
inline bool admits_tcp(std::span<const ValueRange> rule) {
  return rule[4].low <= tcp_protocol && tcp_protocol <= rule[4].high;
}

}  // namespace innet::detail::classbench
