#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace innet::detail {

using Octets = std::span<const std::uint8_t>;

/// The big-endian number in up to four bytes at `offset`, or 0 if `bytes` ends too soon.
constexpr std::uint32_t number_at(Octets bytes, std::size_t offset, std::size_t size) {
  if (bytes.size() < offset + size) return 0;
  std::uint32_t number = 0;
  for (std::size_t i = 0; i < size; ++i) number = number << 8U | bytes[offset + i];
  return number;
}

/// Where a packet's outermost headers are. Each span has the size given, or is empty.
struct PacketHeaders {
  Octets ipv4;   ///< 20 bytes.
  Octets ipv6;   ///< 40 bytes.
  Octets ports;  ///< 4 bytes, of TCP or UDP.
  Octets tcp;    ///< The 12 bytes after the ports.
  Octets udp;    ///< The 4 bytes after the ports.
  std::uint32_t wire_length = 0;
  std::uint32_t ether_type = 0;  ///< The outermost.
  std::uint32_t vlan_id = 0;     ///< Of the first tag that is not 802.1ad's.
  std::uint32_t protocol = 0;    ///< After the extension headers.
  bool has_vlan_id = false;
  /// What Ethernet would carry of a frame on another link: its type, and the bytes after that.
  std::uint32_t carried_type = 0;
  std::uint32_t carried_length = 0;
  bool cut_short = false;  ///< A header was on the wire, but is not all in the capture.
};

inline constexpr std::uint32_t tcp_protocol = 6;
inline constexpr std::uint32_t udp_protocol = 17;

/// True for the IPv6 headers that stand between the fixed one and the protocol's.
constexpr bool is_ipv6_extension(std::uint32_t kind) {
  return kind == 0 || kind == 43 || kind == 44 || kind == 51 || kind == 60;
}

/// Finds the headers as the parser in codegen/detail/v1model_text.hpp does: change both together.
/// Call one of the public functions, for the header that the bytes begin with.
class HeaderParser {
 public:
  HeaderParser(Octets captured, PacketHeaders& found)
      : rest_(captured),
        on_wire_(std::max<std::size_t>(found.wire_length, captured.size())),
        found_(found) {}

  void ethernet() {
    const auto type = number_at(take(14), 12, 2);
    if (type >= 0x0600) found_.ether_type = type;  // A smaller one is a length.
    network(type);
  }

  void linux_cooked() { carried(number_at(take(16), 14, 2)); }
  void linux_cooked_v2() { carried(number_at(take(20), 0, 2)); }

