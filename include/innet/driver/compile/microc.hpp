#pragma once

#include <innet/codegen/microc.hpp>
#include <innet/codegen/microc/project.hpp>
#include <innet/driver/compile/job.hpp>
#include <innet/pipeline/placement.hpp>

namespace innet::detail {

inline nlohmann::ordered_json report_on(const Placement& placement) {
  nlohmann::ordered_json json{
      {"scheme", nic::scheme_names[static_cast<std::size_t>(placement.scheme)]},
      {"engines_used", placement.copies * placement.engines.size()},
      {"copies", placement.copies},
      {"threads", placement.threads},
      {"levels", placement.levels},
      {"vector_words", placement.vector_words},
      {"sends", placement.sends}};
  for (std::uint32_t e = 0; e < placement.engines.size(); ++e) {
    const auto& engine = placement.engines[e];
    auto& own = json["engines"][e];
    own["source"] = microc::source_name(placement, e);
    if (e != nic::collector) own["sends_to"] = engine.sends_to;
    if (!engine.features.empty()) own["features"] = engine.features;
    own["estimated_instructions"] = engine.instructions;
    own["table_words"] = engine.table_words;
  }
  return json;
}

inline std::string summary_of(const Placement& placement, const SmartNic& card) {
  const auto count = [](std::size_t number, std::string_view noun) {
    return concat(number, " ", noun, number == 1 ? "" : "s");
  };
  const auto size = placement.engines.size();
  auto scheme = concat(placement.copies, " copies of ", size, ", on every island");
  if (placement.scheme == Placement::Scheme::one_feature) scheme = "one feature an engine";
  if (placement.scheme == Placement::Scheme::several_features)
    scheme = "several features an engine";
  return concat(placement.copies * size, " of ", card.islands * card.engines_per_island,
                " engines: ", scheme, "; ", count(placement.levels, "level"), " of aggregation; ",
                count(placement.vector_words, "word"), " in ", count(placement.sends, "send"),
                '\n');
}

inline void write_microc(TargetJob& job) {
  const MicrocOptions options{job.name};
  const auto placement = at_place(job.source, [&] { return place(job.pipeline); });
  for (const auto& file : emit_microc(job.pipeline, options)) {
    job.add(file.first, [&](std::ostream& out) { out << file.second; });
  }
  job.report["placement"] = report_on(placement);
  job.summary = summary_of(placement, options.card);
  job.written = concat(placement.engines.size(),
                       " engines' sources, build.sh, run.sh, what they need and the reports");
}

}  // namespace innet::detail
