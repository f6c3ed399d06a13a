#pragma once

#include <vector>

#include <nlohmann/json.hpp>

#include <innet/pipeline/fit.hpp>

namespace innet::detail {

inline nlohmann::ordered_json report_on(const std::vector<Fit::Use>& uses) {
  auto json = nlohmann::ordered_json::object();
  for (const auto& [resource, used, available] : uses) {
    auto& own = json[std::string(text_of(resource).key)];
    own = {{"used", used}, {"available", nullptr}};
    if (available < Profile::unlimited) own["available"] = available;
  }
  return json;
}

inline nlohmann::ordered_json report_on(const Fit::Stage& stage) {
  using Json = nlohmann::ordered_json;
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

inline nlohmann::ordered_json report_on(const Fit& fit) {
  using Json = nlohmann::ordered_json;
  Json json{{"profile", fit.profile},
            {"fits", fit.fits()},
            {"description", describe(fit)},
            {"resources", report_on(fit.totals)},
            {"stages", Json::array()}};
  for (const Fit::Stage& stage : fit.stages) json["stages"].push_back(report_on(stage));
  if (const auto& lack = fit.shortfall) {
    json["shortfall"] = {{"resource", text_of(lack->resource).key},
                         {"stage", lack->stage},
                         {"excess", lack->excess},
                         {"step", lack->step}};
  }
  return json;
}

}  // namespace innet::detail
