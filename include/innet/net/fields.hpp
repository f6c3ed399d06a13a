#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace innet::detail {

/// The part of a packet that holds a field. A packet without that part lacks the field.
enum class PacketPart {
  frame,
  ether_type,  ///< An 802.3 frame has a length in its place.
  vlan,
  ip,  ///< Of either version.
  ipv4,
  ipv6,
  protocol,  ///< The IP header, and IPv6's extension headers.
  ports,     ///< TCP's or UDP's.
  tcp_ports,
  udp_ports,
  tcp,  ///< After the ports.
  udp,  ///< After the ports.
};

/// An unsigned value that a data plane reads from a packet's headers.
struct PacketField {
  std::string_view name;  ///< Wireshark's, but for `l4.*` and the words of IPv6 addresses.
  unsigned width;
  PacketPart part;

  /// False for the fields that a frame can have without being IP.
  constexpr bool needs_ip() const { return part >= PacketPart::ip; }

  /// True if an IP packet can lack it.
  constexpr bool may_be_absent() const {
    return part != PacketPart::frame && part != PacketPart::ip && part != PacketPart::protocol;
  }
};

inline constexpr auto packet_fields = std::to_array<PacketField>({
    {"frame.len", 16, PacketPart::frame},
    {"eth.type", 16, PacketPart::ether_type},
    {"vlan.id", 12, PacketPart::vlan},
    {"ip.version", 4, PacketPart::ip},
    {"ip.hdr_len", 8, PacketPart::ipv4},
    {"ip.dsfield", 8, PacketPart::ip},
    {"ip.len", 16, PacketPart::ip},
    {"ip.id", 16, PacketPart::ipv4},
    {"ip.flags.df", 1, PacketPart::ipv4},
    {"ip.flags.mf", 1, PacketPart::ipv4},
    {"ip.ttl", 8, PacketPart::ip},
    {"ip.proto", 8, PacketPart::protocol},
    {"ip.src", 32, PacketPart::ipv4},
    {"ip.dst", 32, PacketPart::ipv4},
    {"l4.srcport", 16, PacketPart::ports},
    {"l4.dstport", 16, PacketPart::ports},
    {"tcp.srcport", 16, PacketPart::tcp_ports},
    {"tcp.dstport", 16, PacketPart::tcp_ports},
    {"tcp.hdr_len", 8, PacketPart::tcp},
    {"tcp.flags", 8, PacketPart::tcp},
    {"tcp.flags.fin", 1, PacketPart::tcp},
    {"tcp.flags.syn", 1, PacketPart::tcp},
    {"tcp.flags.reset", 1, PacketPart::tcp},
    {"tcp.flags.push", 1, PacketPart::tcp},
    {"tcp.flags.ack", 1, PacketPart::tcp},
    {"tcp.flags.urg", 1, PacketPart::tcp},
    {"tcp.flags.ece", 1, PacketPart::tcp},
    {"tcp.flags.cwr", 1, PacketPart::tcp},
    {"tcp.window_size_value", 16, PacketPart::tcp},
    {"udp.srcport", 16, PacketPart::udp_ports},
    {"udp.dstport", 16, PacketPart::udp_ports},
    {"udp.length", 16, PacketPart::udp},
    {"ipv6.src.0", 32, PacketPart::ipv6},
    {"ipv6.src.1", 32, PacketPart::ipv6},
    {"ipv6.src.2", 32, PacketPart::ipv6},
    {"ipv6.src.3", 32, PacketPart::ipv6},
    {"ipv6.dst.0", 32, PacketPart::ipv6},
    {"ipv6.dst.1", 32, PacketPart::ipv6},
    {"ipv6.dst.2", 32, PacketPart::ipv6},
    {"ipv6.dst.3", 32, PacketPart::ipv6},
});

/// Null if there is no such field.
constexpr const PacketField* find_packet_field(std::string_view name) {
  const auto* const found = std::find_if(packet_fields.begin(), packet_fields.end(),
                                         [&](const auto& field) { return field.name == name; });
  return found == packet_fields.end() ? nullptr : found;
}

}  // namespace innet::detail
