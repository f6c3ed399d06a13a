#pragma once

#include <bitset>
#include <vector>

#include <innet/io/firewall/netfilter/ruleset.hpp>

/// Conditions on the parts of a packet that nftables lays out otherwise than our fields.
namespace innet::detail::firewall::netfilter {

inline bool holds(const Ranges& values, Uint128 value) {
  return std::any_of(values.begin(), values.end(),
                     [&](ValueRange range) { return range.low <= value && value <= range.high; });
}

/// Those whose flags are one of `wanted`, where only the flags from `bit` up are still to be split
/// on. A flag that makes no difference is not tested.
inline Packets with_any_flags(const Packets& packets, const std::bitset<256>& wanted,
                              unsigned bit = 0, unsigned mask = 0, unsigned value = 0) {
  for (; bit < 8; ++bit) {
    for (unsigned flags = 0; flags < 256; ++flags) {
      if ((flags & mask) != value || wanted[flags] == wanted[flags ^ 1U << bit]) continue;
      mask |= 1U << bit;
      return either(with_any_flags(packets, wanted, bit + 1, mask, value),
                    with_any_flags(packets, wanted, bit + 1, mask, value | 1U << bit));
    }
  }
  return wanted[value] ? with_flags(packets, mask, value) : Packets{};
}

/// The values of a field, given those of nft's that stand for each. Throws Error if `values` has
/// only some of those for one.
inline Ranges kinds_among(const Ranges& values, const std::vector<Ranges>& kinds) {
  const auto meet = [](const Ranges& a, const Ranges& b) {
    Ranges outside = complement(a, 128);
    for (const ValueRange& range : complement(b, 128)) outside.push_back(range);
    return !complement(std::move(outside), 128).empty();
  };
  Ranges found;
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    if (!meet(values, kinds[kind])) continue;
    if (meet(complement(values, 128), kinds[kind]))
      fail("innet tells only whole packets, first fragments and later fragments apart");
    found.push_back(just(kind));
  }
  return found;
}

inline Packets with_next_header(const Packets& packets, const Ranges& values) {
  using enum FirewallField;
  const auto ipv6 = both(packets, packets_of(6));
  Ranges kinds;
  for (const auto& [number, kind] :
       {std::pair(0U, Extension::hop_by_hop), std::pair(43U, Extension::routing),
        std::pair(44U, Extension::fragment), std::pair(60U, Extension::destination)}) {
    if (holds(values, number)) kinds.push_back(just(kind));
  }
  return either(where(where(ipv6, extension, {just(Extension::none)}), protocol, values),
                where(ipv6, extension, kinds));
}

inline Packets with_fragment_word(const Packets& packets, const Ranges& values) {
  static const std::vector<Ranges> kinds{masked(0, 0x3fff, 16), masked(0x2000, 0x3fff, 16),
                                         complement(masked(0, 0x1fff, 16), 16)};
  return where(both(packets, packets_of(4)), FirewallField::fragment, kinds_among(values, kinds));
}

inline Packets with_payload_length(const Packets& packets, Ranges values) {
  for (ValueRange& range : values) range = {range.low + 40, range.high + 40};
  return where(both(packets, packets_of(6)), FirewallField::length, values);
}

/// A packet at offset 0 may have a fragment header and yet be whole, so only this can be told.
inline Packets with_fragment_offset(const Packets& packets, const Ranges& values) {
  if (merged(values) != Ranges{{1, 8191}}) fail("innet reproduces only `frag frag-off != 0`");
  return where(both(packets, packets_of(6)), FirewallField::fragment, {just(Fragment::later)});
}

/// Both ports as one number. nft prints `th sport 1 th dport 2` so.
inline Packets with_port_pair(const Packets& packets, const Ranges& values) {
  Packets kept;
  const auto keep = [&](ValueRange sources, ValueRange destinations) {
    const auto from = with_ports(packets, Side::source, {sources});
    kept = either(std::move(kept), with_ports(from, Side::destination, {destinations}));
  };
  for (const auto& [low, high] : values) {
    const ValueRange sources{low >> 16U, high >> 16U};
    const bool is_one = sources.low == sources.high;
    keep(just(sources.low), {low & 0xffffU, is_one ? high & 0xffffU : 0xffffU});
    if (!is_one) keep(just(sources.high), {0, high & 0xffffU});
    if (sources.high > sources.low + 1) keep({sources.low + 1, sources.high - 1}, {0, 0xffff});
  }
  return kept;
}

}  // namespace innet::detail::firewall::netfilter
