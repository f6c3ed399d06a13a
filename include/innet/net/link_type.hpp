#pragma once

#include <cstdint>
#include <optional>
#include <utility>

namespace innet {

/// The header that a packet begins with.
enum class LinkType {
  ethernet,
  linux_cooked,
  linux_cooked_v2,
  loopback,  ///< BSD's, in either byte order.
  raw_ip,    ///< IPv4 or IPv6.
  nflog,     ///< Netfilter's log, in either byte order.
  ppp,       ///< With or without the address and control bytes.
  ppp_with_direction,
  pppd,   ///< PPP with a direction in place of the address.
  pppoe,  ///< With no Ethernet header.
  cisco_hdlc,
  ieee802_11,
  radiotap,  ///< This and the next two come before an 802.11 header.
  prism,
  avs,
  ppi,  ///< It names the link that follows.
};

namespace detail {

/// From the number that a capture file holds. Nothing for a link that innet does not read.
constexpr std::optional<LinkType> link_type_numbered(std::uint32_t number) {
  using enum LinkType;
  constexpr std::pair<std::uint32_t, LinkType> numbers[] = {
      {0, loopback},
      {1, ethernet},
      {9, ppp},
      {50, ppp},
      {51, pppoe},
      {101, raw_ip},
      {104, cisco_hdlc},
      {105, ieee802_11},
      {108, loopback},
      {112, cisco_hdlc},
      {113, linux_cooked},
      {119, prism},
      {127, radiotap},
      {163, avs},
      {166, pppd},
      {192, ppi},
      {204, ppp_with_direction},
      {228, raw_ip},
      {229, raw_ip},
      {239, nflog},
      {276, linux_cooked_v2},
  };
  for (const auto& [own, link] : numbers) {
    if (own == number) return link;
  }
  return std::nullopt;
}

}  // namespace detail
}  // namespace innet
