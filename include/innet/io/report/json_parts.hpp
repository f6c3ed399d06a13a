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

using ReportJson = nlohmann::ordered_json;

/// Users' text, as the model file has it.
inline ReportJson text_json(const std::string& text) {
  return ReportJson::parse(JsonText(text).dump());
}

inline ReportJson report_on(const Schema& schema) {
  return ReportJson::parse(schema_json(without_assumptions(schema)).dump())["features"];
}

/// A table's `match` is the most general kind among its keys.
inline ReportJson report_on_tables(const Pipeline& pipeline) {
  constexpr std::array kinds{"exact", "prefix", "ternary", "range"};
  auto json = ReportJson::array();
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

inline ReportJson report_on(const train::Confusion& confusion) {
  const auto json_of = [](const train::Scores& own) {
    return ReportJson{
        {"precision", own.precision}, {"recall", own.recall}, {"f1", own.f1}, {"rows", own.rows}};
  };
  const auto metrics = confusion.metrics();
  ReportJson json{{"accuracy", metrics.accuracy},
                  {"macro", json_of(metrics.macro)},
                  {"weighted", json_of(metrics.weighted)}};
  for (std::size_t k = 0; k < metrics.classes.size(); ++k) {
    json["classes"][k] = json_of(metrics.classes[k]);
    json["classes"][k]["name"] = text_json(confusion.classes()[k]);
  }
  json["confusion"] = confusion.counts();
  return json;
}

inline ReportJson report_on(const std::vector<Fit::Use>& uses) {
  auto json = ReportJson::object();
  for (const auto& [resource, used, available] : uses) {
    auto& own = json[std::string(text_of(resource).key)];
    own = {{"used", used}, {"available", nullptr}};
    if (available < Profile::unlimited) own["available"] = available;
  }
  return json;
}

inline ReportJson report_on(const Fit::Stage& stage) {
  ReportJson json{{"resources", report_on(stage.uses)}, {"steps", ReportJson::array()}};
  for (const Fit::Item& item : stage.items) {
    ReportJson step{{"name", item.name},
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

inline ReportJson report_on(const Fit& fit) {
  ReportJson json{{"profile", fit.profile},
                  {"fits", fit.fits()},
                  {"description", describe(fit)},
                  {"resources", report_on(fit.totals)},
                  {"stages", ReportJson::array()}};
  for (const Fit::Stage& stage : fit.stages) json["stages"].push_back(report_on(stage));
  if (const auto& lack = fit.shortfall) {
    json["shortfall"] = {{"resource", text_of(lack->resource).key},
                         {"stage", lack->stage},
                         {"excess", lack->excess},
                         {"step", lack->step}};
  }
  return json;
}

inline void write_json(std::ostream& out, const ReportJson& json) {
  out << json.dump(2, ' ', false, ReportJson::error_handler_t::replace) << '\n';
  finish_output(out);
}

}  // namespace innet::detail
