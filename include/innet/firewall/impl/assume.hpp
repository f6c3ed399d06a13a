#pragma once

#include <algorithm>
#include <utility>

#include <innet/firewall/assume.hpp>
#include <innet/firewall/detail/unknown.hpp>

namespace innet {
namespace detail::firewall {

/// Fragments that do not show the protocol, and first ones that end within its header.
inline Packets odd_fragments() {
  using enum FirewallField;
  const auto first = where(every_packet(), fragment, {just(Fragment::first)});
  const auto later = where({PacketBox(6)}, fragment, {just(Fragment::later)});
  return either(either(where(first, transport, {just(Transport::none)}),
                       where(where(first, protocol, {tcp}), transport, {just(Transport::ports)})),
                where(later, protocol, {just(0), {43, 44}, just(60)}));
}

/// The entries of a filter in front of a kernel that joins the fragments of an IP version, so that
/// the rules see only whole packets. Each kind of fragment that hides a tested field has entries of
/// its own. `if_split` is for a first fragment that ends within the header after IP.
inline Entries before_joining(const Entries& entries, unsigned ip_version, FieldSet unknown,
                              Access if_split, bool& is_exact) {
  using enum FirewallField;
  const auto when_whole = given(entries, fragment, just(Fragment::whole).low);
  FieldSet tested;
  for (const FirewallEntry& entry : when_whole) tested = tested | entry.box.tested();
  const auto hides = [&](FieldSet fields) { return !((fields - unknown) & tested).empty(); };
  const FieldSet of_first{length, extension};
  const FieldSet of_later = of_first | FieldSet::transport_header() | FieldSet{ttl, dscp};
  Entries all;
  if (hides(FieldSet::transport_header()) || (ip_version == 6 && hides({protocol}))) {
    for (const PacketBox& box : both(odd_fragments(), {PacketBox(ip_version)}))
      all.push_back({box, box[fragment] == just(Fragment::first) ? if_split : Access::allow});
  }
  for (const auto& [kind, hidden] :
       {std::pair(Fragment::first, of_first), std::pair(Fragment::later, of_later)}) {
    if (!hides(hidden)) continue;
    for (const FirewallEntry& entry : denied_in_every_case(when_whole, unknown | hidden))
      all.emplace_back(entry).box.set(fragment, just(kind));
  }
  is_exact = is_exact && all.empty();
  const auto rest = denied_in_every_case(when_whole, unknown);
  limits::firewall_entries.check(all.size() + rest.size());
  all.insert(all.end(), rest.begin(), rest.end());
  return all;
}

/// The entries for a filter that sees each fragment alone, and cannot read the `unknown` fields.
inline Entries for_each_fragment(const Firewall& firewall, FieldSet unknown, Access if_split,
                                 bool& is_exact) {
  Entries all;
  for (const unsigned own : {4U, 6U}) {
    Entries entries;
    std::copy_if(firewall.entries.begin(), firewall.entries.end(), std::back_inserter(entries),
                 [&](const FirewallEntry& entry) { return entry.box.version() == own; });
    entries = firewall.sees_whole(own) ? before_joining(entries, own, unknown, if_split, is_exact)
                                       : denied_in_every_case(entries, unknown);
    limits::firewall_entries.check(all.size() + entries.size());
    all.insert(all.end(), entries.begin(), entries.end());
  }
  return all;
}

}  // namespace detail::firewall

INNET_API Firewall assume(Firewall firewall, const FirewallOptions& options) {
  using namespace detail::firewall;
  auto& entries = firewall.entries;
  if (const auto& name = options.interface) {
    entries = given(entries, FirewallField::in_interface, interface_range(*name).low);
    firewall.interfaces.clear();
  }
  if (const auto& name = options.out_interface)
    entries = given(entries, FirewallField::out_interface, interface_range(*name).low);
  if (options.state) entries = given(entries, FirewallField::state, just(*options.state).low);
  return firewall;
}

INNET_API std::optional<std::string> default_interface(const Firewall& firewall) {
  auto names = firewall.interfaces;
  std::erase(names, "lo");
  if (names.empty()) return "";
  if (names.size() > 1 || names[0].ends_with('*')) return std::nullopt;
  return names[0];
}

INNET_API Firewall for_lone_fragments(Firewall firewall) {
  using namespace detail::firewall;
  if (!firewall.sees_whole(4) && !firewall.sees_whole(6)) return firewall;
  bool is_exact = true;
  firewall.entries = for_each_fragment(firewall, {}, Access::deny, is_exact);
  firewall.reassembles = firewall.reassembles_ipv4 = false;
  return firewall;
}

INNET_API EarlyFilter early_filter(const Firewall& firewall) {
  using namespace detail::firewall;
  using enum FirewallField;
  const FieldSet tested = firewall.tested();
  const FieldSet unknown = (FieldSet{state, in_interface, out_interface} | firewall.rewritten);
  EarlyFilter filter{{{}, firewall.lines}, unknown & tested};
  filter.is_exact = filter.unknown.empty();
  filter.firewall.entries = for_each_fragment(firewall, unknown, Access::allow, filter.is_exact);
  return filter;
}

}  // namespace innet
