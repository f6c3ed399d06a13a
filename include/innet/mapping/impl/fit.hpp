#pragma once

#include <map>
#include <set>

#include <innet/mapping/fit.hpp>
#include <innet/mapping/search/ranking.hpp>

namespace innet {

INNET_API FittedPipeline map_to_fit(const Model& model, const Profile& profile,
                                    const FitOptions& options) {
  detail::check_options(planter::EncodeOptions{options.match.value_or(MatchKind::range),
                                               planter::Decision::sum, options.epsilon});
  if (options.decision > planter::Decision::sum && !detail::has_trees(model))
    detail::fail("only trees have a choice of decision");
  if (options.confidence) detail::check_confidence(model);
  std::multimap<decltype(detail::rank({}, {})), detail::Layout> fitting;
  const auto attempt = [&](const detail::Layout& layout) {
    auto own = detail::fit_as_it_is(model, detail::lay_out(model, profile, layout, options),
                                    profile, options.frame);
    if (own.fit.fits()) fitting.emplace(detail::rank(own.fit, layout), layout);
    return own;
  };
  const detail::Layout plain{.key_bytes = profile.ternary_key_bytes,
                             .code_bytes = profile.action_bytes};
  const auto knobs = detail::knobs_for(model, plain, options);
  auto chosen = plain;
  auto best = attempt(plain);
  if (detail::has_no_limits(best.fit) || detail::is_hopeless(best.pipeline, best.fit)) return best;

  std::set tried{plain};
  for (std::size_t before = 0; std::exchange(before, tried.size()) < tried.size();) {
    for (const auto& knob : knobs) {
      for (const auto value : knob.values) {
        auto layout = chosen;
        layout.*knob.member = value;
        if ((options.first_that_fits && best.fit.fits()) || !tried.insert(layout).second) continue;
        try {
          auto other = attempt(layout);
          if (!(detail::rank(other.fit, layout) < detail::rank(best.fit, chosen))) continue;
          best = std::move(other);
          chosen = layout;
        } catch (const Error&) {
          continue;  // This layout is past one of the mapper's limits, and the plain one is not.
        }
      }
    }
    if (detail::fullest_share(best.fit) > 3) break;  // Later rounds gain far less than the first.
  }
  if (options.accepts) {
    for (const auto& [rank, layout] : std::exchange(fitting, {})) {
      best = attempt(chosen = layout);
      if (options.accepts(best.pipeline)) break;
    }
  }
  for (const auto& [member, values, before, after] : knobs) {
    if (chosen.*member == plain.*member) continue;
    best.choices.push_back(after.empty() ? std::string(before)
                                         : detail::concat(before, chosen.*member, after));
  }
  return best;
}

}  // namespace innet
