#pragma once

#include <array>
#include <string_view>

/// Where the TNA program finds each packet field.
namespace innet::detail::tna {

/// A kind of packet, and the action that reads its fields. A packet is of one case in each chain,
/// and two chains never give the same field, so all fit in one stage.
struct Case {
  std::string_view action;
  std::string_view condition;
  unsigned chain;
};

/// A bit for each of `cases`. Those with no name here give no field.
enum Cases : unsigned {
  tagged = 1U << 0U,
  untagged = 1U << 1U,
  with_vlan_id = 1U << 3U,
  ipv4 = 1U << 5U,
  extended_ipv6 = 1U << 6U,
  plain_ipv6 = 1U << 7U,
  ipv6 = extended_ipv6 | plain_ipv6,
  tcp = 1U << 9U,
  udp = 1U << 10U,
};

inline constexpr auto cases = std::to_array<Case>({
    {"read_tagged", "hdr.vlan[0].isValid()", 0},
    {"read_untagged", "!hdr.vlan[0].isValid() && !hdr.llc.isValid()", 0},
    {"read_no_ether_type", "!hdr.vlan[0].isValid() && hdr.llc.isValid()", 0},
    {"read_vlan_id", "meta.has_vlan_id == 1", 1},
    {"read_no_vlan_id", "meta.has_vlan_id == 0", 1},
    {"read_ipv4", "hdr.ipv4.isValid()", 2},
    {"read_extended_ipv6", "hdr.extension.isValid()", 2},
    {"read_ipv6", "hdr.ipv6.isValid() && !hdr.extension.isValid()", 2},
    {"read_no_ip", "!hdr.ipv4.isValid() && !hdr.ipv6.isValid()", 2},
    {"read_tcp", "hdr.tcp.isValid()", 3},
    {"read_udp", "hdr.udp.isValid()", 3},
    {"read_no_transport", "!hdr.tcp.isValid() && !hdr.udp.isValid()", 3},
});

/// In some cases, a packet field is `(bits << shift) + addend`. In all others it is absent.
struct Source {
  std::string_view name;
  Cases cases;
  std::string_view field;
  unsigned field_width;
  unsigned first = 0;
  unsigned width = field_width;
  unsigned shift = 0;
  unsigned addend = 0;
};

/// Ingress is not told a frame's length, so frame.len has none.
inline constexpr auto sources = std::to_array<Source>({
    {"eth.type", tagged, "hdr.vlan[0].ether_type", 16},
    {"eth.type", untagged, "hdr.ether_type.value", 16},
    {"vlan.id", with_vlan_id, "meta.vlan_id", 12},
    {"ip.version", ipv4, "hdr.ipv4.version", 4},
    {"ip.version", ipv6, "hdr.ipv6.version", 4},
    {"ip.hdr_len", ipv4, "hdr.ipv4.ihl", 4, 0, 4, 2},
    {"ip.dsfield", ipv4, "hdr.ipv4.dsfield", 8},
    {"ip.dsfield", ipv6, "hdr.ipv6.traffic_class", 8},
    {"ip.len", ipv4, "hdr.ipv4.total_length", 16},
    {"ip.len", ipv6, "hdr.ipv6.payload_length", 16, 0, 16, 0, 40},
    {"ip.id", ipv4, "hdr.ipv4.id", 16},
    {"ip.flags.df", ipv4, "hdr.ipv4.dont_fragment", 1},
    {"ip.flags.mf", ipv4, "hdr.ipv4.more_fragments", 1},
    {"ip.ttl", ipv4, "hdr.ipv4.ttl", 8},
    {"ip.ttl", ipv6, "hdr.ipv6.hop_limit", 8},
    {"ip.proto", ipv4, "hdr.ipv4.protocol", 8},
    {"ip.proto", extended_ipv6, "hdr.extension.next_header", 8},
    {"ip.proto", plain_ipv6, "hdr.ipv6.next_header", 8},
    {"ip.src", ipv4, "hdr.ipv4.source", 32},
    {"ip.dst", ipv4, "hdr.ipv4.destination", 32},
    {"l4.srcport", tcp, "hdr.tcp.source", 16},
    {"l4.srcport", udp, "hdr.udp.source", 16},
    {"l4.dstport", tcp, "hdr.tcp.destination", 16},
    {"l4.dstport", udp, "hdr.udp.destination", 16},
    {"tcp.srcport", tcp, "hdr.tcp.source", 16},
    {"tcp.dstport", tcp, "hdr.tcp.destination", 16},
    {"tcp.hdr_len", tcp, "hdr.tcp.data_offset", 4, 0, 4, 2},
    {"tcp.flags", tcp, "hdr.tcp.flags", 8},
    {"tcp.flags.fin", tcp, "hdr.tcp.flags", 8, 0, 1},
    {"tcp.flags.syn", tcp, "hdr.tcp.flags", 8, 1, 1},
    {"tcp.flags.reset", tcp, "hdr.tcp.flags", 8, 2, 1},
    {"tcp.flags.push", tcp, "hdr.tcp.flags", 8, 3, 1},
    {"tcp.flags.ack", tcp, "hdr.tcp.flags", 8, 4, 1},
    {"tcp.flags.urg", tcp, "hdr.tcp.flags", 8, 5, 1},
    {"tcp.flags.ece", tcp, "hdr.tcp.flags", 8, 6, 1},
    {"tcp.flags.cwr", tcp, "hdr.tcp.flags", 8, 7, 1},
    {"tcp.window_size_value", tcp, "hdr.tcp.window", 16},
    {"udp.srcport", udp, "hdr.udp.source", 16},
    {"udp.dstport", udp, "hdr.udp.destination", 16},
    {"udp.length", udp, "hdr.udp.length", 16},
    {"ipv6.src.0", ipv6, "hdr.ipv6.source", 128, 96, 32},
    {"ipv6.src.1", ipv6, "hdr.ipv6.source", 128, 64, 32},
    {"ipv6.src.2", ipv6, "hdr.ipv6.source", 128, 32, 32},
    {"ipv6.src.3", ipv6, "hdr.ipv6.source", 128, 0, 32},
    {"ipv6.dst.0", ipv6, "hdr.ipv6.destination", 128, 96, 32},
    {"ipv6.dst.1", ipv6, "hdr.ipv6.destination", 128, 64, 32},
    {"ipv6.dst.2", ipv6, "hdr.ipv6.destination", 128, 32, 32},
    {"ipv6.dst.3", ipv6, "hdr.ipv6.destination", 128, 0, 32},
});

}  // namespace innet::detail::tna
