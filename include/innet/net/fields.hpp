#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace innet::detail {

/// An unsigned value that a data plane reads from a packet's headers.
struct PacketField {
  std::string_view name;  ///< Wireshark's, but for `l4.*` and the words of IPv6 addresses.
  unsigned width;
};

inline constexpr auto packet_fields = std::to_array<PacketField>({
    {"frame.len", 16},
    {"eth.type", 16},
    {"vlan.id", 12},
    {"ip.version", 4},
    {"ip.hdr_len", 8},
    {"ip.dsfield", 8},
    {"ip.len", 16},
    {"ip.id", 16},
    {"ip.flags.df", 1},
    {"ip.flags.mf", 1},
    {"ip.ttl", 8},
    {"ip.proto", 8},
    {"ip.src", 32},
    {"ip.dst", 32},
    {"l4.srcport", 16},
    {"l4.dstport", 16},
    {"tcp.srcport", 16},
    {"tcp.dstport", 16},
    {"tcp.hdr_len", 8},
    {"tcp.flags", 8},
    {"tcp.flags.fin", 1},
    {"tcp.flags.syn", 1},
    {"tcp.flags.reset", 1},
    {"tcp.flags.push", 1},
    {"tcp.flags.ack", 1},
    {"tcp.flags.urg", 1},
    {"tcp.flags.ece", 1},
    {"tcp.flags.cwr", 1},
    {"tcp.window_size_value", 16},
    {"udp.srcport", 16},
    {"udp.dstport", 16},
    {"udp.length", 16},
    {"ipv6.src.0", 32},
    {"ipv6.src.1", 32},
    {"ipv6.src.2", 32},
    {"ipv6.src.3", 32},
    {"ipv6.dst.0", 32},
    {"ipv6.dst.1", 32},
    {"ipv6.dst.2", 32},
    {"ipv6.dst.3", 32},
});

/// Null if there is no such field.
constexpr const PacketField* find_packet_field(std::string_view name) {
  const auto* const found = std::find_if(packet_fields.begin(), packet_fields.end(),
                                         [&](const auto& field) { return field.name == name; });
  return found == packet_fields.end() ? nullptr : found;
}

}  // namespace innet::detail
