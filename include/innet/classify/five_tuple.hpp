#pragma once

#include <cstdint>
#include <vector>

#include <innet/classify/rules.hpp>
#include <innet/net/packet.hpp>

namespace innet {

/// What `ipv4_five_tuple()` and `ipv6_five_tuple()` match.
struct FiveTuple {
  unsigned ip_version = 0;  ///< 4, 6, or 0 for a packet with no IP header.
  Uint128 source = 0;
  Uint128 destination = 0;
  std::uint16_t source_port = 0;
  std::uint16_t destination_port = 0;
  std::uint8_t protocol = 0;

  /// From the outermost IP header. What the packet lacks is 0.
  static FiveTuple of(const Packet& packet) {
    return {packet.ip_version(),
            detail::big_endian(packet.source_address()),
            detail::big_endian(packet.destination_address()),
            packet.source_port(),
            packet.destination_port(),
            packet.protocol()};
  }

  /// Appends a header for the rules of its own IP version: 11 words for IPv6, and otherwise 5.
  void append_to(std::vector<std::uint32_t>& headers) const {
    for (const Uint128 address : {source, destination}) {
      detail::append_words(headers, address, ip_version == 6 ? 4 : 1);
    }
    headers.insert(headers.end(), {source_port, destination_port, protocol});
  }
};

}  // namespace innet
