#pragma once

#include <algorithm>
#include <array>

#include <innet/sinc/detail/bytes.hpp>
#include <innet/sinc/drops.hpp>

/// What carries NSH. What a reader returns points into its input. A writer copies the payload
/// after the header, and returns the bytes that it wrote: 0 if they, or a field, do not fit.
namespace innet::sinc {

/// How Ethernet marks NSH, and the UDP port and header size of VXLAN-GPE.
inline constexpr std::uint16_t nsh_ether_type = 0x894f;
inline constexpr std::uint16_t vxlan_gpe_port = 4790;
inline constexpr std::size_t vxlan_gpe_bytes = 8;

struct Ethernet {
  std::array<std::uint8_t, 6> destination{};
  std::array<std::uint8_t, 6> source{};
  ConstBytes tags{};  ///< 802.1Q and 802.1ad tags, of 4 bytes each.
  ConstBytes payload{};
};

/// Version 0, at the start of a UDP payload, with NSH as its next protocol.
struct VxlanGpe {
  std::uint32_t network = 0;  ///< The VNI: 24 bits.
  ConstBytes payload{};
};

constexpr Result<Ethernet> read_ethernet(ConstBytes in) noexcept {
  for (std::size_t at = 12; at + 2 <= in.size(); at += 4) {
    const auto type = detail::get<std::uint16_t>(&in[at]);
    if (type == 0x8100 || type == 0x88a8) continue;
    if (type != nsh_ether_type) return Drop::encapsulation;
    Ethernet frame{.tags = in.subspan(12, at - 12), .payload = in.subspan(at + 2)};
    std::copy_n(in.data(), 6, frame.destination.data());
    std::copy_n(&in[6], 6, frame.source.data());
    return frame;
  }
  return Drop::truncated;
}

constexpr std::size_t write_ethernet(Bytes out, const Ethernet& frame) noexcept {
  const std::size_t size = 14 + frame.tags.size() + frame.payload.size();
  if (out.size() < size || frame.tags.size() % 4 != 0) return 0;
  std::copy_n(frame.destination.data(), 6, out.data());
  std::copy_n(frame.source.data(), 6, &out[6]);
  std::uint8_t* const type = std::copy(frame.tags.begin(), frame.tags.end(), &out[12]);
  detail::put<std::uint16_t>(type, nsh_ether_type);
  std::copy(frame.payload.begin(), frame.payload.end(), type + 2);
  return size;
}

/// The flags are two reserved bits, two of version, I (a VNI), P (a next protocol), B and O (OAM).
constexpr Result<VxlanGpe> read_vxlan_gpe(ConstBytes in) noexcept {
  if (in.size() < vxlan_gpe_bytes) return Drop::truncated;
  if ((in[0] & 0x30U) != 0) return Drop::version;
  if ((in[0] & 0x01U) != 0) return Drop::oam;
  if ((in[0] & 0x0cU) != 0x0c || in[3] != 4) return Drop::encapsulation;
  return VxlanGpe{detail::get<std::uint32_t>(&in[4]) >> 8U, in.subspan(vxlan_gpe_bytes)};
}

constexpr std::size_t write_vxlan_gpe(Bytes out, const VxlanGpe& tunnel) noexcept {
  const std::size_t size = vxlan_gpe_bytes + tunnel.payload.size();
  if (out.size() < size || tunnel.network > 0xff'ffff) return 0;
  detail::put<std::uint32_t>(out.data(), 0x0c00'0004U);
  detail::put<std::uint32_t>(&out[4], tunnel.network << 8U);
  std::copy(tunnel.payload.begin(), tunnel.payload.end(), out.data() + vxlan_gpe_bytes);
  return size;
}

}  // namespace innet::sinc
