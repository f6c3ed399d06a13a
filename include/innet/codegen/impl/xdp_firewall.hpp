#pragma once

#include <algorithm>

#include <innet/codegen/xdp.hpp>
#include <innet/codegen/xdp/filter.hpp>
#include <innet/codegen/xdp/rules.hpp>

namespace innet {
namespace detail::xdp {

/// A counter for each rule and each policy that has an entry.
struct RuleCounters {
  std::vector<XdpCountedRule> rules;     ///< Ascending.
  std::vector<std::uint32_t> decisions;  ///< For each entry.

  explicit RuleCounters(const std::vector<FirewallEntry>& entries) {
    const auto rule_of = [](const FirewallEntry& entry) {
      return XdpCountedRule{entry.rule, to_index(entry.line),
                            entry.access == Access::deny ? 1U : 0U};
    };
    std::transform(entries.begin(), entries.end(), std::back_inserter(rules), rule_of);
    std::sort(rules.begin(), rules.end());
    rules.erase(std::unique(rules.begin(), rules.end()), rules.end());
    for (const FirewallEntry& entry : entries) {
      const auto at = std::lower_bound(rules.begin(), rules.end(), rule_of(entry));
      decisions.push_back(decision_for(static_cast<std::size_t>(at - rules.begin()), entry.access));
    }
  }
};

}  // namespace detail::xdp

INNET_API std::string describe(const XdpFilter& filter) {
  if (filter.reasons.empty()) return "";
  return detail::concat("The filter is not exact: ", detail::join(filter.reasons, "; "),
                        ". Rules that deny: ", filter.denying_rules, ", of which ",
                        filter.dropping_rules,
                        " can still drop in XDP. The kernel's own rules must stay.");
}

INNET_API XdpFilter emit_xdp(std::ostream& out, const Firewall& firewall,
                             const XdpOptions& options) {
  using namespace detail::xdp;
  detail::check_name_prefix(options.name);
  if (options.policy || options.lists) detail::fail("a policy and lists are for a model");
  if (firewall.traffic == ChainTraffic::leaving) {
    detail::fail(
        "the chain is for packets that the host sends, and XDP sees only those that arrive");
  }
  const auto interface = !firewall.tested().has(FirewallField::in_interface) ? std::nullopt
                         : options.interface ? options.interface
                                             : default_interface(firewall);
  const bool leaves_wrapped =
      interface && std::any_of(firewall.interfaces.begin(), firewall.interfaces.end(),
                               [](const std::string& name) { return name != "lo"; });
  const Firewall arriving = assume(firewall, {.interface = interface});
  const EarlyFilter early = early_filter(arriving);
  const RuleCounters counters(early.firewall.entries);
  const RulesWriter rules(
      early.firewall.entries, counters.decisions,
      leaves_wrapped ? RulesWriter::Use::bare_frames : RulesWriter::Use::every_frame);
  XdpFilter filter = filter_of(arriving, early, leaves_wrapped);
  filter.table_bytes = rules.table_bytes();

  detail::Writer writer(out);
  const auto write_for_loader = [&] {
    write_names(writer, "caveats", {describe(filter)});
    if (firewall.traffic != ChainTraffic::arriving)
      write_names(writer, "hook", {firewall.traffic == ChainTraffic::local ? "input" : "forward"});
    if (interface) write_names(writer, "interfaces", interfaces_like(firewall.entries, *interface));
  };
  writer.fill(detail::generated::xdp_firewall_c,
              {{"NAME", options.name},
               {"HAS_MODEL", false},
               {"RULES", [&] { rules.write(writer); }},
               {"COUNTED", counters.rules.size()},
               {"COUNTED_RULES", [&] { write_bytes(writer, bytes_of(counters.rules)); }},
               {"FOR_THE_LOADER", write_for_loader},
               {"LEAVES_WRAPPED", leaves_wrapped},
               {"DROPS_UNREAD", early.is_exact}});
  detail::finish_output(out);
  return filter;
}

}  // namespace innet
