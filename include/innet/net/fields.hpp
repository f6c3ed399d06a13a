#pragma once

#include <array>
#include <string_view>

#include <innet/net/state_fields.hpp>

namespace innet::detail {

/// The one definition of each packet field. The host's reading and the v1model, TNA and XDP code
/// are all made from it. A row has a name, the width of its unsigned type, and a place: a header,
/// a first bit and a width, as in the header's RFC. A second place is for IPv6.
/// `innet features` prints them in this order, so a new one goes last.
inline constexpr auto packet_fields = std::to_array<PacketField>({
    {"frame.len", 16, Derived::frame_length},
    {"eth.type", 16, Derived::ether_type},
    {"vlan.id", 12, in::vlan(4, 12)},
    {"ip.version", 4, in::ipv4(0, 4), in::ipv6(0, 4)},
    {"ip.hdr_len", 8, in::ipv4(4, 4).shifted_left(2)},
    {"ip.dsfield", 8, in::ipv4(8, 8), in::ipv6(4, 8)},
    {"ip.len", 16, Derived::ip_length},
    {"ip.id", 16, in::ipv4(32, 16)},
    {"ip.flags.df", 1, in::ipv4(49, 1)},
    {"ip.flags.mf", 1, in::ipv4(50, 1)},
    {"ip.ttl", 8, in::ipv4(64, 8), in::ipv6(56, 8)},
    {"ip.proto", 8, Derived::protocol},
    {"ip.src", 32, in::ipv4(96, 32)},
    {"ip.dst", 32, in::ipv4(128, 32)},
    {"l4.srcport", 16, in::tcp_or_udp(0, 16)},
    {"l4.dstport", 16, in::tcp_or_udp(16, 16)},
    {"tcp.srcport", 16, in::tcp(0, 16)},
    {"tcp.dstport", 16, in::tcp(16, 16)},
    {"tcp.hdr_len", 8, in::tcp(96, 4).shifted_left(2)},
    {"tcp.flags", 8, in::tcp(104, 8)},
    {"tcp.flags.fin", 1, in::tcp(111, 1)},
    {"tcp.flags.syn", 1, in::tcp(110, 1)},
    {"tcp.flags.reset", 1, in::tcp(109, 1)},
    {"tcp.flags.push", 1, in::tcp(108, 1)},
    {"tcp.flags.ack", 1, in::tcp(107, 1)},
    {"tcp.flags.urg", 1, in::tcp(106, 1)},
    {"tcp.flags.ece", 1, in::tcp(105, 1)},
    {"tcp.flags.cwr", 1, in::tcp(104, 1)},
    {"tcp.window_size_value", 16, in::tcp(112, 16)},
    {"udp.srcport", 16, in::udp(0, 16)},
    {"udp.dstport", 16, in::udp(16, 16)},
    {"udp.length", 16, in::udp(32, 16)},
    {"ipv6.src.0", 32, in::ipv6(64, 32)},
    {"ipv6.src.1", 32, in::ipv6(96, 32)},
    {"ipv6.src.2", 32, in::ipv6(128, 32)},
    {"ipv6.src.3", 32, in::ipv6(160, 32)},
    {"ipv6.dst.0", 32, in::ipv6(192, 32)},
    {"ipv6.dst.1", 32, in::ipv6(224, 32)},
    {"ipv6.dst.2", 32, in::ipv6(256, 32)},
    {"ipv6.dst.3", 32, in::ipv6(288, 32)},
});

/// The field's position in `packet_fields`, or the size of that if there is no such field.
constexpr std::size_t header_field_index(std::string_view name) {
  std::size_t index = 0;
  while (index < packet_fields.size() && packet_fields[index].name != name) ++index;
  return index;
}

/// A field of the headers or of the state. Null if there is no such field.
constexpr const PacketField* find_packet_field(std::string_view name) {
  const auto index = header_field_index(name);
  return index < packet_fields.size() ? &packet_fields[index] : find_state_field(name);
}

}  // namespace innet::detail
