#pragma once

#include <arpa/inet.h>

#include <algorithm>
#include <span>
#include <vector>

#include <innet/firewall/describe.hpp>

namespace innet {
namespace detail::firewall {

inline std::string address_text(Uint128 value, unsigned version) {
  std::array<std::uint8_t, 16> bytes{};
  const std::size_t size = version == 6 ? 16 : 4;
  for (std::size_t i = 0; i < size; ++i)
    bytes[i] = static_cast<std::uint8_t>(value >> (8 * (size - 1 - i)));
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(version == 6 ? AF_INET6 : AF_INET, bytes.data(), text.data(), text.size());
  return text.data();
}

inline std::string addresses_text(ValueRange range, unsigned version) {
  auto first = address_text(range.low, version);
  if (range.low == range.high) return first;
  std::vector<unsigned> lengths;
  for_each_prefix(range, version == 6 ? 128 : 32,
                  [&](Uint128, unsigned length) { lengths.push_back(length); });
  return lengths.size() == 1 ? concat(first, '/', lengths[0])
                             : concat(first, '-', address_text(range.high, version));
}

/// A range is one name, all that begin with some text, or lies between two that rules name.
inline std::string interfaces_text(ValueRange range) {
  std::string name;
  unsigned spare = 120;
  for (; spare > 0 && static_cast<char>(range.low >> (spare - 8)) != 0; spare -= 8)
    name += static_cast<char>(range.low >> (spare - 8));
  if (name.empty() || (range.low & wide_low_bits(spare)) != 0) return "other";
  if (range.low == range.high) return quote(name);
  return range.high == (range.low | wide_low_bits(spare)) ? quote(name + '*') : "other";
}

inline std::string numbers_text(Uint128 low, Uint128 high) {
  const auto first = static_cast<unsigned>(low);
  return low == high ? concat(first) : concat(first, '-', static_cast<unsigned>(high));
}

/// `words` has one for each value of the field.
inline std::string words_text(ValueRange range, std::string_view words) {
  const auto all = split(words, ' ');
  const auto first = static_cast<std::size_t>(range.low);
  return join(std::span(all).subspan(first, static_cast<std::size_t>(range.high) - first + 1), ",");
}

inline std::string protocols_text(ValueRange range) {
  using Named = std::pair<unsigned, const char*>;
  for (const auto& [number, name] :
       {Named{1, "icmp"}, {6, "tcp"}, {17, "udp"}, {58, "icmpv6"}, {132, "sctp"}}) {
    if (range == just(number)) return name;
  }
  return numbers_text(range.low, range.high);
}

inline std::string values_text(const PacketBox& box, FirewallField field) {
  const ValueRange range = box[field];
  switch (field) {
    case FirewallField::state:
      return words_text(range, "new established related invalid untracked");
    case FirewallField::fragment:
      return words_text(range, "no first later");
    case FirewallField::transport:
      return words_text(range, "none ports flags");
    case FirewallField::extension:
      return words_text(range, "none hop-by-hop routing fragment destination");
    case FirewallField::protocol:
      return protocols_text(range);
    case FirewallField::in_interface:
    case FirewallField::out_interface:
      return interfaces_text(range);
    case FirewallField::source:
    case FirewallField::destination:
      return addresses_text(range, box.version());
    default:
      return numbers_text(range.low, range.high);
  }
}

inline std::string icmp_text(ValueRange range) {
  const auto [low, high] = range;
  if ((low & 255U) == 0 && (high & 255U) == 255)
    return "type=" + numbers_text(low >> 8U, high >> 8U);
  const auto both = [](Uint128 word) {
    return concat(static_cast<unsigned>(word >> 8U), '/', static_cast<unsigned>(word & 255U));
  };
  return concat("type/code=", both(low), low == high ? "" : '-' + both(high));
}

inline std::string_view phrase_for(FirewallField field) {
  using enum FirewallField;
  if (FieldSet::tcp_flags().has(field)) return "TCP's flags";
  for (const auto& [own, phrase] : std::to_array<std::pair<FirewallField, std::string_view>>(
           {{state, "the connection's state"},
            {fragment, "fragmentation"},
            {transport, "the transport header's length"},
            {extension, "IPv6's extension headers"},
            {protocol, "the protocol"},
            {ttl, "the TTL"},
            {dscp, "the DSCP"},
            {length, "the length"},
            {first_word, "ICMP's type or another protocol's source port"},
            {second_word, "the destination port"},
            {source_port, "the source port"},
            {destination_port, "the destination port"},
            {in_interface, "the interface"},
            {out_interface, "the outgoing interface"},
            {source, "the source address"},
            {destination, "the destination address"}})) {
    if (own == field) return phrase;
  }
  return "the IP version";
}

}  // namespace detail::firewall

INNET_API std::string describe(FieldSet fields) {
  std::vector<std::string_view> phrases;
  for (const FirewallField field : firewall_fields) {
    const auto phrase = detail::firewall::phrase_for(field);
    if (fields.has(field) && std::count(phrases.begin(), phrases.end(), phrase) == 0)
      phrases.push_back(phrase);
  }
  if (phrases.size() < 2) return detail::join(phrases, "");
  return detail::concat(detail::join(std::span(phrases).first(phrases.size() - 1), ", "), " and ",
                        phrases.back());
}

INNET_API std::string describe(const PacketBox& packets) {
  using namespace detail::firewall;
  using enum FirewallField;
  const auto is = [&](unsigned number) { return packets[protocol] == just(number); };
  const FieldSet tested = packets.tested();
  std::string text = detail::concat("ipv", packets.version());
  const auto add = [&](FirewallField field, std::string_view name) {
    if (tested.has(field)) text += detail::concat(' ', name, '=', values_text(packets, field));
  };
  for (const auto field : {state, in_interface, out_interface, protocol, source, destination,
                           source_port, destination_port})
    add(field, name_of(field));
  if (tested.has(first_word) && (is(1) || is(58))) {
    text += ' ' + icmp_text(packets[first_word]);
  } else {
    add(first_word, "sport");
  }
  add(second_word, "dport");
  for (const auto field : {fin, syn, rst, psh, ack, urg, ece, cwr, ttl, dscp, length, fragment})
    add(field, name_of(field));
  add(extension, name_of(extension));
  // That a packet has the header of a port or a flag that is shown goes without saying.
  const auto [least, most] = packets[transport];
  const bool shows_flags = !(tested & FieldSet::tcp_flags()).empty();
  const FieldSet words{first_word, second_word, source_port, destination_port};
  if (most < 2 || least > (shows_flags ? 2U : (tested & words).empty() ? 0U : 1U))
    add(transport, name_of(transport));
  return text;
}

INNET_API std::string describe(const FirewallEntry& entry) {
  const auto access = name_of(entry.access);
  if (entry.rule != no_rule)
    return detail::concat(access, " by rule ", entry.rule, " on line ", entry.line);
  if (entry.line == 0) return detail::concat(access, " by default");
  return detail::concat(access, " by the policy on line ", entry.line);
}

INNET_API std::string describe(const FirewallChange& change) {
  return detail::concat(describe(change.before), ", now ", describe(change.after), ": ",
                        describe(change.packets));
}

}  // namespace innet
