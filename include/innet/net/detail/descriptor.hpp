#pragma once

#include <array>
#include <string_view>

#include <innet/core/error.hpp>

/// The terms in which net/fields.hpp describes a packet field.
namespace innet::detail {

/// The part of a packet that holds a field. A packet that lacks any of the part lacks the field.
enum class PacketPart {
  frame,
  ether_type,  ///< An 802.3 frame has a length in its place.
  vlan,        ///< The 16 bits after the type, in the first tag that is not 802.1ad's.
  ethernet,    ///< The outermost pair of addresses.
  ip,          ///< Of either version.
  ipv4,
  ipv6,
  protocol,  ///< The IP header, and IPv6's extension headers.
  ports,     ///< TCP's or UDP's.
  tcp_ports,
  tcp,      ///< From the ports to the end of the window.
  tcp_end,  ///< The checksum and the urgent pointer.
  udp_ports,
  udp,  ///< After the ports.
};

/// Generated code calls a part by these.
inline constexpr auto part_names = std::to_array<std::string_view>(
    {"frame", "ether_type", "vlan", "ethernet", "ip", "ipv4", "ipv6", "protocol", "ports",
     "tcp_ports", "tcp", "tcp_end", "udp_ports", "udp"});
static_assert(part_names.size() == static_cast<std::size_t>(PacketPart::udp) + 1);

constexpr std::string_view name_of(PacketPart part) {
  return part_names.at(static_cast<std::size_t>(part));
}

/// True for a part that is a run of bytes in one header.
constexpr bool has_places(PacketPart part) {
  return part >= PacketPart::vlan && part != PacketPart::ip && part != PacketPart::protocol;
}

/// Some bits of a part, as a big-endian number. Bit 0 is the highest of the part's first byte.
struct Place {
  PacketPart part = PacketPart::frame;
  unsigned first = 0;
  unsigned width = 0;  ///< 0 for no place.
  unsigned shift = 0;

  /// For a length that the header counts in words, and the field in bytes.
  constexpr Place shifted_left(unsigned bits) const { return {part, first, width, bits}; }

  /// How many bytes it touches, and how many bits of the last come after it.
  constexpr unsigned bytes() const { return (first % 8 + width + 7) / 8; }
  constexpr unsigned bits_after() const { return 8 * bytes() - first % 8 - width; }
};

/// Places, by the bit at which they begin in a header. A wrong one stops the build.
namespace in {

constexpr Place part(PacketPart part, unsigned size, unsigned first, unsigned width) {
  if (width == 0 || first + width > size) fail("a place must lie within one part of a header");
  if (first % 8 + width > 32) fail("a place must lie within four bytes");
  return {part, first, width};
}

constexpr Place ethernet(unsigned first, unsigned width) {
  return part(PacketPart::ethernet, 96, first, width);
}
constexpr Place vlan(unsigned first, unsigned width) {
  return part(PacketPart::vlan, 16, first, width);
}
constexpr Place ipv4(unsigned first, unsigned width) {
  return part(PacketPart::ipv4, 160, first, width);
}
constexpr Place ipv6(unsigned first, unsigned width) {
  return part(PacketPart::ipv6, 320, first, width);
}
constexpr Place tcp_or_udp(unsigned first, unsigned width) {
  return part(PacketPart::ports, 32, first, width);
}

constexpr Place tcp(unsigned first, unsigned width) {
  if (first < 32) return part(PacketPart::tcp_ports, 32, first, width);
  if (first < 128) return part(PacketPart::tcp, 96, first - 32, width);
  return part(PacketPart::tcp_end, 32, first - 128, width);
}

constexpr Place udp(unsigned first, unsigned width) {
  if (first < 32) return part(PacketPart::udp_ports, 32, first, width);
  return part(PacketPart::udp, 32, first - 32, width);
}

}  // namespace in

/// A value that lies in no one place, and that each parser works out for itself.
enum class Derived {
  no,
  frame_length,  ///< On the wire.
  ether_type,    ///< The outermost.
  ip_length,     ///< With IPv6's header. Where the header says 0, the rest of the frame.
  protocol,      ///< For IPv6, the one after the extension headers.
  state,         ///< A StateField, which comes from a table of flows or hosts.
};

/// An unsigned value that a data plane reads from a packet's headers.
struct PacketField {
  std::string_view name;  ///< Wireshark's, but for `l4.*` and the words of IPv6 addresses.
  unsigned width;
  PacketPart part;
  Place place{};
  Place in_ipv6{};  ///< Only for a field of both versions, whose `place` is then in IPv4.
  Derived derived = Derived::no;

  constexpr PacketField(std::string_view own_name, unsigned bits, Place at, Place or_at = {})
      : name(own_name), width(bits), part(at.part), place(at), in_ipv6(or_at) {
    if (bits > 32 || at.width + at.shift > bits || or_at.width + or_at.shift > bits) {
      fail("a field's type must hold its value, in at most 32 bits");
    }
    if (or_at.width == 0) return;
    if (at.part != PacketPart::ipv4 || or_at.part != PacketPart::ipv6) {
      fail("of two places, the first must be in IPv4 and the second in IPv6");
    }
    part = PacketPart::ip;
  }

  constexpr PacketField(std::string_view own_name, unsigned bits, Derived how)
      : name(own_name), width(bits), part(PacketPart::frame), derived(how) {
    if (how == Derived::ether_type) part = PacketPart::ether_type;
    if (how == Derived::ip_length || how == Derived::state) part = PacketPart::ip;
    if (how == Derived::protocol) part = PacketPart::protocol;
  }

  /// False for the fields that a frame can have without being IP.
  constexpr bool needs_ip() const { return part >= PacketPart::ip; }

  /// True if an IP packet can lack it.
  constexpr bool may_be_absent() const {
    return part != PacketPart::frame && part != PacketPart::ip && part != PacketPart::protocol;
  }
};

}  // namespace innet::detail
