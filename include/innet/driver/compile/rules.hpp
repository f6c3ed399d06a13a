#pragma once

#include <innet/classify/shadowed.hpp>
#include <innet/driver/map.hpp>
#include <innet/mapping/rules.hpp>
#include <innet/pipeline/estimate.hpp>

/// Rules as one table, and what to say of them.
namespace innet::detail {

/// The table whose labels are the rules' positions in their file.
inline Pipeline map_rule_file(const RuleFile& file, std::optional<MatchKind> match) {
  return map_rules(file.rules, {match.value_or(MatchKind::range), file.positions, file.disabled});
}

/// Ranges make fewer entries than masks, but each takes several rows of TCAM, so both are tried.
inline std::pair<Pipeline, Fit> fit_rules(const RuleFile& file, std::optional<MatchKind> match,
                                          const Profile& profile) {
  const auto attempt = [&](std::optional<MatchKind> kind) {
    auto pipeline = map_rule_file(file, kind);
    auto fit = estimate_fit(pipeline, profile);
    return std::pair(std::move(pipeline), std::move(fit));
  };
  const auto cost = [](const Fit& fit) {
    return std::pair(!fit.fits(), fit.total(Resource::tcam).used);
  };
  auto best = attempt(match);
  if (!match && profile.tcam_blocks < Profile::unlimited) {
    auto masks = attempt(MatchKind::ternary);
    if (cost(masks.second) < cost(best.second)) best = std::move(masks);
  }
  if (!best.second.shortfall) return best;
  best.second.shortfall->remedy = "use fewer rules or port ranges";
  fail(innet::describe(best.second));
}

/// The lines of the first few of some rules.
inline std::string on_lines(const RuleFile& file, const std::vector<std::int32_t>& rules) {
  constexpr std::size_t most = 8;
  std::vector<std::size_t> lines;
  for (const auto rule : std::span(rules).first(std::min(most, rules.size()))) {
    lines.push_back(file.lines[static_cast<std::size_t>(rule)]);
  }
  return concat(rules.size() == 1 ? "line " : "lines ", join(lines, ", "),
                rules.size() > most ? concat(" and ", rules.size() - most, " more") : "");
}

inline std::string summary_of(const RuleFile& file, const std::optional<Pipeline>& table,
                              const ShadowedRules& shadows) {
  auto text = concat(file.rules.size(), file.rules.size() == 1 ? " rule" : " rules");
  if (const auto entries = table ? entry_count(*table) : 0; table)
    text += concat(" in ", entries, entries == 1 ? " entry" : " entries");
  if (file.disabled > 0) text += concat("; ", file.disabled, " more disabled");
  text += concat("; ", shadows.shadowed.size(), " shadowed by earlier ones");
  if (!shadows.shadowed.empty()) text += ", on " + on_lines(file, shadows.shadowed);
  if (!shadows.undecided.empty()) text += "; undecided on " + on_lines(file, shadows.undecided);
  return text + '\n';
}

}  // namespace innet::detail
