#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include <innet/codegen/xdp.hpp>
#include <innet/firewall/assume.hpp>
#include <innet/firewall/describe.hpp>
#include <innet/firewall/detail/unknown.hpp>

/// What a firewall's XDP program leaves to the kernel, and where it may be attached.
namespace innet::detail::xdp {

inline bool is_denying_rule(const FirewallEntry& entry) {
  return entry.access == Access::deny && entry.rule != no_rule;
}

inline std::size_t count_denying_rules(const firewall::Entries& entries) {
  std::set<std::int32_t> rules;
  for (const FirewallEntry& entry : entries) {
    if (is_denying_rule(entry)) rules.insert(entry.rule);
  }
  return rules.size();
}

/// The rules that deny a packet which no earlier entry allows.
inline std::size_t count_dropping_rules(const firewall::Entries& entries) {
  firewall::BoxList allowing;
  for (const FirewallEntry& entry : entries) {
    if (entry.access == Access::allow) allowing.push_back(&entry.box);
  }
  const firewall::BoxIndex index(std::move(allowing));
  std::set<std::int32_t> rules;
  std::size_t earlier = 0;
  for (const FirewallEntry& entry : entries) {
    if (entry.access == Access::allow) ++earlier;
    if (!is_denying_rule(entry) || rules.contains(entry.rule)) continue;
    firewall::BoxList covers;
    index.add_overlapping(covers, entry.box, earlier);
    if (firewall::find_uncovered(entry.box, std::move(covers))) rules.insert(entry.rule);
  }
  return rules.size();
}

/// `leaves_wrapped` says that the program passes every frame behind a tag or other wrapping.
inline XdpFilter filter_of(const Firewall& rules, const EarlyFilter& early, bool leaves_wrapped) {
  XdpFilter filter{.entries = early.firewall.entries.size()};
  auto& reasons = filter.reasons;
  if (const FieldSet unknown = early.unknown - rules.rewritten; !unknown.empty())
    reasons.push_back(concat("the rules test ", describe(unknown), ", which XDP cannot know"));
  if (const FieldSet changed = early.unknown & rules.rewritten; !changed.empty())
    reasons.push_back(concat("other rules may change ", describe(changed), " after XDP"));
  if (!early.is_exact && early.unknown.empty())
    reasons.emplace_back("the kernel joins fragments after XDP, and before the rules see them");
  if (leaves_wrapped) {
    reasons.emplace_back(
        "the rules name an interface, and a frame behind a VLAN tag or other wrapping may reach "
        "them on another");
  }
  filter.denying_rules = count_denying_rules(rules.entries);
  filter.dropping_rules =
      early.is_exact ? filter.denying_rules : count_dropping_rules(early.firewall.entries);
  return filter;
}

/// Whether the same rules decide the same packets on two interfaces.
inline bool treats_alike(const firewall::Entries& entries, Uint128 one, Uint128 other) {
  constexpr auto field = FirewallField::in_interface;
  const auto next_on = [&](Uint128 name, auto from) {
    return std::find_if(from, entries.end(), [&](const FirewallEntry& entry) {
      return entry.box[field].low <= name && name <= entry.box[field].high;
    });
  };
  auto a = next_on(one, entries.begin());
  auto b = next_on(other, entries.begin());
  for (; a != entries.end() && b != entries.end();
       a = next_on(one, a + 1), b = next_on(other, b + 1)) {
    if (a != b && (a->rule != b->rule || a->access != b->access ||
                   a->box.ignoring({field}) != b->box.ignoring({field})))
      return false;
  }
  return a == b;
}

/// For `.rodata.interfaces`: `name`, and then the first and the last of each range of names that
/// the rules treat as they do that one. Those have 15 bytes, with zeros at the end.
inline std::vector<std::string> interfaces_like(const firewall::Entries& entries,
                                                const std::string& name) {
  constexpr auto field = FirewallField::in_interface;
  std::set<Uint128> edges;
  for (const FirewallEntry& entry : entries)
    edges.insert({entry.box[field].low, entry.box[field].high + 1});
  std::vector<std::string> texts{name};
  const auto own = firewall::interface_range(name).low;
  for (auto edge = edges.begin(); std::next(edge) != edges.end(); ++edge) {
    if (!treats_alike(entries, own, *edge)) continue;
    for (const Uint128 end : {*edge, *std::next(edge) - 1}) {
      std::string& text = texts.emplace_back();
      for (unsigned byte = 15; byte-- > 0;) text += static_cast<char>(end >> (8 * byte));
    }
  }
  return texts;
}

}  // namespace innet::detail::xdp
