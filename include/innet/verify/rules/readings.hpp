#pragma once

#include <map>
#include <optional>
#include <string>

#include <innet/classify/tcp_flags.hpp>
#include <innet/firewall/packet_box.hpp>
#include <innet/schema/schema.hpp>

/// What each feature of a rule set's tables means. The mapper has its own list, so that a slip in
/// either makes the proof fail.
namespace innet::detail::firewall {

/// A feature holds `width` bits of a field, from bit `shift`.
struct Reading {
  FirewallField field;
  unsigned width;
  unsigned shift = 0;
  unsigned only_in = 0;  ///< An IP version. The feature is 0 in the other.
  /// For `transport`: the bit is 1 if the packet has less than this.
  Transport level = Transport::none;
};

/// By the feature's packet field, or else by its name.
inline std::map<std::string, Reading> all_readings() {
  using enum FirewallField;
  std::map<std::string, Reading> all{
      {"ip.version", {version, 4}},
      {"ip.src", {source, 32, 0, 4}},
      {"ip.dst", {destination, 32, 0, 4}},
      {"ip.ttl", {ttl, 8}},
      {"firewall.dscp", {dscp, 6}},
      {"ip.proto", {protocol, 8}},
      {"l4.srcport", {source_port, 16}},
      {"l4.dstport", {destination_port, 16}},
      {"firewall.lacks_ports", {transport, 1, 0, 0, Transport::ports}},
      {"firewall.lacks_flags", {transport, 1, 0, 0, Transport::flags}},
      {"firewall.state", {state, 3}},
      {"firewall.fragment", {fragment, 2}},
      {"firewall.extension", {extension, 3}},
      {"firewall.protocol", {protocol, 8}},
      {"firewall.length", {length, 16}},
      {"firewall.first_word", {first_word, 16}},
      {"firewall.second_word", {second_word, 16}},
      {"firewall.source_port", {source_port, 16}},
      {"firewall.destination_port", {destination_port, 16}},
  };
  unsigned bit = 0;
  for (const char* name : {"fin", "syn", "rst", "psh", "ack", "urg", "ece", "cwr"}) {
    const Reading flag{tcp_flag(bit), 1};
    all.insert({{concat("firewall.", name), flag}, {tcp_flag_names.at(bit++), flag}});
  }
  for (unsigned word = 0; word < 4; ++word) {
    const unsigned shift = 96 - 32 * word;
    const unsigned of_name = word == 0 ? 24 : 32;
    all.insert({{concat("ipv6.src.", word), {source, 32, shift, 6}},
                {concat("ipv6.dst.", word), {destination, 32, shift, 6}},
                {concat("firewall.in_interface.", word), {in_interface, of_name, shift}},
                {concat("firewall.out_interface.", word), {out_interface, of_name, shift}}});
  }
  return all;
}

/// Nothing for a feature that is none of a firewall's fields.
inline std::optional<Reading> reading_of(const Feature& feature) {
  static const auto all = all_readings();
  const auto found = all.find(feature.field.empty() ? feature.name : feature.field);
  const FeatureType& type = feature.type;
  if (found == all.end() || !type.is_integer() || type.is_signed() || type.may_be_missing() ||
      feature.range || type.width() != found->second.width)
    return std::nullopt;
  return found->second;
}

}  // namespace innet::detail::firewall
