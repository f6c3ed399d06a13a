#pragma once

#include <algorithm>
#include <utility>

#include <innet/firewall/describe.hpp>
#include <innet/firewall/diff.hpp>
#include <innet/pipeline/analysis/validate.hpp>
#include <innet/verify/rules.hpp>
#include <innet/verify/rules/lift.hpp>

namespace innet {
namespace detail::firewall {

inline std::int32_t label_named(const Pipeline& pipeline, std::string_view name) {
  const auto& classes = pipeline.classes;
  const auto found = std::find(classes.rbegin(), classes.rend(), name);
  if (found == classes.rend()) fail("the tables have no class ", quote(name));
  return static_cast<std::int32_t>(classes.rend() - found - 1);
}

/// Each entry of `wanted` allows, and has as its `rule` the label that the tables should give.
inline RuleVerdict compare_labels(const Firewall& wanted, const Pipeline& pipeline,
                                  bool any_header) {
  FirewallDiffOptions options;
  options.most = 1;
  options.compares_rules = true;
  options.any_header = any_header;
  FirewallDiff found;
  try {
    found = diff(wanted, lift(pipeline), options);
  } catch (const Error& error) {
    return {false, concat("unproved: ", error.what())};
  }
  if (found.changes.empty()) return {true, "exact: the tables decide every packet as the rules do"};
  const auto& [packets, rule, table] = found.changes.front();
  const auto name = [&](std::int32_t label) {
    const auto own = static_cast<std::size_t>(label);
    return own < pipeline.classes.size() ? pipeline.classes[own] : concat("the label ", label);
  };
  return {false,
          concat("differs: the rules give ", name(rule.rule),
                 rule.line == 0 ? "" : concat(" on line ", rule.line), " and the tables give ",
                 name(table.rule), ", for ", innet::describe(packets)),
          packets};
}

/// The firewall's field that is all of a rule set's, in that IP version.
inline std::optional<FirewallField> field_for(const RuleField& own, unsigned version) {
  const bool is_wide = own.width == 128;
  const auto name = is_wide ? own.name + ".0" : own.name;
  if (find_packet_field(name) == nullptr || (own.width > 32 && !is_wide)) return std::nullopt;
  const auto reading = reading_of({name, FeatureType(concat('u', is_wide ? 32 : own.width)), name});
  if (!reading || (reading->only_in == 6) != is_wide ||
      (reading->only_in != 0 && reading->only_in != version))
    return std::nullopt;
  return reading->field;
}

}  // namespace detail::firewall

INNET_API RuleVerdict verify_tables(const Firewall& firewall, const Pipeline& pipeline) {
  using namespace detail::firewall;
  detail::validate(pipeline);
  const std::array labels{label_named(pipeline, "allow"), label_named(pipeline, "deny")};
  const bool is_list = pipeline.classes.back() == "unlisted";
  Firewall wanted{firewall.entries};
  for (FirewallEntry& entry : wanted.entries) {
    entry.rule = is_list && entry.rule == no_rule
                     ? label_named(pipeline, "unlisted")
                     : labels.at(static_cast<std::size_t>(entry.access));
    entry.access = Access::allow;
  }
  return compare_labels(wanted, pipeline, false);
}

INNET_API std::optional<RuleVerdict> verify_tables(const RuleSet& rules, const Pipeline& pipeline,
                                                   std::span<const std::int32_t> positions,
                                                   std::span<const std::size_t> lines) {
  using namespace detail::firewall;
  detail::validate(pipeline);
  for (const auto size : {positions.size(), lines.size()}) {
    if (size != 0 && size != rules.size()) detail::fail("each rule needs a position and a line");
  }
  const unsigned version = rules.ip_version();
  std::vector<FirewallField> fields;
  for (const RuleField& own : rules.fields()) {
    const auto field = field_for(own, version);
    if (!field || version == 0) return std::nullopt;
    fields.push_back(*field);
  }
  Firewall wanted;
  for (std::size_t r = 0; r < rules.size(); ++r) {
    PacketBox box(version);
    for (std::size_t f = 0; f < fields.size(); ++f) box.set(fields[f], rules[r][f]);
    const auto position = positions.empty() ? static_cast<std::int32_t>(r) : positions[r];
    wanted.entries.push_back({box, Access::allow, position, lines.empty() ? 0 : lines[r]});
  }
  for (const PacketBox& box : every_packet())
    wanted.entries.push_back({box, Access::allow, label_named(pipeline, "-1")});
  return compare_labels(wanted, pipeline, true);
}

}  // namespace innet
