#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <innet/core/error.hpp>
#include <innet/net/detail/field_values.hpp>
#include <innet/net/link_type.hpp>

namespace innet {
namespace detail::firewall {
class HeaderReader;
}

/// One of the fields in docs/reference/packets.md, looked up once to be read from many packets.
class HeaderField {
 public:
  /// Throws an Error that lists the known names, if `name` is not among them.
  explicit HeaderField(std::string_view name) {
    if (detail::find_state_field(name) != nullptr)
      detail::fail(detail::quote(name), " is in no header; a FlowTable gives it");
    const auto index = detail::header_field_index(name);
    if (index == detail::packet_fields.size()) {
      detail::fail(detail::quote(name), " is not a known packet field; use ",
                   detail::join(names(), ", "));
    }
    read_ = detail::host::readers[index];
    part_ = detail::packet_fields[index].part;
  }

  /// Of all the fields, in the order in which `innet features` prints them.
  static std::vector<std::string_view> names() {
    std::vector<std::string_view> all(detail::packet_fields.size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = detail::packet_fields[i].name;
    return all;
  }

 private:
  friend class Packet;
  std::uint32_t (*read_)(const detail::PacketHeaders&);
  detail::PacketPart part_;
};

/// A view of a packet's outermost headers. It takes any bytes, and never copies, allocates or
/// throws. What the packet lacks is 0, or empty.
class Packet {
 public:
  /// `captured` must outlive the packet. `wire_length` is its size before any snap length.
  Packet(LinkType link, std::span<const std::uint8_t> captured, std::size_t wire_length,
         std::uint64_t time = 0)
      : link_(link), time_(time) {
    detail::find_headers(link, captured, wire_length, headers_);
  }

  LinkType link() const { return link_; }

  /// In nanoseconds, on any clock. A capture's begins in 1970.
  std::uint64_t time() const { return time_; }

  /// 6 bytes, on Ethernet alone.
  std::span<const std::uint8_t> source_mac() const {
    return headers_.ethernet.empty() ? headers_.ethernet : headers_.ethernet.subspan(6, 6);
  }

  /// 4, 6, or 0 if there is no IP header.
  unsigned ip_version() const { return !headers_.ipv4.empty() ? 4 : headers_.ipv6.empty() ? 0 : 6; }

  /// 4 or 16 bytes, in network order.
  std::span<const std::uint8_t> source_address() const { return address(0); }
  std::span<const std::uint8_t> destination_address() const { return address(1); }

  /// For IPv6, the protocol after the extension headers.
  std::uint8_t protocol() const {
    return static_cast<std::uint8_t>(detail::host::ip_protocol(headers_));
  }

  /// TCP's or UDP's. A later fragment has none.
  std::uint16_t source_port() const { return port(0); }
  std::uint16_t destination_port() const { return port(1); }

  std::uint32_t read(HeaderField field) const { return field.read_(headers_); }

  /// UDP lacks `tcp.flags`, IPv6 lacks `ip.src`, a later fragment lacks ports, and so on.
  bool has(HeaderField field) const { return detail::host::has(headers_, field.part_); }

  /// True if the snap length hides the field's value, or whether the packet had the field.
  bool is_cut_off(HeaderField field) const {
    return detail::host::is_cut_off(headers_, field.part_);
  }

  /// The packet with the `frame.len` and `eth.type` that a switch would see on Ethernet, which pads
  /// a frame to 60 bytes. Nothing for a frame that only its own link can carry.
  std::optional<Packet> on_ethernet() const {
    if (link_ == LinkType::ethernet) return *this;
    if (headers_.carried_type == 0 && ip_version() == 0) return std::nullopt;
    Packet converted = *this;
    converted.link_ = LinkType::ethernet;
    converted.headers_.wire_length = std::clamp(headers_.carried_length, 46U, UINT32_MAX - 14) + 14;
    converted.headers_.ether_type = headers_.carried_type;
    return converted;
  }

  /// True if the snap length cut into the headers, so that fields which the packet had read as 0.
  bool headers_cut_short() const { return headers_.cut_short; }

 private:
  friend class FlowTable;
  friend class detail::firewall::HeaderReader;

  std::span<const std::uint8_t> address(std::size_t which) const {
    if (!headers_.ipv4.empty()) return headers_.ipv4.subspan(12 + 4 * which, 4);
    if (!headers_.ipv6.empty()) return headers_.ipv6.subspan(8 + 16 * which, 16);
    return {};
  }

  std::uint16_t port(std::size_t which) const {
    return static_cast<std::uint16_t>(detail::number_at(headers_.ports, 2 * which, 2));
  }

  LinkType link_;
  std::uint64_t time_;
  detail::PacketHeaders headers_;
};

}  // namespace innet
