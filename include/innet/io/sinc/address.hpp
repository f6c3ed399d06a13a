#pragma once

#include <arpa/inet.h>

#include <array>
#include <string>
#include <string_view>

#include <innet/sinc/group.hpp>

/// Addresses as text. They are numeric: nothing is looked up.
namespace innet::sinc {

/// Reads `192.0.2.1` or `2001:db8::1`, or throws Error.
inline Address parse_address(std::string_view text) {
  const std::string whole(text);
  Address bytes{};
  if (whole.find('\0') == std::string::npos) {
    if (inet_pton(AF_INET6, whole.c_str(), bytes.data()) == 1) return bytes;
    if (inet_pton(AF_INET, whole.c_str(), bytes.data()) == 1) {
      return detail::to_address(ConstBytes(bytes).first(4));
    }
  }
  detail::fail(innet::detail::quote(text), " is not a numeric IPv4 or IPv6 address");
}

/// Reads `192.0.2.1:4790`, `[2001:db8::1]:4790`, or a port alone for 127.0.0.1, or throws Error.
inline Peer parse_peer(std::string_view text) {
  const auto colon = text.rfind(':');
  std::string_view host = colon == std::string_view::npos ? "127.0.0.1" : text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const auto port = innet::detail::parse_number<std::uint16_t>(text.substr(colon + 1));
  if (!port || (!bracketed && host.find(':') != std::string_view::npos)) {
    detail::fail(innet::detail::quote(text), " is not like 4790, 127.0.0.1:4790 or [::1]:4790");
  }
  return {parse_address(host), *port};
}

/// In the form that `parse_peer` reads.
inline std::string to_string(const Peer& peer) {
  const bool v4 = is_ipv4(peer.address);
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(v4 ? AF_INET : AF_INET6, detail::wire_bytes(peer.address).data(), text.data(),
            INET6_ADDRSTRLEN);
  return detail::concat(v4 ? "" : "[", text.data(), v4 ? ":" : "]:", peer.port);
}

}  // namespace innet::sinc
