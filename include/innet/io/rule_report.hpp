#pragma once

#include <optional>
#include <ostream>

#include <innet/classify/shadowed.hpp>
#include <innet/io/report/json_parts.hpp>
#include <innet/io/rules.hpp>
#include <innet/verify/rules.hpp>

namespace innet {
namespace detail {

/// Null for tables that were not verified.
inline Json report_on(const std::optional<RuleVerdict>& verdict) {
  if (!verdict) return {};
  const auto* const failure = verdict->counterexample ? "differs" : "unproved";
  return {{"status", verdict->equivalent ? "exact" : failure},
          {"description", verdict->description}};
}

}  // namespace detail

/// Writes the JSON report on a rule file: which rules can never win, and the table of `map_rules`.
inline void write_report(std::ostream& out, const RuleFile& file, const ShadowedRules& shadows,
                         const std::optional<Pipeline>& pipeline = std::nullopt,
                         const std::optional<Fit>& fit = std::nullopt,
                         const std::optional<RuleVerdict>& verdict = std::nullopt) {
  using Json = detail::Json;
  const auto with_lines = [&](const std::vector<std::int32_t>& rules) {
    auto list = Json::array();
    for (const auto rule : rules) {
      list.push_back(
          {{"rule", file.position(rule)}, {"line", file.lines.at(static_cast<std::size_t>(rule))}});
    }
    return list;
  };
  Json json{{"entries", pipeline ? entry_count(*pipeline) : file.rules.size()},
            {"rules", file.rules.size() + file.disabled}};
  json["notes"] = file.notes;
  if (pipeline) {
    json["verdict"] = detail::report_on(verdict);
    json["widest_key_bits"] = widest_key(*pipeline);
    json["features"] = detail::report_on(pipeline->schema);
    json["tables"] = detail::report_on_tables(*pipeline);
  }
  if (fit) json["fit"] = detail::report_on(*fit);
  json["shadowed"] = with_lines(shadows.shadowed);
  json["undecided"] = with_lines(shadows.undecided);
  detail::write_json(out, json);
}

}  // namespace innet
