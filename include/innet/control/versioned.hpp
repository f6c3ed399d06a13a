#pragma once

#include <algorithm>

#include <innet/control/detail/layout.hpp>
#include <innet/pipeline/analysis/validate.hpp>

namespace innet::detail::updates {

/// Whether the pipeline begins with a table of no keys, whose one bit is the last key of every
/// other table and has no other use.
inline bool is_versioned(const Pipeline& pipeline) {
  const auto steps = steps_of(pipeline);
  const auto* first = steps.empty() ? nullptr : std::get_if<Table>(steps[0]);
  if (first == nullptr || !first->keys.empty() || first->outputs.size() != 1) return false;
  const Key version{first->outputs[0], MatchKind::exact};
  const auto suits = [&](const Step* step) {
    if (const auto* table = std::get_if<Table>(step)) {
      return table->capacity > 0 && !table->keys.empty() && table->keys.back() == version;
    }
    const auto read = ids_read(*step);
    return std::find(read.begin(), read.end(), version.field) == read.end();
  };
  return version.field + 1 == pipeline.fields.size() && pipeline.fields.back().width == 1 &&
         std::all_of(steps.begin() + 1, steps.end(), suits) &&
         std::none_of(pipeline.outputs.begin(), pipeline.outputs.end(),
                      [&](const Output& output) { return output.field == version.field; });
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
  const auto version = detail::add_field(pipeline, "version", 1);
  detail::for_each_table(pipeline, [&](Table& table) { updates::add_version_key(table, version); });
  pipeline.ingress.emplace(pipeline.ingress.begin(), Table{"version", {}, {version}, {{0}}});
  detail::validate(pipeline);  // The name may be taken.
  return pipeline;
}

}  // namespace innet::control
