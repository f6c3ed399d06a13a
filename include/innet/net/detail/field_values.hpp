#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include <innet/net/detail/headers.hpp>
#include <innet/net/fields.hpp>

/// How the host reads each packet field. An absent header is an empty span, which reads as 0.
namespace innet::detail::host {

using Headers = PacketHeaders;

struct FieldValue {
  std::string_view name;
  std::uint32_t (*read)(const Headers&);
};

/// `Width` bits that begin `First` bits into a header, and lie within four bytes.
template <Octets Headers::*Header, unsigned First, unsigned Width>
constexpr std::uint32_t bits(const Headers& headers) {
  constexpr unsigned size = (First % 8 + Width + 7) / 8;
  constexpr unsigned after = size * 8 - First % 8 - Width;
  return number_at(headers.*Header, First / 8, size) >> after & ~0U >> (32 - Width);
}

template <unsigned First, unsigned Width>
inline constexpr auto ipv4 = bits<&Headers::ipv4, First, Width>;

template <unsigned First, unsigned Width>
inline constexpr auto ipv6 = bits<&Headers::ipv6, First, Width>;

template <unsigned First>
inline constexpr auto port = bits<&Headers::ports, First, 16>;

/// `First` counts from the start of the header, as RFC 9293's diagram does.
template <unsigned First, unsigned Width>
inline constexpr auto tcp = bits<&Headers::tcp, First - 32, Width>;

template <std::uint32_t Protocol, unsigned First>
constexpr std::uint32_t port_of(const Headers& headers) {
  return headers.protocol == Protocol ? port<First>(headers) : 0;
}

constexpr std::uint32_t ip_protocol(const Headers& headers) {
  return headers.ipv4.empty() ? headers.protocol : headers.ipv4[9];
}

inline constexpr auto field_values = std::to_array<FieldValue>({
    {"frame.len", [](const Headers& h) { return h.wire_length; }},
    {"eth.type", [](const Headers& h) { return h.ether_type; }},
    {"vlan.id", [](const Headers& h) { return h.vlan_id; }},
    {"ip.version", [](const Headers& h) { return ipv4<0, 4>(h) | ipv6<0, 4>(h); }},
    {"ip.hdr_len", [](const Headers& h) { return ipv4<4, 4>(h) * 4; }},
    {"ip.dsfield", [](const Headers& h) { return ipv4<8, 8>(h) | ipv6<4, 8>(h); }},
    {"ip.len", [](const Headers& h) { return h.ip_length; }},
    {"ip.id", ipv4<32, 16>},
    {"ip.flags.df", ipv4<49, 1>},
    {"ip.flags.mf", ipv4<50, 1>},
    {"ip.ttl", [](const Headers& h) { return ipv4<64, 8>(h) | ipv6<56, 8>(h); }},
    {"ip.proto", ip_protocol},
    {"ip.src", ipv4<96, 32>},
    {"ip.dst", ipv4<128, 32>},
    {"l4.srcport", port<0>},
    {"l4.dstport", port<16>},
    {"tcp.srcport", port_of<tcp_protocol, 0>},
    {"tcp.dstport", port_of<tcp_protocol, 16>},
    {"tcp.hdr_len", [](const Headers& h) { return tcp<96, 4>(h) * 4; }},
    {"tcp.flags", tcp<104, 8>},
    {"tcp.flags.fin", tcp<111, 1>},
    {"tcp.flags.syn", tcp<110, 1>},
    {"tcp.flags.reset", tcp<109, 1>},
    {"tcp.flags.push", tcp<108, 1>},
    {"tcp.flags.ack", tcp<107, 1>},
    {"tcp.flags.urg", tcp<106, 1>},
    {"tcp.flags.ece", tcp<105, 1>},
    {"tcp.flags.cwr", tcp<104, 1>},
    {"tcp.window_size_value", tcp<112, 16>},
    {"udp.srcport", port_of<udp_protocol, 0>},
    {"udp.dstport", port_of<udp_protocol, 16>},
    {"udp.length", bits<&Headers::udp, 0, 16>},
    {"ipv6.src.0", ipv6<64, 32>},
    {"ipv6.src.1", ipv6<96, 32>},
    {"ipv6.src.2", ipv6<128, 32>},
    {"ipv6.src.3", ipv6<160, 32>},
    {"ipv6.dst.0", ipv6<192, 32>},
    {"ipv6.dst.1", ipv6<224, 32>},
    {"ipv6.dst.2", ipv6<256, 32>},
    {"ipv6.dst.3", ipv6<288, 32>},
});

static_assert(
    std::equal(field_values.begin(), field_values.end(), packet_fields.begin(), packet_fields.end(),
               [](const auto& value, const auto& field) { return value.name == field.name; }),
    "field_values has a row for each packet field, in the same order");

constexpr bool has(const Headers& h, PacketPart part) {
  switch (part) {
    case PacketPart::frame:
      return true;
    case PacketPart::ether_type:
      return h.ether_type != 0;
    case PacketPart::vlan:
      return h.has_vlan_id;
    case PacketPart::ip:
    case PacketPart::protocol:
      return !h.ipv4.empty() || !h.ipv6.empty();
    case PacketPart::ipv4:
      return !h.ipv4.empty();
    case PacketPart::ipv6:
      return !h.ipv6.empty();
    case PacketPart::ports:
      return !h.ports.empty();
    case PacketPart::tcp_ports:
      return !h.ports.empty() && h.protocol == tcp_protocol;
    case PacketPart::udp_ports:
      return !h.ports.empty() && h.protocol == udp_protocol;
    case PacketPart::tcp:
      return !h.tcp.empty();
    case PacketPart::udp:
      return !h.udp.empty();
  }
  return false;
}

/// True if the packet may have had the part on the wire, beyond the snap length.
constexpr bool is_cut_off(const Headers& h, PacketPart part) {
  if (!h.cut_short) return false;
  if (!has(h, PacketPart::ip)) return !has(h, part);
  if (part < PacketPart::protocol) return false;
  if (part == PacketPart::protocol) return !h.ipv6.empty() && is_at_extension(h);
  if (is_at_extension(h)) return true;
  const bool of_tcp = part != PacketPart::udp_ports && part != PacketPart::udp;
  const bool of_udp = part != PacketPart::tcp_ports && part != PacketPart::tcp;
  return !has(h, part) &&
         (h.protocol == tcp_protocol ? of_tcp : h.protocol == udp_protocol && of_udp);
}

}  // namespace innet::detail::host
