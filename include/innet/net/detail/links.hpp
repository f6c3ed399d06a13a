#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <innet/net/detail/wireless.hpp>
#include <innet/net/link_type.hpp>

/// Each function passes over a link's headers, and gives the EtherType of what follows, if any
/// does.
namespace innet::detail::links {

inline constexpr std::uint32_t ipv4_type = 0x0800;
inline constexpr std::uint32_t ipv6_type = 0x86dd;

/// For a header of `size` bytes that has the type at `offset`.
inline Payload type_in_header(PacketCursor& in, std::size_t size, std::size_t offset) {
  const auto header = in.take(size);
  return header.empty() ? Payload() : number_at(header, offset, 2);
}

inline Payload raw_ip(PacketCursor& in) {
  const auto version = number_at(in.peek(1), 0, 1) >> 4U;
  return version == 4 ? ipv4_type : version == 6 ? ipv6_type : Payload();
}

/// The address family is in the byte order, and has the number, of the system that captured it.
inline Payload loopback(PacketCursor& in) {
  auto family = number_at(in.take(4), 0, 4);
  if ((family & 0x00ff'ffffU) == 0) family >>= 24U;
  if (family == 24 || family == 28 || family == 30) return ipv6_type;
  return family == 2 ? ipv4_type : Payload();
}

/// A protocol's number is odd and its high byte even, so that a high byte of 0 can be left out.
inline Payload ppp_protocol(PacketCursor& in) {
  const std::size_t size = number_at(in.peek(1), 0, 1) % 2 == 1 ? 1 : 2;
  switch (number_at(in.take(size), 0, size)) {
    case 0x0021:
      return ipv4_type;
    case 0x0057:
      return ipv6_type;
    case 0x0281:
      return 0x8847;  // MPLS.
    case 0x0283:
      return 0x8848;
    default:
      return std::nullopt;
  }
}

/// Its own protocols, such as the keepalives, have types that Ethernet does not share.
inline Payload cisco_hdlc(PacketCursor& in) {
  const auto type = type_in_header(in, 4, 2);
  return type < 0x0600U || type == 0x2000U || type == 0x8035U || type == 0xfefeU ? Payload() : type;
}

/// A serial line's capture may hold Cisco's framing instead, which the first byte shows.
inline Payload ppp(PacketCursor& in) {
  const auto address = number_at(in.peek(1), 0, 1);
  if (address == 0x0f || address == 0x8f) return cisco_hdlc(in);
  if (address == 0xff) in.take(2);
  return ppp_protocol(in);
}

/// After four bytes come attributes, each with its length and type in the capturing host's order.
inline Payload nflog(PacketCursor& in) {
  enum : std::uint32_t { packet_header = 1, payload = 9 };
  const auto family = number_at(in.take(4), 0, 1);
  Payload type = family == 2 ? ipv4_type : family == 10 ? ipv6_type : Payload();
  // Types are from 1 to 255, with two flags at the top, so the first shows the order.
  const auto read = (number_at(in.peek(4), 2, 1) & 0x3fU) != 0 ? little_endian_at : number_at;
  for (;;) {
    const auto start = in.take(4);
    const std::size_t size = read(start, 0, 2);
    const auto kind = read(start, 2, 2) & 0x3fffU;
    if (size < 4) return std::nullopt;
    if (kind == payload) {
      in.end_after(size - 4);
      return type;
    }
    const auto value = in.take(round_up(size, 4) - 4);
    if (kind == packet_header && !type) type = number_at(value, 0, 2);
  }
}

/// Passes over a PPI header, and gives the link that it names.
inline std::optional<LinkType> link_in_ppi(PacketCursor& in) {
  const auto header = in.take(little_endian_at(in.peek(8), 2, 2));
  return header.size() < 8 ? std::nullopt : link_type_numbered(little_endian_at(header, 4, 4));
}

/// For any link but PPI.
inline Payload pass_over(LinkType link, PacketCursor& in) {
  switch (link) {
    case LinkType::ethernet:
      return type_in_header(in, 14, 12);
    case LinkType::linux_cooked:
      return type_in_header(in, 16, 14);
    case LinkType::linux_cooked_v2:
      return type_in_header(in, 20, 0);
    case LinkType::loopback:
      return loopback(in);
    case LinkType::raw_ip:
      return raw_ip(in);
    case LinkType::nflog:
      return nflog(in);
    case LinkType::ppp:
      return ppp(in);
    case LinkType::ppp_with_direction:
      in.take(1);
      return ppp(in);
    case LinkType::pppd:
      in.take(2);
      return ppp_protocol(in);
    case LinkType::pppoe:  // Any other code is of the discovery stage.
      return number_at(in.take(6), 1, 1) == 0 ? ppp_protocol(in) : Payload();
    case LinkType::cisco_hdlc:
      return cisco_hdlc(in);
    case LinkType::ieee802_11:
      return ieee802_11(in);
    case LinkType::radiotap:
      return radiotap(in);
    case LinkType::prism:
      return prism(in);
    case LinkType::avs:
      return avs(in);
    case LinkType::ppi:
      break;
  }
  return std::nullopt;
}

}  // namespace innet::detail::links
