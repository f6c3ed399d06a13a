#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <innet/core/bits.hpp>
#include <innet/net/detail/cursor.hpp>

/// Each function passes over a link's headers, and gives the EtherType of what follows, if any
/// does.
namespace innet::detail::links {

using Payload = std::optional<std::uint32_t>;

/// Only SNAP with no organisation's code holds an EtherType.
inline Payload snap(PacketCursor& in) {
  const auto header = in.take(8);
  if (number_at(header, 0, 3) != 0xaaaa03 || number_at(header, 3, 3) != 0) return std::nullopt;
  return number_at(header, 6, 2);
}

/// `padded` says that the driver has padded the header to a multiple of four bytes.
inline Payload ieee802_11(PacketCursor& in, bool padded = false) {
  enum : std::uint32_t {  // Of the frame control field.
    version_and_type = 0x000f,
    data = 0x0008,
    no_body = 0x0040,
    has_qos = 0x0080,
    to_ds = 0x0100,
    from_ds = 0x0200,
    more_fragments = 0x0400,
    encrypted = 0x4000,
    has_ht_control = 0x8000,
  };
  enum : std::uint32_t { aggregate = 0x0080, has_mesh_control = 0x0100 };  // Of the QoS field.

  const auto control = little_endian_at(in.peek(2), 0, 2);
  const auto has = [&](std::uint32_t bits) { return (control & bits) == bits; };
  if ((control & version_and_type) != data || has(no_body) || has(encrypted)) return std::nullopt;
  const std::size_t qos_at = has(to_ds | from_ds) ? 30 : 24;
  const std::size_t size = qos_at + (has(has_qos | has_ht_control) ? 6 : has(has_qos) ? 2 : 0);
  const auto header = in.take(padded ? round_up(size, 4) : size);
  // Some drivers join the fragments and keep the last one's number. So only SNAP tells a last
  // fragment from a whole frame.
  if (has(more_fragments) && (number_at(header, 22, 1) & 15U) != 0) return std::nullopt;

  const auto qos = has(has_qos) ? little_endian_at(header, qos_at, 2) : 0;
  if ((qos & aggregate) != 0) in.end_after(number_at(in.take(14), 12, 2));  // The first subframe.
  // Outside a mesh that bit has other meanings, but there the next byte is SNAP's 0xaa.
  if ((qos & has_mesh_control) != 0 && has(from_ds)) {
    const std::size_t addresses = number_at(in.peek(1), 0, 1);
    if (addresses <= 2) in.take(6 + 6 * addresses);
  }
  return snap(in);
}

/// The Flags field is the second, after a timestamp of eight bytes. Either may be absent.
inline std::uint32_t radiotap_flags(Octets header) {
  const auto present = little_endian_at(header, 4, 4);
  std::size_t at = 8;
  while (little_endian_at(header, at - 4, 4) >> 31U != 0) at += 4;  // More words of presence bits.
  if ((present & 1U) != 0) at = round_up(at, 8) + 8;
  return (present & 2U) != 0 ? number_at(header, at, 1) : 0;
}

inline Payload radiotap(PacketCursor& in) {
  enum : std::uint32_t { ends_in_checksum = 0x10, padded = 0x20 };
  const auto size = little_endian_at(in.peek(8), 2, 2);
  if (size < 8) return std::nullopt;
  const auto flags = radiotap_flags(in.take(size));
  if ((flags & ends_in_checksum) != 0 && in.on_wire() >= 4) in.end_after(in.on_wire() - 4);
  return ieee802_11(in, (flags & padded) != 0);
}

inline Payload avs(PacketCursor& in) {
  in.take(number_at(in.peek(8), 4, 4));
  return ieee802_11(in);
}

/// Some drivers write an AVS header, or none, under Prism's link type.
inline Payload prism(PacketCursor& in) {
  const auto start = in.peek(4);
  if (number_at(start, 0, 4) >> 4U == 0x8021100) return avs(in);
  const auto is_prism = [](std::uint32_t code) { return code == 0x41 || code == 0x44; };
  if (is_prism(number_at(start, 0, 4)) || is_prism(little_endian_at(start, 0, 4))) in.take(144);
  return ieee802_11(in);
}

}  // namespace innet::detail::links
