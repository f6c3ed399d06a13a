#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include <innet/net/detail/links.hpp>
#include <innet/net/fields.hpp>

namespace innet::detail {

/// Where a packet's outermost headers are. Each span has the size given, or is empty.
struct PacketHeaders {
  Octets ethernet;    ///< 14 bytes, on that link alone.
  Octets ipv4;        ///< 20 bytes.
  Octets ipv6;        ///< 40 bytes.
  Octets ports;       ///< 4 bytes, of TCP or UDP.
  Octets tcp;         ///< The 12 bytes after the ports.
  Octets udp;         ///< The 4 bytes after the ports.
  Octets ip_payload;  ///< All that was captured after the IP header's fixed part.
  std::uint32_t ip_payload_on_wire = 0;
  std::uint32_t wire_length = 0;
  std::uint32_t ether_type = 0;  ///< The outermost.
  std::uint32_t ip_length = 0;
  std::uint32_t protocol = 0;  ///< After the extension headers, and IPv4's authentication header.
  /// What Ethernet would carry of a frame on another link: its type, and the bytes after that.
  std::uint32_t carried_type = 0;
  std::uint32_t carried_length = 0;
  std::array<std::uint8_t, 2> vlan{};  ///< After the type, in the first tag that is not 802.1ad's.
  bool has_vlan = false;
  bool has_tcp_end = false;  ///< The 4 bytes after `tcp` are there too.
  bool cut_short = false;    ///< A header was on the wire, but is not all in the capture.
};

inline constexpr std::uint32_t tcp_protocol = 6;
inline constexpr std::uint32_t udp_protocol = 17;

/// Unless a field lies in the last 4 bytes of TCP's header, a capture without them is not cut
/// short.
inline constexpr bool reads_tcp_end =
    std::any_of(packet_fields.begin(), packet_fields.end(),
                [](const PacketField& field) { return field.part == PacketPart::tcp_end; });

/// True if `protocol` is still that of a header between the IP header and the transport's.
constexpr bool is_at_extension(const PacketHeaders& headers) {
  const auto kind = headers.protocol;
  const bool of_ipv6 = kind == 0 || kind == 43 || kind == 44 || kind == 60;
  return kind == 51 || (of_ipv6 && !headers.ipv6.empty());
}

/// Finds the headers. Each target that reads packets has a parser in targets/, which the tests
/// compare with this.
class HeaderParser {
 public:
  /// `run` fills `found`, which must begin empty.
  HeaderParser(LinkType link, Octets captured, std::size_t wire_length, PacketHeaders& found)
      : link_(link), in_(captured, std::min<std::size_t>(wire_length, UINT32_MAX)), found_(found) {
    // The direction is a note by the capturing program, which tshark does not count.
    if (link == LinkType::ppp_with_direction && wire_length > 0) --wire_length;
    found_.wire_length = static_cast<std::uint32_t>(std::min<std::size_t>(wire_length, UINT32_MAX));
  }

  [[gnu::always_inline, gnu::flatten]] void run() {
    if (link_ == LinkType::ppi) link_ = links::link_in_ppi(in_).value_or(LinkType::ppi);
    const auto start = in_.rest();
    // Ethernet's way is apart, since the one result of all the links goes slowly through memory.
    constexpr std::uint32_t none = UINT32_MAX;
    const auto type = link_ == LinkType::ethernet
                          ? links::pass_over(LinkType::ethernet, in_).value_or(none)
                          : links::pass_over(link_, in_).value_or(none);
    if (type != none) {
      if (type >= 0x0600) found_.carried_type = type;  // A smaller one is a length.
      if (link_ == LinkType::ethernet) {
        found_.ethernet = start.first(14);
        found_.ether_type = found_.carried_type;
      }
      found_.carried_length = on_wire();
      network(type);
    }
    found_.cut_short = in_.cut_short();
  }

 private:
  std::uint32_t on_wire() const { return static_cast<std::uint32_t>(in_.on_wire()); }

  /// Gives the EtherType that follows them.
  std::uint32_t skip_vlan_tags(std::uint32_t type) {
    while (type == 0x8100 || type == 0x9100 || type == 0x88a8) {
      if (!found_.has_vlan && type != 0x88a8 && !in_.peek(2).empty()) {
        found_.vlan = {in_.rest()[0], in_.rest()[1]};
        found_.has_vlan = true;
      }
      type = number_at(in_.take(4), 2, 2);
    }
    return type;
  }

  void network(std::uint32_t type) {
    switch (type = skip_vlan_tags(type)) {
      case 0x8847:
      case 0x8848:
        return mpls();
      case 0x8864:
        return pppoe();
      case 0x894f:
        return nsh();
      case 0x4d49:
        return ipv4();  // A request for a label.
      default:
        return tags_and_ip(type < 0x0600 ? links::snap(in_).value_or(0) : type);
    }
  }

