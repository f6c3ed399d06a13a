#pragma once

#include <string_view>

#include <innet/control/detail/layout.hpp>
#include <innet/pipeline/analysis/validate.hpp>

namespace innet::detail::updates {

/// Of the table that picks the version, and of the field that it writes.
inline constexpr const char* version_name = "version";

inline bool is_versioned(const Pipeline& pipeline) {
  const auto tables = tables_of(pipeline);
  return !tables.empty() && tables[0]->name == version_name && tables[0]->keys.empty();
}

/// A default is shared by both versions, so it becomes each version's last entry. An exact key
/// cannot be left out of that entry, and so becomes ternary.
inline void add_version_key(Table& table, FieldId version) {
  table.capacity = 2 * (reserved_entries(table) + 1);
  if (table.entries.empty() || !table.entries.back().matches.empty()) {
    table.entries.push_back({{}, table.default_action});
  }
  table.default_action = to_index(table.actions.size());
  table.actions.emplace_back(table.outputs.size());

  for (Key& key : table.keys) {
    if (key.kind == MatchKind::exact) key.kind = MatchKind::ternary;
  }
  for (Entry& entry : table.entries)
    entry.matches.push_back({to_index(table.keys.size()), 1, 0, 0});
  table.keys.push_back({version, MatchKind::exact});
}

}  // namespace innet::detail::updates

namespace innet::control {

/// The program that can hold two sets of the pipeline's entries at once, with these as version 0.
///
/// A first table, `version`, has no keys: its default gives each packet a version, once. Every
/// other table has that as its last key, and room for both.
inline Pipeline versioned(Pipeline pipeline) {
  namespace updates = detail::updates;
  detail::validate(pipeline);
  if (updates::is_versioned(pipeline)) detail::fail("the pipeline is versioned already");
  const auto version = detail::add_field(pipeline, updates::version_name, 1);
  updates::for_each_table(pipeline,
                          [&](Table& table) { updates::add_version_key(table, version); });
  pipeline.ingress.emplace(pipeline.ingress.begin(),
                           Table{updates::version_name, {}, {version}, {{0}}});
  detail::validate(pipeline);  // The name may be taken.
  return pipeline;
}

}  // namespace innet::control
