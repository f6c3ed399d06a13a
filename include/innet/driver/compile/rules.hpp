#pragma once

#include <innet/classify/shadowed.hpp>
#include <innet/driver/map.hpp>
#include <innet/mapping/common/dispatch.hpp>
#include <innet/mapping/rules.hpp>
#include <innet/pipeline/estimate.hpp>
#include <innet/verify/rules.hpp>

/// Rules as tables, and what to say of them.
namespace innet::detail {

inline void check_options_for_rules(const MapOptions& map, bool has_others = false) {
  if (map.chooses_tables() || !map.sample.empty() || map.mapper || has_others)
    fail("these are rules, and take no option that is for a model");
}

/// The tables of `map_as(match)`, within the options' limits. Ranges make fewer entries than masks,
/// but each takes several rows of TCAM, so for a profile both are tried.
template <class MapAs>
std::pair<Pipeline, std::optional<Fit>> fit_rules(const MapOptions& map, const MapAs& map_as) {
  const auto within_limit = [&](Pipeline pipeline) {
    return within_entries(std::move(pipeline), map.max_entries, "use fewer rules or ranges");
  };
  const auto wanted = map.match.value_or(MatchKind::range);
  if (!map.profile) return {within_limit(map_as(wanted)), std::nullopt};
  const Profile& profile = *map.profile;
  const auto attempt = [&](MatchKind kind) {
    auto pipeline = map_as(kind);
    auto fit = estimate_fit(pipeline, profile, map.frame);
    return std::pair(std::move(pipeline), std::move(fit));
  };
  const auto cost = [](const Fit& fit) {
    return std::pair(!fit.fits(), fit.total(Resource::tcam).used);
  };
  auto best = attempt(wanted);
  if (!map.match && profile.tcam_blocks < Profile::unlimited) {
    auto masks = attempt(MatchKind::ternary);
    if (cost(masks.second) < cost(best.second)) best = std::move(masks);
  }
  if (!best.second.shortfall) return {within_limit(std::move(best.first)), std::move(best.second)};
  best.second.shortfall->remedy = "use fewer rules or port ranges";
  fail(innet::describe(best.second));
}

/// The tables whose labels are the rules' positions in their file.
inline std::pair<Pipeline, std::optional<Fit>> rule_tables(const RuleFile& file,
                                                           const MapOptions& map) {
  return fit_rules(map, [&](MatchKind match) {
    return map_rules(file.rules, {match, file.positions, file.disabled});
  });
}

/// As for a model, with the description as its `reason`.
inline Verdict as_verdict(const RuleVerdict& verdict) {
  using enum Verdict::Status;
  const auto failure = verdict.counterexample ? differs : unproved;
  return {.status = verdict.equivalent ? exact : failure, .reason = verdict.description};
}

inline std::string counted(std::size_t count, std::string_view one, std::string_view several) {
  return concat(count, ' ', count == 1 ? one : several);
}

/// The first few.
inline std::string on_lines(const std::vector<std::size_t>& lines) {
  constexpr std::size_t most = 8;
  return concat(lines.size() == 1 ? "line " : "lines ",
                join(std::span(lines).first(std::min(most, lines.size())), ", "),
                lines.size() > most ? concat(" and ", lines.size() - most, " more") : "");
}

inline std::string on_lines(const RuleFile& file, const std::vector<std::int32_t>& rules) {
  std::vector<std::size_t> lines;
  lines.reserve(rules.size());
  for (const auto rule : rules) lines.push_back(file.lines[static_cast<std::size_t>(rule)]);
  return on_lines(lines);
}

inline std::string summary_of(const RuleFile& file, const Pipeline* table,
                              const ShadowedRules& shadows) {
  auto text = counted(file.rules.size(), "rule", "rules");
  if (table != nullptr) text += " in " + counted(entry_count(*table), "entry", "entries");
  if (file.disabled > 0) text += concat("; ", file.disabled, " more disabled");
  text += concat("; ", shadows.shadowed.size(), " shadowed by earlier ones");
  if (!shadows.shadowed.empty()) text += ", on " + on_lines(file, shadows.shadowed);
  if (!shadows.undecided.empty()) text += "; undecided on " + on_lines(file, shadows.undecided);
  return text + '\n';
}

}  // namespace innet::detail
