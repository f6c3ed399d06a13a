#pragma once

#include <optional>

#include <innet/firewall/packet_box.hpp>
#include <innet/net/packet.hpp>

namespace innet {
namespace detail::firewall {

/// Reads the fields from the outermost IP header on, as nftables does. targets/xdp/rules.h does
/// the same, and the tests compare both with the kernel.
class HeaderReader {
 public:
  explicit HeaderReader(const Packet& packet)
      : packet_(packet),
        headers_(packet.headers_),
        in_(headers_.ip_payload, headers_.ip_payload_on_wire),
        box_(packet.ip_version()) {}

  PacketBox run() {
    using enum FirewallField;
    static const HeaderField ttl_field("ip.ttl");
    static const HeaderField dsfield("ip.dsfield");
    set(source, big_endian<Uint128>(packet_.source_address()));
    set(destination, big_endian<Uint128>(packet_.destination_address()));
    set(ttl, packet_.read(ttl_field));
    set(dscp, packet_.read(dsfield) >> 2U);
    set(length, std::min(headers_.ip_length, 65'535U));
    const bool has_transport = box_.version() == 4 ? ipv4() : ipv6();
    const bool is_hidden = in_.cut_short();  // By the snap length, before the transport header.
    if (is_hidden && box_.version() == 6) box_ = box_.ignoring({protocol, fragment});
    if (!is_hidden) read_transport(has_transport);
    return box_;
  }

  /// After `run`: what the fragments of one datagram share.
  std::uint32_t identification() const { return identification_; }

 private:
  template <class Value>
  void set(FirewallField field, Value value) {
    box_.set(field, just(value));
  }

  void set_fragment(bool has_offset, bool has_more) {
    using enum Fragment;
    set(FirewallField::fragment, has_offset ? later : has_more ? first : whole);
  }

  // These two say whether a transport header may follow.

  bool ipv4() {
    const Octets header = headers_.ipv4;
    const auto offset = number_at(header, 6, 2);
    set_fragment((offset & 0x1fffU) != 0, (offset & 0x2000U) != 0);
    set(FirewallField::protocol, header[9]);
    identification_ = number_at(header, 4, 2);
    const auto size = std::size_t{header[0] & 15U} * 4;
    if (size < 20 || (offset & 0x1fffU) != 0) return false;
    in_.take(size - 20);
    return true;
  }

  static Extension extension_of(std::uint32_t number) {
    using enum Extension;
    return number == 0    ? hop_by_hop
           : number == 43 ? routing
           : number == 44 ? fragment
           : number == 60 ? destination
                          : none;
  }

  bool ipv6() {
    std::uint32_t next = headers_.ipv6[6];
    set(FirewallField::extension, extension_of(next));
    set_fragment(false, false);
    bool goes_on = true;
    while (goes_on && extension_of(next) != Extension::none) {
      const auto start = in_.take(8);
      if (start.empty()) break;
      if (extension_of(next) == Extension::fragment) {
        identification_ = number_at(start, 4, 4);
        goes_on = number_at(start, 2, 2) >> 3U == 0;
        // A first fragment that is also the last is whole, unless an earlier header says not.
        if (!goes_on || (start[3] & 1U) != 0) set_fragment(!goes_on, true);
      } else {
        in_.take(std::size_t{start[1]} * 8);
      }
      next = start[0];
    }
    set(FirewallField::protocol, next);
    return goes_on && extension_of(next) == Extension::none;
  }

  /// What the snap length cut off is left with every value.
  void read_transport(bool may_follow) {
    using enum FirewallField;
    const auto size = may_follow ? in_.on_wire() : 0;
    const bool is_tcp = box_[protocol] == just(tcp_protocol);
    const bool has_ports = is_tcp || box_[protocol] == just(udp_protocol);
    const auto level = size < 4               ? Transport::none
                       : is_tcp && size >= 16 ? Transport::flags
                                              : Transport::ports;
    set(transport, level);
    const auto bytes = in_.rest();
    const auto read = [&](FirewallField field, bool is_there, std::size_t at) {
      if (!is_there || level == Transport::none) return set(field, 0);
      if (bytes.size() >= at + 2) set(field, number_at(bytes, at, 2));
    };
    read(source_port, has_ports, 0);
    read(destination_port, has_ports, 2);
    read(first_word, !has_ports, 0);
    read(second_word, !has_ports, 2);
    if (level == Transport::flags && bytes.size() < 14) return;
    const unsigned flags = level == Transport::flags ? bytes[13] : 0U;
    for (unsigned bit = 0; bit < 8; ++bit) set(tcp_flag(bit), flags >> bit & 1U);
  }

  const Packet& packet_;
  const PacketHeaders& headers_;
  PacketCursor in_;
  PacketBox box_;
  std::uint32_t identification_ = 0;
};

}  // namespace detail::firewall

/// What a packet shows of the fields. Nothing if it has no IP header. The state, the interfaces and
/// whatever the snap length cut off have every value, and each other field has one.
inline std::optional<PacketBox> firewall_header(const Packet& packet) {
  if (packet.ip_version() == 0) return std::nullopt;
  return detail::firewall::HeaderReader(packet).run();
}

}  // namespace innet
