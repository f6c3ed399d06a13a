#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <innet/pipeline/analysis/validate.hpp>
#include <innet/pipeline/estimate.hpp>
#include <innet/pipeline/stages/lower.hpp>
#include <innet/pipeline/stages/placer.hpp>

namespace innet {
namespace detail {

/// What a section's parsed headers and the switch's own metadata keep in the header vector.
inline constexpr std::size_t reserved_header_bytes = 48;

/// The containers of one section in its fullest stage, and that stage. Fields whose lives do not
/// meet share containers. What egress takes over stays in ingress to the end.
inline std::pair<Containers, std::size_t> fullest_stage(const Pipeline& lowered,
                                                        const StagePlacer& placer, bool in_egress) {
  const auto& lives = placer.lives(in_egress);
  const auto& later = placer.lives(true);
  const auto stages = placer.stages().size();
  std::vector<Containers> held(stages, {{}, reserved_header_bytes});
  for (FieldId field = 0; field < lowered.fields.size(); ++field) {
    const auto life = lives[field];
    const bool bridged = !in_egress && later[field].used && later[field].first == 0;
    if (!life.used && !bridged) continue;
    for (auto s = life.first; s <= (bridged ? stages - 1 : life.last); ++s) {
      held[s].add(placer.arithmetic()[field], lowered.fields[field].width);
    }
  }
  // Each size of container has a fullest stage of its own, but they are seldom far apart.
  const auto fullest = std::max_element(
      held.begin(), held.end(), [](const auto& a, const auto& b) { return a.bits() < b.bits(); });
  Containers most = *fullest;
  for (const Containers& own : held) most.whole[2] = std::max(most.whole[2], own.whole[2]);
  most.loose_bytes -= std::min(most.loose_bytes, (most.bits() - fullest->bits()) / 8);
  return {most, static_cast<std::size_t>(fullest - held.begin())};
}

/// Why the steps need more stages than there are.
inline Fit::Shortfall past_the_last_stage(const Fit& fit, const StageAmounts& waits) {
  const auto have = fit.total(Resource::stages).available;
  const auto first = std::find_if(fit.stages.begin() + static_cast<std::ptrdiff_t>(have),
                                  fit.stages.end(), [](const auto& s) { return !s.items.empty(); });
  Fit::Shortfall shortfall{Resource::stages, have, fit.stages.size() - have, first->items[0].name};
  const auto most = std::max_element(waits.begin(), waits.end());
  if (*most > 0) shortfall.crowded = static_cast<Resource>(most - waits.begin());
  // More stages' worth of one resource than the whole switch has is the plainer cause.
  double worst = 1;
  for (const auto& [resource, used, available] : std::span(fit.totals).first(stage_resources)) {
    if (used <= available) continue;  // One with none at all is too large for a stage, too.
    const double share = static_cast<double>(used) / static_cast<double>(available);
    if (share <= worst) continue;
    worst = share;
    shortfall = {resource, have - 1, used - available, shortfall.step, std::nullopt, true};
  }
  return shortfall;
}

}  // namespace detail

INNET_API Fit estimate_fit(const Pipeline& pipeline, const Profile& profile,
                           const FrameOptions& options) {
  if (options.policy && !pipeline.egress.empty())
    return estimate_fit(detail::all_in_ingress(pipeline), profile, options);
  detail::validate(pipeline);
  if (profile.stages == 0) detail::fail("the profile has no stages");
  detail::check_state_fits(pipeline.schema, profile, options.sticks);
  const Pipeline lowered = detail::lower_to_stages(pipeline, profile.range_bits);
  const detail::StagePlacer placer(lowered, profile, detail::frame_of(pipeline, options));
  const auto capacity = detail::stage_capacity(profile);

  Fit fit{profile.name};
  for (std::size_t r = 0; r < capacity.size(); ++r) {
    const auto all = capacity[r] * std::min(profile.stages, Profile::unlimited);
    const bool unlimited = std::max(capacity[r], profile.stages) >= Profile::unlimited;
    fit.totals.push_back({static_cast<Resource>(r), 0, unlimited ? Profile::unlimited : all});
  }
  for (const auto& stage : placer.stages()) {
    auto& uses = fit.stages.emplace_back(Fit::Stage{stage.items, {}}).uses;
    for (std::size_t r = 0; r < capacity.size(); ++r) {
      uses.push_back({static_cast<Resource>(r), stage.used[r], capacity[r]});
      fit.totals[r].used += stage.used[r];
    }
  }
  fit.totals.push_back({Resource::stages, fit.stages.size(), profile.stages});

  auto [containers, fullest] = detail::fullest_stage(lowered, placer, false);
  if (!lowered.egress.empty()) containers += detail::fullest_stage(lowered, placer, true).first;
  const detail::Containers all{
      {profile.containers_8, profile.containers_16, profile.containers_32}};
  fit.totals.push_back({Resource::header_vector, containers.bits(), all.bits()});

  if (placer.too_large()) {
    fit.shortfall = placer.too_large();
  } else if (fit.stages.size() > profile.stages) {
    fit.shortfall = detail::past_the_last_stage(fit, placer.waits());
  } else if (const auto excess = containers.excess_bits(profile); excess > 0) {
    fit.shortfall = {Resource::header_vector, fullest, excess, ""};
  }
  auto& tcam = fit.totals[static_cast<std::size_t>(Resource::tcam)];
  tcam.available = std::min(tcam.available, profile.total_tcam_blocks);
  if (fit.fits() && tcam.used > tcam.available) {
    const auto excess = tcam.used - tcam.available;
    fit.shortfall = {Resource::tcam, fit.stages.size() - 1, excess, "", {}, true};
  }
  if (auto& lack = fit.shortfall)
    lack->remedy = detail::text_of(lack->crowded.value_or(lack->resource)).remedy;
  return fit;
}

}  // namespace innet
