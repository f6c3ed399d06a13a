#pragma once

#include <cstdint>
#include <optional>

#include <innet/io/wire.hpp>

/// The Ethernet frames around ML-NIC's payloads, for a raw socket or a capture.
namespace innet::wire {

/// What marks a frame as a request or a reply, and the UDP port that answers.
inline constexpr std::uint16_t request_ether_type = 0x4d49;
inline constexpr std::uint16_t reply_ether_type = 0x4d4f;
inline constexpr std::uint16_t server_port = 5005;

/// Addresses are numbers: 192.0.2.1 is 0xc0000201.
struct Endpoint {
  std::uint64_t mac = 0;
  std::uint32_t ip = 0;
  std::uint16_t port = server_port;
};

}  // namespace innet::wire

namespace innet::detail {

inline constexpr std::size_t largest_udp_payload = 65'507;

/// The parts of a frame that holds one whole UDP datagram.
struct WireFrame {
  wire::View link;  ///< The MACs and VLAN tags.
  wire::View ip;    ///< Without options.
  wire::View udp;
  wire::View payload;
};

/// Like the generated P4, it takes four VLAN tags and checks no checksum.
inline std::optional<WireFrame> parse_wire_frame(wire::View frame, std::uint16_t ether_type) {
  const auto word = [&](std::size_t at) {
    return at + 2 <= frame.size() ? big_endian(frame.subspan(at, 2)) : 0;
  };
  const auto is_tag = [](auto type) { return type == 0x8100 || type == 0x88a8 || type == 0x9100; };
  std::size_t link = 12;
  while (link < 12 + 4 * 4 && is_tag(word(link))) link += 4;

  const auto ip = link + 2;
  const auto udp = ip + 4 * (word(ip) >> 8U & 15U);
  const bool is_udp = word(ip) >> 12U == 4 && udp >= ip + 20 && (word(ip + 8) & 0xffU) == 17;
  const bool is_fragment = (word(ip + 6) & 0x3fffU) != 0;
  const auto end = udp + word(udp + 4);
  const bool is_whole =
      end >= udp + 8 && end <= ip + word(ip + 2) && ip + word(ip + 2) <= frame.size();
  if (word(link) != ether_type || !is_udp || is_fragment || !is_whole) return std::nullopt;
  if (word(ether_type == wire::request_ether_type ? udp + 2 : udp) != wire::server_port) {
    return std::nullopt;
  }
  return WireFrame{frame.first(link), frame.subspan(ip, 20), frame.subspan(udp, 8),
                   frame.subspan(udp + 8, end - udp - 8)};
}

/// The header fields of a frame that do not follow from its addresses and length.
struct WireHeaders {
  std::uint16_t ether_type;
  wire::View tags{};
  std::uint64_t dsfield = 0;
  std::uint64_t id_to_protocol = 0x0001'0000'4011;  ///< Id 1, no flags, TTL 64, UDP.
};

inline wire::Bytes build_wire_frame(const wire::Endpoint& from, const wire::Endpoint& to,
                                    const WireHeaders& headers, wire::View payload) {
  if (payload.size() > largest_udp_payload)
    fail("a payload of ", payload.size(), " bytes does not fit UDP");
  wire::Bytes frame;
  const auto put = [&](std::uint64_t value, std::size_t bytes) {
    append_big_endian(frame, value, bytes);
  };
  put(to.mac, 6);
  put(from.mac, 6);
  frame.insert(frame.end(), headers.tags.begin(), headers.tags.end());
  put(headers.ether_type, 2);

  const auto first_words = (0x4500 | headers.dsfield) << 16U | (28 + payload.size());
  // A sum in ones' complement of 16-bit words is a remainder, since 2^16 leaves 1.
  const auto sum = first_words + headers.id_to_protocol + from.ip + to.ip;
  put(first_words, 4);
  put(headers.id_to_protocol, 6);
  put((0xffff - sum % 0xffff) % 0xffff, 2);
  put(from.ip, 4);
  put(to.ip, 4);

  put(from.port, 2);
  put(to.port, 2);
  put(8 + payload.size(), 2);
  put(0, 2);  // No checksum.
  frame.insert(frame.end(), payload.begin(), payload.end());
  return frame;
}

}  // namespace innet::detail

namespace innet::wire {

/// Throws Error if the payload is too long for UDP.
inline Bytes request_frame(const Endpoint& client, const Endpoint& server, View payload) {
  return detail::build_wire_frame(client, server, {request_ether_type}, payload);
}

/// The payload within `frame`. Nothing if that is foreign, cut short or a fragment.
inline std::optional<View> request_payload(View frame) {
  const auto parts = detail::parse_wire_frame(frame, request_ether_type);
  return parts ? std::optional(parts->payload) : std::nullopt;
}

/// The frame that takes `payload` back to the sender of `request`, in the same VLANs.
/// Nothing if `request_payload` refuses the request, or if the payload is too long for UDP.
inline std::optional<Bytes> reply_frame(View request, View payload) {
  const auto parts = detail::parse_wire_frame(request, request_ether_type);
  if (!parts || payload.size() > detail::largest_udp_payload) return std::nullopt;
  const auto at = [](View part, std::size_t first, std::size_t bytes) {
    return detail::big_endian(part.subspan(first, bytes));
  };
  const View link = parts->link;
  const View ip = parts->ip;
  const Endpoint server{at(link, 0, 6), static_cast<std::uint32_t>(at(ip, 16, 4))};
  const Endpoint client{at(link, 6, 6), static_cast<std::uint32_t>(at(ip, 12, 4)),
                        static_cast<std::uint16_t>(at(parts->udp, 0, 2))};
  return detail::build_wire_frame(
      server, client, {reply_ether_type, link.subspan(12), ip[1], at(ip, 4, 6)}, payload);
}

/// As `request_payload`, for a reply.
inline std::optional<View> reply_payload(View frame) {
  const auto parts = detail::parse_wire_frame(frame, reply_ether_type);
  return parts ? std::optional(parts->payload) : std::nullopt;
}

}  // namespace innet::wire
