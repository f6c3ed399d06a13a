#pragma once

#include <array>
#include <string>
#include <string_view>

#include <innet/core/api.hpp>
#include <innet/firewall/diff.hpp>

/// Firewalls in words.
namespace innet {

constexpr std::string_view name_of(Access access) {
  return access == Access::allow ? "allow" : "deny";
}

constexpr std::string_view name_of(FirewallField field) {
  constexpr auto names = std::to_array<std::string_view>(
      {"version", "state", "fragment", "transport", "extension", "proto", "fin",  "syn",    "rst",
       "psh",     "ack",   "urg",      "ece",       "cwr",       "ttl",   "dscp", "length", "word1",
       "word2",   "sport", "dport",    "in",        "out",       "src",   "dst"});
  static_assert(names.size() == firewall_fields.size());
  return names[static_cast<std::size_t>(field)];
}

/// For a sentence, such as "the connection's state and the destination address".
INNET_API std::string describe(FieldSet fields);

/// The conditions that the box has, such as `ipv4 proto=tcp src=10.0.0.0/8 dport=22-25`.
INNET_API std::string describe(const PacketBox& packets);

/// Such as `deny by rule 3 on line 7`, or `allow by default`.
INNET_API std::string describe(const FirewallEntry& entry);

/// One line, with no end: both entries, and the packets.
INNET_API std::string describe(const FirewallChange& change);

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/firewall/impl/describe.hpp>
#endif
