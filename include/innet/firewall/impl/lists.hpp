#pragma once

#include <innet/firewall/describe.hpp>
#include <innet/firewall/detail/chains.hpp>
#include <innet/firewall/lists.hpp>

namespace innet {

INNET_API Firewall join_lists(const std::optional<Firewall>& allow,
                              const std::optional<Firewall>& block) {
  using namespace detail::firewall;
  using enum FirewallField;
  Firewall all;
  const auto add = [&](const Firewall& list, Access access) {
    const auto first = all.entries.size();
    add_decided(all.entries, list.entries, [&](const FirewallEntry& entry) {
      return entry.access == access && entry.rule != no_rule;
    });
    const auto name = access == Access::allow ? "allow" : "block";
    if (all.entries.size() == first && !list.lines.empty())
      detail::fail("no rule of the ", name, " list has the action ", name_of(access));
    for (FirewallEntry& entry : std::span(all.entries).subspan(first)) {
      const FieldSet unknown = entry.box.tested() & FieldSet{state, in_interface, out_interface};
      if (!unknown.empty()) {
        detail::fail("line ", entry.line, " of the ", name, " list depends on ", describe(unknown),
                     ", which a list cannot know");
      }
      entry.rule += static_cast<std::int32_t>(all.lines.size());
    }
    all.lines.insert(all.lines.end(), list.lines.begin(), list.lines.end());
  };
  if (allow) add(*allow, Access::allow);
  if (block) add(*block, Access::deny);
  for (const PacketBox& box : every_packet()) all.entries.push_back({box, Access::allow});
  return all;
}

}  // namespace innet
