#pragma once

#include <array>

#include <innet/io/json/schema.hpp>
#include <innet/io/report/details.hpp>
#include <innet/io/report/json_parts.hpp>
#include <innet/models/model.hpp>
#include <innet/pipeline/stages.hpp>
#include <innet/verify/describe.hpp>

namespace innet::detail {

inline Json report_on(const Pipeline& pipeline, const Verdict& verdict) {
  constexpr std::array statuses{"exact", "within_epsilon", "differs", "unproved"};
  Json json{{"status", statuses[static_cast<std::size_t>(verdict.status)]},
            {"description", describe(verdict, pipeline)}};
  if (verdict.equivalent()) {
    json["epsilon"] = verdict.epsilon;
    json["source_rounding"] = verdict.source_rounding;
  }
  if (const auto epsilon = verdict.confidence_epsilon)
    json["confidence"] = {{"epsilon", *epsilon}, {"source_rounding", verdict.confidence_rounding}};
  for (const auto& [name, share] :
       {std::pair("drawn", verdict.drawn), {"sample", verdict.sample}, {"q3_13", verdict.q3_13}}) {
    if (share) json[name] = {{"different", share->different}, {"tried", share->tried}};
  }
  return json;
}

inline Json report_on(const StateSize& size) {
  Json json = state_json(size.options);
  json.update({{"flow_bits", size.flow_bits},
               {"host_bits", size.host_bits},
               {"flows_that_fit", size.flows_that_fit()},
               {"hosts_that_fit", size.hosts_that_fit()},
               {"bytes", size.bytes()}});
  return json;
}

inline Json report_on(const Model& model, const Pipeline& pipeline,
                      const std::optional<Verdict>& verdict, const ReportDetails& details) {
  Json json{{"entries", entry_count(pipeline)},
            {"widest_key_bits", widest_key(pipeline)},
            {"stages", stage_count(pipeline)}};
  json["verdict"] = verdict ? report_on(pipeline, *verdict) : Json();
  json["notes"] = model.notes();
  json["features"] = report_on(pipeline.schema);
  if (pipeline.classes.empty()) {
    json["link"] = link_names[static_cast<std::size_t>(pipeline.link)];
    for (const Output& output : pipeline.outputs) {
      json["outputs"].push_back({{"offset", output.offset}, {"scale", output.scale}});
    }
  } else {
    for (const auto& name : pipeline.classes) json["classes"].push_back(text_json(name));
  }
  json["tables"] = report_on_tables(pipeline);
  if (details.state) json["state"] = report_on(*details.state);
  if (details.fit) json["fit"] = report_on(*details.fit);
  if (!details.choices.empty()) json["choices"] = details.choices;
  if (details.confusion) json["scores"] = report_on(*details.confusion);
  return json;
}

}  // namespace innet::detail
