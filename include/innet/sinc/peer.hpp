#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include <innet/sinc/detail/bytes.hpp>

namespace innet::sinc {

/// An IPv6 address, or an IPv4 one as ::ffff:a.b.c.d.
using Address = std::array<std::uint8_t, 16>;

/// Where a packet comes from or goes. A Switch only hands it back, so over Ethernet it may hold a
/// MAC address and a port of the caller's.
struct Peer {
  Address address{};
  std::uint16_t port = 0;
  std::uint32_t network = 0;  ///< The VNI.

  constexpr bool operator==(const Peer&) const = default;
};

constexpr bool is_ipv4(const Address& address) {
  return detail::get<std::uint64_t>(address.data()) == 0 &&
         detail::get<std::uint32_t>(&address[8]) == 0xffff;
}

constexpr bool is_loopback(const Address& address) {
  if (is_ipv4(address)) return address[12] == 127;
  return detail::get<std::uint64_t>(address.data()) == 0 &&
         detail::get<std::uint64_t>(&address[8]) == 1;
}

/// Datagrams to this UDP port are taken for RoCEv2.
inline constexpr std::uint16_t roce_port = 4791;

namespace detail {

/// From the 4 or 16 bytes of an IP header.
constexpr Address to_address(ConstBytes bytes) {
  Address address{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  std::copy_backward(bytes.begin(), bytes.end(), address.end());
  return address;
}

constexpr ConstBytes wire_bytes(const Address& address) {
  return ConstBytes(address).last(is_ipv4(address) ? 4 : 16);
}

}  // namespace detail
}  // namespace innet::sinc
