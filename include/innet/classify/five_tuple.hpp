#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <innet/classify/rules.hpp>
#include <innet/classify/tcp_flags.hpp>
#include <innet/net/packet.hpp>

namespace innet {

/// What `ipv4_five_tuple()` and `ipv6_five_tuple()` match, and TCP's flags where they are known.
struct FiveTuple {
  unsigned ip_version = 0;  ///< 4, 6, or 0 for a packet with no IP header.
  Uint128 source = 0;
  Uint128 destination = 0;
  std::uint16_t source_port = 0;
  std::uint16_t destination_port = 0;
  std::uint8_t protocol = 0;
  std::optional<std::uint8_t> tcp_flags{};

  /// From the outermost IP header. What the packet lacks is 0.
  static FiveTuple of(const Packet& packet) {
    static const HeaderField flags("tcp.flags");
    return {packet.ip_version(),
            detail::big_endian<Uint128>(packet.source_address()),
            detail::big_endian<Uint128>(packet.destination_address()),
            packet.source_port(),
            packet.destination_port(),
            packet.protocol(),
            static_cast<std::uint8_t>(packet.read(flags))};
  }

  /// Appends a header for the rules of its own IP version: 11 words for IPv6, and otherwise 5.
  /// A word follows for each flag in `flags`, which is `tcp_flags_in(rules)`.
  void append_to(std::vector<std::uint32_t>& headers, std::uint8_t flags = 0) const {
    if (flags != 0 && !tcp_flags)
      detail::fail("the rules test TCP's flags, and the header has none");
    if (ip_version == 6) {
      for (const Uint128 address : {source, destination}) detail::append_words(headers, address, 4);
    } else {
      headers.push_back(static_cast<std::uint32_t>(source));
      headers.push_back(static_cast<std::uint32_t>(destination));
    }
    headers.push_back(source_port);
    headers.push_back(destination_port);
    headers.push_back(protocol);
    const unsigned own = tcp_flags.value_or(0);
    detail::for_each_flag(flags, [&](unsigned bit) { headers.push_back(own >> bit & 1U); });
  }
};

}  // namespace innet
