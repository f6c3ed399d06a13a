#pragma once

#include <cstdint>
#include <optional>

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
  switch (number) {
    case 0:
    case 108:
      return LinkType::loopback;
    case 1:
      return LinkType::ethernet;
    case 9:
    case 50:
      return LinkType::ppp;
    case 51:
      return LinkType::pppoe;
    case 101:
    case 228:
    case 229:
      return LinkType::raw_ip;
    case 104:
    case 112:
      return LinkType::cisco_hdlc;
    case 105:
      return LinkType::ieee802_11;
    case 113:
      return LinkType::linux_cooked;
    case 119:
      return LinkType::prism;
    case 127:
      return LinkType::radiotap;
    case 163:
      return LinkType::avs;
    case 166:
      return LinkType::pppd;
    case 192:
      return LinkType::ppi;
    case 204:
      return LinkType::ppp_with_direction;
    case 239:
      return LinkType::nflog;
    case 276:
      return LinkType::linux_cooked_v2;
    default:
      return std::nullopt;
  }
}

}  // namespace detail
}  // namespace innet
