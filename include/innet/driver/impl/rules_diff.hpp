#pragma once

#include <algorithm>

#include <innet/driver/rules_diff.hpp>
#include <innet/firewall/describe.hpp>

namespace innet {
namespace detail {

inline bool has_only_positions(const Source& source) {
  const FirewallOptions& options = source.firewall_options;
  if (!source.rules || options.action || options.otherwise) return false;
  const auto& actions = source.rules->actions;
  return std::all_of(actions.begin(), actions.end(), [](auto& words) { return words.empty(); });
}

inline std::string position_text(const FirewallEntry& entry) {
  return entry.rule == no_rule ? "no rule" : concat("rule ", entry.rule, " on line ", entry.line);
}

}  // namespace detail

INNET_API RulesDiff diff_rules(const Source& before, const Source& after,
                               FirewallDiffOptions options) {
  using namespace detail;
  const bool by_position = has_only_positions(before) && has_only_positions(after);
  options.compares_rules = options.compares_rules || by_position;
  options.any_header = options.any_header || (before.rules && after.rules);
  const Firewall old_rules = firewall_of(before);
  const Firewall new_rules = firewall_of(after);
  RulesDiff result{at_place(concat(before.name, " and ", after.name),
                            [&] { return diff(old_rules, new_rules, options); })};
  add_notes(result.notes, before.name, old_rules.notes);
  add_notes(result.notes, after.name, new_rules.notes);
  if (by_position) {
    result.notes.push_back(
        "the rules name no actions, so they are compared by the position of the first match; "
        "--action gives them one");
  }

  for (const FirewallChange& change : result.changes) {
    result.summary += by_position
                          ? concat(position_text(change.before), ", now ",
                                   position_text(change.after), ": ", describe(change.packets))
                          : describe(change);
    result.summary += '\n';
  }
  const auto count = result.changes.size();
  result.summary +=
      count == 0
          ? concat("they decide alike on every ",
                   options.ip_version ? concat("IPv", *options.ip_version, ' ') : "", "packet\n")
          : concat("they differ in ", result.is_complete ? "" : "at least ", count,
                   count == 1 ? " pair" : " pairs", " of rules",
                   result.is_complete ? "\n" : "; --all gives every one\n");
  return result;
}

}  // namespace innet
