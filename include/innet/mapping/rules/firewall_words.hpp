#pragma once

#include <string>
#include <vector>

#include <innet/firewall/firewall.hpp>
#include <innet/schema/schema.hpp>

/// The features that hold a firewall's fields.
namespace innet::detail::firewall {

/// All of a field or, for `transport`, one of the two things that it says.
struct Column {
  FirewallField field;
  unsigned width;
  /// A packet field's, or `firewall.*` where no packet field reads as a firewall does.
  std::string name;
  /// For `transport`: the column is 1 if the packet has less than this.
  Transport lacks = Transport::none;

  /// The values of the column that the packets of `box` have.
  ValueRange values(const PacketBox& box) const {
    const auto [low, high] = box[field];
    if (field == FirewallField::transport) {
      const auto level = static_cast<Uint128>(lacks);
      // What follows from the other column need not be asked.
      if (lacks == Transport::ports ? low > level : high == 0) return {0, 1};
      return {high < level ? 1U : 0U, low < level ? 1U : 0U};
    }
    const bool is_last = high == PacketBox::domain(field, box.version()).high;
    return {low, is_last ? wide_low_bits(width) : high};
  }

  /// The feature for one of its 32-bit words, of `bits`.
  Feature feature(unsigned word, unsigned bits) const {
    const auto own = width > 32 ? concat(name, '.', word) : name;
    return {own, FeatureType(concat('u', bits)), name.starts_with("firewall.") ? "" : own};
  }
};

inline std::vector<Column> columns_for(unsigned ip_version) {
  using enum FirewallField;
  const bool is_ipv6 = ip_version == 6;
  std::vector<Column> columns{{source, is_ipv6 ? 128U : 32U, is_ipv6 ? "ipv6.src" : "ip.src"},
                              {destination, is_ipv6 ? 128U : 32U, is_ipv6 ? "ipv6.dst" : "ip.dst"},
                              {ttl, 8, "ip.ttl"},
                              {dscp, 6, "firewall.dscp"},
                              {protocol, 8, "firewall.protocol"},
                              {source_port, 16, "firewall.source_port"},
                              {destination_port, 16, "firewall.destination_port"},
                              {length, 16, "firewall.length"},
                              {first_word, 16, "firewall.first_word"},
                              {second_word, 16, "firewall.second_word"},
                              {fragment, 2, "firewall.fragment"},
                              {extension, 3, "firewall.extension"},
                              {state, 3, "firewall.state"},
                              {in_interface, 120, "firewall.in_interface"},
                              {out_interface, 120, "firewall.out_interface"},
                              {transport, 1, "firewall.lacks_ports", Transport::ports},
                              {transport, 1, "firewall.lacks_flags", Transport::flags}};
  unsigned bit = 0;
  for (const char* flag : {"fin", "syn", "rst", "psh", "ack", "urg", "ece", "cwr"})
    columns.push_back({tcp_flag(bit++), 1, concat("firewall.", flag)});
  return columns;
}

}  // namespace innet::detail::firewall
