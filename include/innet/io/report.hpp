#pragma once

#include <array>
#include <optional>
#include <ostream>

#include <nlohmann/json.hpp>

#include <innet/models/model.hpp>
#include <innet/pipeline/pipeline.hpp>
#include <innet/verify/describe.hpp>

namespace innet {
namespace detail {

inline nlohmann::ordered_json report_on(const Pipeline& pipeline, const Table& table) {
  constexpr std::array kinds{"exact", "prefix", "ternary", "range"};
  unsigned action_bits = 0;
  for (const FieldId field : table.outputs) action_bits += pipeline.fields[field].width;
  return {
      {"name", table.name},
      {"match", table.keys.empty() ? "none" : kinds[static_cast<std::size_t>(table.keys[0].kind)]},
      {"entries", table.entries.size()},
      {"key_bits", key_width(pipeline, table)},
      {"action_bits", action_bits}};
}

inline nlohmann::ordered_json report_on(const Pipeline& pipeline, const Verdict& verdict) {
  constexpr std::array statuses{"exact", "within_epsilon", "differs", "unproved"};
  nlohmann::ordered_json json{{"status", statuses[static_cast<std::size_t>(verdict.status)]},
                              {"description", describe(verdict, pipeline)}};
  if (verdict.equivalent()) {
    json["epsilon"] = verdict.epsilon;
    json["source_rounding"] = verdict.source_rounding;
  }
  return json;
}

}  // namespace detail

/// Writes the JSON report of a mapping: its tables, how to read its result, and any verdict.
inline void write_report(std::ostream& out, const Model& model, const Pipeline& pipeline,
                         const std::optional<Verdict>& verdict = std::nullopt) {
  using Json = nlohmann::ordered_json;
  Json json{{"entries", entry_count(pipeline)}, {"widest_key_bits", widest_key(pipeline)}};
  json["verdict"] = verdict ? detail::report_on(pipeline, *verdict) : Json();
  json["notes"] = model.notes();
  for (const auto& [name, type, field] : pipeline.schema.features) {
    json["features"].push_back({{"name", name}, {"type", type.name()}});
    if (!field.empty()) json["features"].back()["field"] = field;
  }
  if (pipeline.classes.empty()) {
    json["link"] = detail::link_names[static_cast<std::size_t>(pipeline.link)];
    for (const Output& output : pipeline.outputs) {
      json["outputs"].push_back({{"offset", output.offset}, {"scale", output.scale}});
    }
  } else {
    json["classes"] = pipeline.classes;
  }
  json["tables"] = Json::array();
  for (const Table* table : detail::tables_of(pipeline)) {
    json["tables"].push_back(detail::report_on(pipeline, *table));
  }
  out << json.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

}  // namespace innet
