#pragma once

#include <array>
#include <utility>

#include <innet/net/detail/headers.hpp>
#include <innet/net/fields.hpp>

/// How the host reads each packet field. An absent header is an empty span, which reads as 0.
namespace innet::detail::host {

using Headers = PacketHeaders;

/// The bytes of a part that has places, or none if the packet lacks it.
constexpr Octets bytes_of(const Headers& h, PacketPart part) {
  switch (part) {
    case PacketPart::vlan:
      return h.has_vlan ? Octets(h.vlan) : Octets{};
    case PacketPart::ethernet:
      return h.ethernet;
    case PacketPart::ipv4:
      return h.ipv4;
    case PacketPart::ipv6:
      return h.ipv6;
    case PacketPart::tcp_ports:
      return h.protocol == tcp_protocol ? h.ports : Octets{};
    case PacketPart::tcp:
      return h.tcp;
    case PacketPart::tcp_end:
      return h.has_tcp_end ? Octets(h.tcp.data() + 12, 4) : Octets{};
    case PacketPart::udp_ports:
      return h.protocol == udp_protocol ? h.ports : Octets{};
    case PacketPart::udp:
      return h.udp;
    default:
      return h.ports;
  }
}

template <Place At>
constexpr std::uint32_t bits_at(const Headers& h) {
  constexpr unsigned size = At.bytes();
  constexpr unsigned after = At.bits_after();
  return (number_at(bytes_of(h, At.part), At.first / 8, size) >> after & ~0U >> (32 - At.width))
         << At.shift;
}

constexpr std::uint32_t ip_protocol(const Headers& h) {
  return h.ipv4.empty() ? h.protocol : h.ipv4[9];
}

template <std::size_t Index>
constexpr std::uint32_t read(const Headers& h) {
  constexpr PacketField field = packet_fields[Index];
  if constexpr (field.derived == Derived::frame_length) return h.wire_length;
  if constexpr (field.derived == Derived::ether_type) return h.ether_type;
  if constexpr (field.derived == Derived::ip_length) return h.ip_length;
  if constexpr (field.derived == Derived::protocol) return ip_protocol(h);
  if constexpr (field.in_ipv6.width > 0) return bits_at<field.place>(h) | bits_at<field.in_ipv6>(h);
  if constexpr (field.place.width > 0) return bits_at<field.place>(h);
}

/// A function for each of `packet_fields`, compiled with the field's place as constants.
inline constexpr auto readers = []<std::size_t... Index>(std::index_sequence<Index...>) {
  return std::array{read<Index>...};
}
(std::make_index_sequence<packet_fields.size()>());

constexpr bool has(const Headers& h, PacketPart part) {
  if (has_places(part)) return !bytes_of(h, part).empty();
  if (part == PacketPart::ether_type) return h.ether_type != 0;
  return part == PacketPart::frame || !h.ipv4.empty() || !h.ipv6.empty();
}

/// True if the packet may have had the part on the wire, beyond the snap length.
constexpr bool is_cut_off(const Headers& h, PacketPart part) {
  if (!h.cut_short) return false;
  if (!has(h, PacketPart::ip)) return !has(h, part);
  if (part < PacketPart::protocol) return false;
  if (part == PacketPart::protocol) return !h.ipv6.empty() && is_at_extension(h);
  if (is_at_extension(h)) return true;
  const bool of_tcp = part < PacketPart::udp_ports;
  const bool of_udp = part == PacketPart::ports || !of_tcp;
  return !has(h, part) &&
         (h.protocol == tcp_protocol ? of_tcp : h.protocol == udp_protocol && of_udp);
}

}  // namespace innet::detail::host
