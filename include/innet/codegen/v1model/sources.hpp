#pragma once

#include <string>

#include <innet/codegen/generated/v1model.hpp>
#include <innet/codegen/p4/members.hpp>
#include <innet/net/fields.hpp>

/// P4 expressions for the packet fields, on what targets/v1model/parser.p4 has found.
namespace innet::detail::p4 {

/// The P4 header has the part's name, but TCP and UDP share `ports`.
inline std::string header_of(PacketPart part) {
  const bool is_ports = part == PacketPart::tcp_ports || part == PacketPart::udp_ports;
  return concat("hdr.", name_of(is_ports ? PacketPart::ports : part));
}

/// The condition on which a packet has the part, for any part but `frame`.
inline std::string presence_of(PacketPart part) {
  if (part == PacketPart::ether_type) return "hdr.ethernet.ether_type >= 0x0600";
  if (part == PacketPart::vlan) return "meta.has_vlan == 1";
  if (part == PacketPart::tcp_ports) return "hdr.ports.isValid() && meta.protocol == TCP";
  if (part == PacketPart::udp_ports) return "hdr.ports.isValid() && meta.protocol == UDP";
  return has_places(part) ? header_of(part) + ".isValid()"
                          : "hdr.ipv4.isValid() || hdr.ipv6.isValid()";
}

inline std::string if_present(PacketPart part, std::string_view value, std::string_view otherwise) {
  return concat(presence_of(part), " ? (bit<32>) ", value, " : ", otherwise);
}

inline std::string bits_at(const Place& place) {
  std::vector<std::string> pieces;
  if (place.part == PacketPart::vlan) {
    pieces.push_back(Slice{"meta.vlan", 16, 16 - place.first - place.width, place.width}.text());
  } else {
    const auto header = header_of(place.part);
    for (const Slice& slice :
         members_at(generated::v1model_main_p4, header, place.first, place.width)) {
      pieces.push_back(slice.text());
    }
  }
  if (place.shift > 0) pieces.push_back(concat(place.shift, "w0"));
  return pieces.size() == 1 ? pieces[0] : concat("(", join(pieces, " ++ "), ")");
}

/// The field as a bit<32>, which is 0 if the packet lacks it.
inline std::string value_of(const PacketField& field) {
  const auto by_version = [](std::string_view in_ipv4, std::string_view in_ipv6) {
    return if_present(PacketPart::ipv4, in_ipv4,
                      concat("(", if_present(PacketPart::ipv6, in_ipv6, "0"), ")"));
  };
  switch (field.derived) {
    case Derived::frame_length:
      return "(bit<32>) std.packet_length";
    case Derived::ether_type:
      return if_present(field.part, "hdr.ethernet.ether_type", "0");
    case Derived::ip_length:
      return by_version("meta.ip_length", "meta.ip_length");
    case Derived::protocol:
      return by_version("hdr.ipv4.protocol", "meta.protocol");
    case Derived::state:
      fail(field.name, " is in no header");
    case Derived::no:
      break;
  }
  if (field.part == PacketPart::ip) return by_version(bits_at(field.place), bits_at(field.in_ipv6));
  return if_present(field.part, bits_at(field.place), "0");
}

}  // namespace innet::detail::p4
