#pragma once

#include <algorithm>
#include <array>
#include <ostream>

#include <nlohmann/json.hpp>

#include <innet/core/output.hpp>
#include <innet/io/json/schema.hpp>
#include <innet/pipeline/pipeline.hpp>

/// What the reports on a model and on rules have in common.
namespace innet::detail {

inline nlohmann::ordered_json report_on(const Schema& schema) {
  return schema_json(without_assumptions(schema))["features"];
}

/// A table's `match` is the most general kind among its keys.
inline nlohmann::ordered_json report_on_tables(const Pipeline& pipeline) {
  constexpr std::array kinds{"exact", "prefix", "ternary", "range"};
  auto json = nlohmann::ordered_json::array();
  for (const Table* table : tables_of(pipeline)) {
    MatchKind kind = MatchKind::exact;
    for (const Key& key : table->keys) kind = std::max(kind, key.kind);
    unsigned action_bits = 0;
    for (const FieldId field : table->outputs) action_bits += pipeline.fields[field].width;
    json.push_back({{"name", table->name},
                    {"match", table->keys.empty() ? "none" : kinds[static_cast<std::size_t>(kind)]},
                    {"entries", table->entries.size()},
                    {"key_bits", key_width(pipeline, *table)},
                    {"action_bits", action_bits}});
  }
  return json;
}

inline void write_json(std::ostream& out, const nlohmann::ordered_json& json) {
  out << json.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace) << '\n';
  finish_output(out);
}

}  // namespace innet::detail