  /// The address family is in the byte order, and has the number, of the system that captured it.
  void loopback() {
    auto family = number_at(take(4), 0, 4);
    if ((family & 0x00ff'ffffU) == 0) family >>= 24U;
    if (family == 2) carried(0x0800);
    if (family == 24 || family == 28 || family == 30) carried(0x86dd);
  }

  void raw_ip() {
    const auto version = number_at(peek(1), 0, 1) >> 4U;
    if (version == 4) carried(0x0800);
    if (version == 6) carried(0x86dd);
  }

 private:
  /// Goes on after the header of a link that is not Ethernet.
  void carried(std::uint32_t type) {
    found_.carried_type = type;
    found_.carried_length = static_cast<std::uint32_t>(on_wire_);
    network(type);
  }

  /// The next `size` bytes. If there are fewer it gives none, now and from then on.
  Octets peek(std::size_t size) {
    if (size <= rest_.size()) return rest_.first(size);
    if (size <= on_wire_) found_.cut_short = true;
    end_after(0);
    return {};
  }

  Octets take(std::size_t size) {
    const auto taken = peek(size);
    rest_ = rest_.subspan(taken.size());
    on_wire_ -= taken.size();
    return taken;
  }

  /// Leaves out the padding or trailer that follows the next `size` bytes.
  void end_after(std::size_t size) {
    rest_ = rest_.first(std::min(size, rest_.size()));
    on_wire_ = std::min(size, on_wire_);
  }

  /// Gives the EtherType that follows them.
  std::uint32_t skip_vlan_tags(std::uint32_t type) {
    while (type == 0x8100 || type == 0x9100 || type == 0x88a8) {
      if (!found_.has_vlan_id && type != 0x88a8 && !peek(2).empty()) {
        found_.vlan_id = number_at(rest_, 0, 2) & 0xfffU;
        found_.has_vlan_id = true;
      }
      type = number_at(take(4), 2, 2);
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
        return type < 0x0600 ? llc() : tags_and_ip(type);
    }
  }

  void tags_and_ip(std::uint32_t type) {
    type = skip_vlan_tags(type);
    if (type == 0x0800) ipv4();
    if (type == 0x86dd) ipv6();
  }

  void inner_ethernet() { tags_and_ip(number_at(take(14), 12, 2)); }

  /// Only SNAP with no organisation's code holds an EtherType.
  void llc() {
    const auto header = take(8);
    if (number_at(header, 0, 3) == 0xaaaa03 && number_at(header, 3, 3) == 0) {
      tags_and_ip(number_at(header, 6, 2));
    }
  }

  void pppoe() {
    const auto protocol = number_at(take(8), 6, 2);
    if (protocol == 0x21) ipv4();
    if (protocol == 0x57) ipv6();
  }

  void mpls() {
    auto label = take(4);
    while (!label.empty() && (label[2] & 1U) == 0) label = take(4);
    const auto version = number_at(peek(1), 0, 1) >> 4U;
    if (version == 4) ipv4();
    if (version == 6) ipv6();
    if (version != 0) return;
    take(4);  // A pseudowire's control word.
    inner_ethernet();
  }

  void nsh() {
    const auto header = take(8);
    const std::size_t words = number_at(header, 1, 1) & 63U;
    if (words < 2) return;
    take((words - 2) * 4);
    if (header[3] == 1) ipv4();
    if (header[3] == 2) ipv6();
    if (header[3] == 3) inner_ethernet();
  }

  void ipv4() {
    const auto header = take(20);
    if (number_at(header, 0, 1) >> 4U != 4) return;
    found_.ipv4 = header;
    found_.protocol = header[9];
    const auto size = std::size_t{header[0] & 15U} * 4;
    const auto length = number_at(header, 2, 2);
    const bool later_fragment = (number_at(header, 6, 2) & 0x1fffU) != 0;
    if (size < 20 || later_fragment) return;
    // Segmentation offload leaves the length 0.
    if (length != 0) end_after(std::max(length, 20U) - 20);
    take(size - 20);
    transport();
  }

  void ipv6() {
    const auto header = take(40);
    if (number_at(header, 0, 1) >> 4U != 6) return;
    found_.ipv6 = header;
    found_.protocol = header[6];
    // A jumbogram's length is 0, too.
    if (const auto length = number_at(header, 4, 2); length != 0) end_after(length);
    if (skip_extensions()) transport();
  }

  /// False if no transport header follows them.
  bool skip_extensions() {
    enum : std::uint32_t { fragment = 44, authentication = 51 };
    for (;;) {
      const auto kind = found_.protocol;
      if (!is_ipv6_extension(kind)) return true;
      const auto start = take(8);
      if (start.empty()) return false;
      found_.protocol = start[0];
      if (kind != fragment) {
        take(std::size_t{start[1]} * (kind == authentication ? 4 : 8));
      } else if (number_at(start, 2, 2) >> 3U != 0) {
        return false;
      }
    }
  }

  void transport() {
    if (found_.protocol == tcp_protocol) {
      found_.ports = take(4);
      found_.tcp = take(12);
    } else if (found_.protocol == udp_protocol) {
      found_.ports = take(4);
      found_.udp = take(4);
    }
  }

  Octets rest_;
  std::size_t on_wire_;  ///< The size that `rest_` would have, had all been captured.
  PacketHeaders& found_;
};

}  // namespace innet::detail
