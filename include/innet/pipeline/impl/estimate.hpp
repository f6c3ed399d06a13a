#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <innet/pipeline/analysis/validate.hpp>
#include <innet/pipeline/estimate.hpp>
#include <innet/pipeline/stages/frame.hpp>
#include <innet/pipeline/stages/schedule.hpp>

namespace innet {
namespace detail {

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
  const auto schedule =
      detail::make_schedule(lowered, profile, detail::frame_of(pipeline, options));
  const auto capacity = detail::stage_capacity(profile);

  Fit fit{profile.name};
  for (std::size_t r = 0; r < capacity.size(); ++r) {
    const auto all = capacity[r] * std::min(profile.stages, Profile::unlimited);
    const bool unlimited = std::max(capacity[r], profile.stages) >= Profile::unlimited;
    fit.totals.push_back({static_cast<Resource>(r), 0, unlimited ? Profile::unlimited : all});
  }
  for (const auto& stage : schedule.stages.stages()) {
    auto& uses = fit.stages.emplace_back(Fit::Stage{stage.items, {}}).uses;
    for (std::size_t r = 0; r < capacity.size(); ++r) {
      uses.push_back({static_cast<Resource>(r), stage.room.used()[r], capacity[r]});
      fit.totals[r].used += stage.room.used()[r];
    }
  }
  fit.totals.push_back({Resource::stages, fit.stages.size(), profile.stages});

  const auto& containers = schedule.header_vector;
  const auto all_bits =
      8 * profile.containers_8 + 16 * profile.containers_16 + 32 * profile.containers_32;
  const auto group = detail::has_groups(profile) ? detail::group_containers : Profile::unlimited;
  fit.totals.push_back({Resource::header_vector, containers.bits(), all_bits});
  fit.totals.push_back({Resource::container_group, containers.most_linked(), group});

  const auto last = fit.stages.size() - 1;
  if (schedule.stages.too_large()) {
    fit.shortfall = schedule.stages.too_large();
  } else if (fit.stages.size() > profile.stages) {
    fit.shortfall = detail::past_the_last_stage(fit, schedule.stages.waits());
  } else if (containers.most_linked() > group) {
    fit.shortfall = {
        Resource::container_group, last, containers.most_linked() - group, "", {}, true};
  } else if (const auto excess = containers.excess_bits(profile); excess > 0) {
    fit.shortfall = {Resource::header_vector, last, excess, "", {}, true};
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
