#pragma once

#include <array>
#include <string_view>
#include <vector>

#include <innet/codegen/generated/tna.hpp>
#include <innet/codegen/p4/members.hpp>
#include <innet/net/fields.hpp>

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
  any_frame = 7U,
  with_vlan = 1U << 3U,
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
    {"read_vlan_id", "meta.has_vlan == 1", 1},
    {"read_no_vlan_id", "meta.has_vlan == 0", 1},
    {"read_ipv4", "hdr.ipv4.isValid()", 2},
    {"read_extended_ipv6", "hdr.extension.isValid()", 2},
    {"read_ipv6", "hdr.ipv6.isValid() && !hdr.extension.isValid()", 2},
    {"read_no_ip", "!hdr.ipv4.isValid() && !hdr.ipv6.isValid()", 2},
    {"read_tcp", "hdr.tcp.isValid()", 3},
    {"read_udp", "hdr.udp.isValid()", 3},
    {"read_no_transport", "!hdr.tcp.isValid() && !hdr.udp.isValid()", 3},
});

/// In these cases, some bits of a packet field are `(bits << shift) + addend`.
struct Source {
  Cases cases;
  p4::Slice bits;
  unsigned shift = 0;
  unsigned addend = 0;
};

/// Adds a source for each member of a P4 header that holds some of the place.
inline void add_sources_at(const Place& place, std::vector<Source>& sources) {
  const auto add = [&](Cases when, std::string_view header, unsigned start) {
    auto shift = place.shift + place.width;
    for (auto& bits :
         p4::members_at(generated::tna_main_p4, header, start + place.first, place.width)) {
      shift -= bits.width;
      sources.push_back({when, std::move(bits), shift});
    }
  };
  const auto part = place.part;
  if (part == PacketPart::vlan) {
    sources.push_back(
        {with_vlan, {"meta.vlan", 16, 16 - place.first - place.width, place.width}, place.shift});
  }
  if (part == PacketPart::ethernet) add(any_frame, "hdr.ethernet", 0);
  if (part == PacketPart::ipv4) add(ipv4, "hdr.ipv4", 0);
  if (part == PacketPart::ipv6) add(ipv6, "hdr.ipv6", 0);
  if (part == PacketPart::ports || part == PacketPart::tcp_ports) add(tcp, "hdr.tcp", 0);
  if (part == PacketPart::tcp) add(tcp, "hdr.tcp", 32);
  if (part == PacketPart::tcp_end) add(tcp, "hdr.tcp", 128);
  if (part == PacketPart::ports || part == PacketPart::udp_ports) add(udp, "hdr.udp", 0);
  if (part == PacketPart::udp) add(udp, "hdr.udp", 32);
}

/// In a case that none of these has, the packet lacks the field.
inline std::vector<Source> sources_of(const PacketField& field) {
  switch (field.derived) {
    case Derived::frame_length:
    case Derived::state:
      return {};  // Ingress is not told a frame's length, and state.hpp makes the others.
    case Derived::ether_type:
      return {{tagged, {"hdr.vlan[0].ether_type", 16}}, {untagged, {"hdr.ether_type.value", 16}}};
    case Derived::ip_length:
      return {{ipv4, {"hdr.ipv4.total_length", 16}},
              {ipv6, {"hdr.ipv6.payload_length", 16}, 0, 40}};
    case Derived::protocol:
      return {{ipv4, {"hdr.ipv4.protocol", 8}},
              {extended_ipv6, {"hdr.extension.next_header", 8}},
              {plain_ipv6, {"hdr.ipv6.next_header", 8}}};
    case Derived::no:
      break;
  }
  std::vector<Source> sources;
  add_sources_at(field.place, sources);
  add_sources_at(field.in_ipv6, sources);
  return sources;
}

}  // namespace innet::detail::tna