  void tags_and_ip(std::uint32_t type) {
    type = skip_vlan_tags(type);
    if (type == links::ipv4_type) ipv4();
    if (type == links::ipv6_type) ipv6();
  }

  void inner_ethernet() { tags_and_ip(number_at(in_.take(14), 12, 2)); }

  void pppoe() {
    const auto protocol = number_at(in_.take(8), 6, 2);
    if (protocol == 0x21) ipv4();
    if (protocol == 0x57) ipv6();
  }

  void mpls() {
    auto label = in_.take(4);
    while (!label.empty() && (label[2] & 1U) == 0) label = in_.take(4);
    if (number_at(in_.peek(1), 0, 1) >> 4U != 0) return tags_and_ip(links::raw_ip(in_).value_or(0));
    in_.take(4);  // A pseudowire's control word.
    inner_ethernet();
  }

  void nsh() {
    const auto header = in_.take(8);
    const std::size_t words = number_at(header, 1, 1) & 63U;
    if (words < 2) return;
    in_.take((words - 2) * 4);
    if (header[3] == 1) ipv4();
    if (header[3] == 2) ipv6();
    if (header[3] == 3) inner_ethernet();
  }

  /// Call it after an IP header's fixed part, which has `size` bytes. A packet that a card is yet
  /// to cut into segments has a `stated` length of 0, and fills its frame.
  void take_ip_length(std::uint32_t stated, std::uint32_t size) {
    found_.ip_length = stated == 0 ? on_wire() + size : stated;
    const auto payload = std::max(found_.ip_length, size) - size;
    // A cooked capture keeps Ethernet's own trailer. Any other is the link's checksum or padding.
    if (link_ != LinkType::linux_cooked && link_ != LinkType::linux_cooked_v2) {
      found_.carried_length = found_.carried_length - on_wire() + payload;
    }
    // Netfilter may log only the start of a packet, and its record does not say so.
    if (link_ == LinkType::nflog) in_.set_on_wire(payload);
    in_.end_after(payload);
    found_.ip_payload = in_.rest();
    found_.ip_payload_on_wire = on_wire();
  }

  void ipv4() {
    const auto header = in_.take(20);
    if (number_at(header, 0, 1) >> 4U != 4) return;
    found_.ipv4 = header;
    found_.protocol = header[9];
    take_ip_length(number_at(header, 2, 2), 20);
    const auto size = std::size_t{header[0] & 15U} * 4;
    const bool later_fragment = (number_at(header, 6, 2) & 0x1fffU) != 0;
    if (size < 20 || later_fragment) return;
    in_.take(size - 20);
    if (skip_extensions()) transport();
  }

  void ipv6() {
    constexpr std::uint32_t no_next_header = 59;
    const auto header = in_.take(40);
    if (number_at(header, 0, 1) >> 4U != 6) return;
    found_.ipv6 = header;
    found_.protocol = header[6];
    const auto payload = number_at(header, 4, 2);  // A jumbogram's is 0, too.
    take_ip_length(payload == 0 && found_.protocol != no_next_header ? 0 : payload + 40, 40);
    if (skip_extensions()) transport();
  }

  /// False if no transport header follows them.
  bool skip_extensions() {
    enum : std::uint32_t { fragment = 44, authentication = 51 };
    while (is_at_extension(found_)) {
      const auto kind = found_.protocol;
      const auto start = in_.take(8);
      if (start.empty()) return false;
      found_.protocol = start[0];
      if (kind != fragment) {
        in_.take(std::size_t{start[1]} * (kind == authentication ? 4 : 8));
      } else if (number_at(start, 2, 2) >> 3U != 0) {
        return false;
      }
    }
    return true;
  }

  void transport() {
    if (found_.protocol == tcp_protocol) {
      found_.ports = in_.take(4);
      found_.tcp = in_.take(12);
      if constexpr (reads_tcp_end) found_.has_tcp_end = !in_.take(4).empty();
    } else if (found_.protocol == udp_protocol) {
      found_.ports = in_.take(4);
      found_.udp = in_.take(4);
    }
  }

  LinkType link_;
  PacketCursor in_;
  PacketHeaders& found_;
};

/// It is one function, so that the parser stays in registers, however large the source is.
[[gnu::flatten, gnu::noinline]] inline void find_headers(LinkType link, Octets captured,
                                                         std::size_t wire_length,
                                                         PacketHeaders& found) {
  HeaderParser(link, captured, wire_length, found).run();
}

}  // namespace innet::detail
