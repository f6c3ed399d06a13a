#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include <innet/net/fields.hpp>

/// Where the v1model program finds each packet field.
namespace innet::detail::p4 {

/// How the program reads a packet field: `value` if `present`, and otherwise 0.
struct FieldSource {
  std::string_view name;
  std::string_view present;
  std::string_view value;
  std::string_view in_ipv6{};
};

inline constexpr std::string_view has_ipv4 = "hdr.ipv4.isValid()";
inline constexpr std::string_view has_ipv6 = "hdr.ipv6.isValid()";
inline constexpr std::string_view has_ports = "hdr.ports.isValid()";
inline constexpr std::string_view has_tcp_ports = "hdr.ports.isValid() && meta.protocol == TCP";
inline constexpr std::string_view has_udp_ports = "hdr.ports.isValid() && meta.protocol == UDP";
inline constexpr std::string_view has_tcp = "hdr.tcp.isValid()";

inline constexpr auto field_sources = std::to_array<FieldSource>({
    {"frame.len", "", "std.packet_length"},
    {"eth.type", "hdr.ethernet.ether_type >= 0x0600", "hdr.ethernet.ether_type"},
    {"vlan.id", "meta.has_vlan_id == 1", "meta.vlan_id"},
    {"ip.version", has_ipv4, "hdr.ipv4.version", "hdr.ipv6.version"},
    {"ip.hdr_len", has_ipv4, "(hdr.ipv4.ihl ++ 2w0)"},
    {"ip.dsfield", has_ipv4, "hdr.ipv4.dsfield", "hdr.ipv6.traffic_class"},
    {"ip.len", has_ipv4, "meta.ip_length", "meta.ip_length"},
    {"ip.id", has_ipv4, "hdr.ipv4.id"},
    {"ip.flags.df", has_ipv4, "hdr.ipv4.dont_fragment"},
    {"ip.flags.mf", has_ipv4, "hdr.ipv4.more_fragments"},
    {"ip.ttl", has_ipv4, "hdr.ipv4.ttl", "hdr.ipv6.hop_limit"},
    {"ip.proto", has_ipv4, "hdr.ipv4.protocol", "meta.protocol"},
    {"ip.src", has_ipv4, "hdr.ipv4.source"},
    {"ip.dst", has_ipv4, "hdr.ipv4.destination"},
    {"l4.srcport", has_ports, "hdr.ports.source"},
    {"l4.dstport", has_ports, "hdr.ports.destination"},
    {"tcp.srcport", has_tcp_ports, "hdr.ports.source"},
    {"tcp.dstport", has_tcp_ports, "hdr.ports.destination"},
    {"tcp.hdr_len", has_tcp, "(hdr.tcp.data_offset ++ 2w0)"},
    {"tcp.flags", has_tcp, "hdr.tcp.flags"},
    {"tcp.flags.fin", has_tcp, "hdr.tcp.flags[0:0]"},
    {"tcp.flags.syn", has_tcp, "hdr.tcp.flags[1:1]"},
    {"tcp.flags.reset", has_tcp, "hdr.tcp.flags[2:2]"},
    {"tcp.flags.push", has_tcp, "hdr.tcp.flags[3:3]"},
    {"tcp.flags.ack", has_tcp, "hdr.tcp.flags[4:4]"},
    {"tcp.flags.urg", has_tcp, "hdr.tcp.flags[5:5]"},
    {"tcp.flags.ece", has_tcp, "hdr.tcp.flags[6:6]"},
    {"tcp.flags.cwr", has_tcp, "hdr.tcp.flags[7:7]"},
    {"tcp.window_size_value", has_tcp, "hdr.tcp.window"},
    {"udp.srcport", has_udp_ports, "hdr.ports.source"},
    {"udp.dstport", has_udp_ports, "hdr.ports.destination"},
    {"udp.length", "hdr.udp.isValid()", "hdr.udp.length"},
    {"ipv6.src.0", has_ipv6, "hdr.ipv6.addresses[255:224]"},
    {"ipv6.src.1", has_ipv6, "hdr.ipv6.addresses[223:192]"},
    {"ipv6.src.2", has_ipv6, "hdr.ipv6.addresses[191:160]"},
    {"ipv6.src.3", has_ipv6, "hdr.ipv6.addresses[159:128]"},
    {"ipv6.dst.0", has_ipv6, "hdr.ipv6.addresses[127:96]"},
    {"ipv6.dst.1", has_ipv6, "hdr.ipv6.addresses[95:64]"},
    {"ipv6.dst.2", has_ipv6, "hdr.ipv6.addresses[63:32]"},
    {"ipv6.dst.3", has_ipv6, "hdr.ipv6.addresses[31:0]"},
});

static_assert(std::equal(field_sources.begin(), field_sources.end(), packet_fields.begin(),
                         packet_fields.end(),
                         [](const auto& source, const auto& field) {
                           return source.name == field.name;
                         }),
              "field_sources has a row for each packet field, in the same order");

}  // namespace innet::detail::p4
