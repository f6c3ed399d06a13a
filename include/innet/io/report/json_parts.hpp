#pragma once

#include <algorithm>
#include <array>
#include <ostream>
#include <vector>

#include <nlohmann/json.hpp>

#include <innet/core/output.hpp>
#include <innet/io/json/schema.hpp>
#include <innet/models/metrics.hpp>
#include <innet/pipeline/fit.hpp>
#include <innet/pipeline/pipeline.hpp>

/// The members of report.json that need no Model, so that a report on rules needs no Eigen.
namespace innet::detail {

inline Json report_on(const Schema& schema) {
  return schema_json(without_assumptions(schema))["features"];
}

/// A table's `match` is the most general kind among its keys.
inline Json report_on_tables(const Pipeline& pipeline) {
  constexpr std::array kinds{"exact", "prefix", "ternary", "range"};
  auto json = Json::array();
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

inline Json report_on(const train::Confusion& confusion) {
  const auto json_of = [](const train::Scores& own) {
    return Json{
        {"precision", own.precision}, {"recall", own.recall}, {"f1", own.f1}, {"rows", own.rows}};
  };
  const auto metrics = confusion.metrics();
  Json json{{"accuracy", metrics.accuracy},
            {"macro", json_of(metrics.macro)},
            {"weighted", json_of(metrics.weighted)}};
  for (std::size_t k = 0; k < metrics.classes.size(); ++k) {
    json["classes"][k] = json_of(metrics.classes[k]);
    json["classes"][k]["name"] = text_json(confusion.classes()[k]);
  }
  json["confusion"] = confusion.counts();
  return json;
}

inline Json report_on(const std::vector<Fit::Use>& uses) {
  auto json = Json::object();
  for (const auto& [resource, used, available] : uses) {
    auto& own = json[std::string(text_of(resource).key)];
    own = {{"used", used}, {"available", nullptr}};
    if (available < Profile::unlimited) own["available"] = available;
  }
  return json;
}

inline Json report_on(const Fit::Stage& stage) {
  Json json{{"resources", report_on(stage.uses)}, {"steps", Json::array()}};
  for (const Fit::Item& item : stage.items) {
    Json step{{"name", item.name},
              {"kind", item.is_table ? "table" : "alu"},
              {"section", item.in_egress ? "egress" : "ingress"}};
    if (item.is_table) {
      step.update({{"entries", item.entries},
                   {"tcam_blocks", item.tcam_blocks},
                   {"sram_blocks", item.sram_blocks}});
    }
    json["steps"].push_back(std::move(step));
  }
  return json;
}

inline Json report_on(const Fit& fit) {
  Json json{{"profile", fit.profile},
            {"fits", fit.fits()},
            {"description", describe(fit)},
            {"resources", report_on(fit.totals)},
            {"stages", Json::array()}};
  for (const Fit::Stage& stage : fit.stages) json["stages"].push_back(report_on(stage));
  if (const auto& used = fit.compiled) {
    json["compiled"] = {{"stages", used->stages},
                        {"tcam_blocks", used->tcam_blocks},
                        {"sram_blocks", used->sram_blocks},
                        {"refused", used->refused}};
  }
  if (const auto& lack = fit.shortfall) {
    json["shortfall"] = {{"resource", text_of(lack->resource).key},
                         {"stage", lack->stage},
                         {"excess", lack->excess},
                         {"step", lack->step}};
  }
  return json;
}

inline void write_json(std::ostream& out, const Json& json) {
  out << json.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
  finish_output(out);
}

}  // namespace innet::detail
