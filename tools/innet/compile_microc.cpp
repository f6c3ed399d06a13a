#include <nlohmann/json.hpp>

#include <innet/codegen/microc.hpp>
#include <innet/codegen/microc/project.hpp>

#include "commands.hpp"
#include "output.hpp"
#include "report.hpp"

namespace innet::cli {
namespace {

nlohmann::ordered_json report_on_placement(const Placement& placement) {
  nlohmann::ordered_json json{
      {"scheme", detail::nic::scheme_names[static_cast<std::size_t>(placement.scheme)]},
      {"engines_used", placement.copies * placement.engines.size()},
      {"copies", placement.copies},
      {"threads", placement.threads},
      {"levels", placement.levels},
      {"vector_words", placement.vector_words},
      {"sends", placement.sends}};
  for (std::uint32_t e = 0; e < placement.engines.size(); ++e) {
    const auto& engine = placement.engines[e];
    auto& own = json["engines"][e];
    own["source"] = detail::microc::source_name(placement, e);
    if (e != detail::nic::collector) own["sends_to"] = engine.sends_to;
    if (!engine.features.empty()) own["features"] = engine.features;
    own["estimated_instructions"] = engine.instructions;
    own["table_words"] = engine.table_words;
  }
  return json;
}

std::string describe_placement(const Placement& placement, const SmartNic& card) {
  const auto count = [](std::size_t number, std::string_view noun) {
    return detail::concat(number, " ", noun, number == 1 ? "" : "s");
  };
  const auto size = placement.engines.size();
  auto scheme = detail::concat(placement.copies, " copies of ", size, ", on every island");
  if (placement.scheme == Placement::Scheme::one_feature) scheme = "one feature an engine";
  if (placement.scheme == Placement::Scheme::several_features)
    scheme = "several features an engine";
  return detail::concat(placement.copies * size, " of ", card.islands * card.engines_per_island,
                        " engines: ", scheme, "; ", count(placement.levels, "level"),
                        " of aggregation; ", count(placement.vector_words, "word"), " in ",
                        count(placement.sends, "send"));
}

}  // namespace

std::string write_microc(StagedDirectory& directory, const Mapped& mapped,
                         const std::optional<Verdict>& verdict, const std::string& source,
                         const CompileArguments& arguments, const std::optional<Scored>& scored) {
  const MicrocOptions options{arguments.name};
  const auto placement = detail::at_place(source, [&] { return place(mapped.pipeline); });
  const auto files = emit_microc(mapped.pipeline, options);

  for (const auto& file : files) {
    directory.add(file.first, [&](std::ostream& out) { out << file.second; });
  }
  const nlohmann::ordered_json more{{"placement", report_on_placement(placement)}};
  add_reports(directory, mapped, verdict, source, scored, &more);
  directory.commit();
  return detail::concat(
      describe_placement(placement, options.card), "\nwrote ", placement.engines.size(),
      " engines' sources, build.sh, run.sh, what they need",
      arguments.model_json ? ", model.json" : "", " and the reports to ", arguments.directory);
}

}  // namespace innet::cli
