#pragma once

#include <algorithm>
#include <set>

#include <innet/driver/compile/rules.hpp>
#include <innet/firewall/assume.hpp>
#include <innet/firewall/describe.hpp>
#include <innet/firewall/minimise.hpp>
#include <innet/io/rule_report.hpp>
#include <innet/mapping/firewall.hpp>

/// A firewall as a switch's tables, and what to say of them.
namespace innet::detail {

struct FirewallTables {
  Firewall rules;                         ///< What the tables must decide as.
  std::vector<std::size_t> idle_lines{};  ///< Of the rules that no packet reaches.
  Pipeline pipeline{};
  std::optional<Fit> fit{};
};

inline std::vector<std::size_t> lines_left_out(const Firewall& all, const Firewall& reached) {
  std::set<std::pair<std::size_t, std::int32_t>> rules;
  for (const FirewallEntry& entry : all.entries) {
    if (entry.rule != no_rule) rules.emplace(entry.line, entry.rule);
  }
  for (const FirewallEntry& entry : reached.entries) rules.erase({entry.line, entry.rule});
  std::vector<std::size_t> lines;
  lines.reserve(rules.size());
  for (const auto& [line, rule] : rules) lines.push_back(line);
  return lines;
}

/// A switch has no kernel behind it, to which it could leave such rules.
inline void check_switch_knows(const Firewall& firewall) {
  using enum FirewallField;
  for (const FirewallEntry& entry : firewall.entries) {
    for (const auto& [field, flag] : {std::pair(state, "--state"),
                                      {in_interface, "--interface"},
                                      {out_interface, "--out-interface"}}) {
      if (!entry.box.tests(field)) continue;
      fail("line ", entry.line, " depends on ", innet::describe(FieldSet{field}),
           ", which a switch cannot know; say with ", flag, " what to take it for");
    }
  }
}

/// Unless they are for a switch, the tables may have keys for the state and the interfaces.
inline FirewallTables firewall_tables(const Firewall& rules, const MapOptions& map,
                                      bool is_for_switch) {
  FirewallTables tables{for_lone_fragments(rules)};
  Firewall fewest = without_shadowed(tables.rules);
  tables.idle_lines = lines_left_out(rules, fewest);
  fewest = minimise(std::move(fewest));
  if (is_for_switch) check_switch_knows(fewest);
  std::tie(tables.pipeline, tables.fit) =
      fit_rules(map, [&](MatchKind match) { return map_firewall(fewest, {match}); });
  return tables;
}

/// A program takes its features from packets only if each has a packet field. Those that v1model
/// reads by their names therefore get one, which nothing reads.
inline Pipeline with_stand_in_fields(Pipeline pipeline, std::size_t rule_features) {
  auto& features = pipeline.schema.features;
  for (Feature& feature : std::span(features).last(rule_features)) {
    if (feature.field.empty()) feature.field = "ip.version";
  }
  return pipeline;
}

/// Where a switch sees other packets than the kernel's rules do.
inline std::vector<std::string> notes_for_switch(const Firewall& rules) {
  using enum FirewallField;
  auto notes = rules.notes;
  if (rules.traffic == ChainTraffic::local || rules.traffic == ChainTraffic::leaving) {
    notes.emplace_back(
        "the chain is for one direction of a host's own packets, and a switch applies it to every "
        "packet, on every port");
  }
  const FieldSet tested = rules.tested();
  const auto split = FieldSet::transport_header() | FieldSet{length, extension, ttl, dscp};
  if (rules.sees_whole(4) && !(tested & split).empty()) {
    notes.emplace_back(
        "the kernel joins fragments before these rules see them; a switch drops a fragment only if "
        "they deny its packet whatever the others hold, or if it splits the header after IP");
  }
  if (const auto changed = rules.rewritten & tested; !changed.empty()) {
    notes.push_back(concat("other rules of the file may change ", innet::describe(changed),
                           " before these see a packet, and a switch does not"));
  }
  return notes;
}

inline std::string summary_of(const FirewallTables& tables) {
  const auto& idle = tables.idle_lines;
  return concat(counted(tables.rules.lines.size(), "rule", "rules"), " in ",
                counted(entry_count(tables.pipeline), "entry", "entries"), "; ",
                counted(idle.size(), "rule decides", "rules decide"), " nothing",
                idle.empty() ? "" : ", on " + on_lines(idle), '\n');
}

inline Json report_on(const FirewallTables& tables, const std::vector<std::string>& notes) {
  const Pipeline& pipeline = tables.pipeline;
  Json json{{"entries", entry_count(pipeline)}, {"rules", tables.rules.lines.size()}};
  json["idle_lines"] = tables.idle_lines;
  json["notes"] = notes;
  json["classes"] = pipeline.classes;
  json["widest_key_bits"] = widest_key(pipeline);
  json["features"] = report_on(pipeline.schema);
  json["tables"] = report_on_tables(pipeline);
  if (tables.fit) json["fit"] = report_on(*tables.fit);
  return json;
}

}  // namespace innet::detail
