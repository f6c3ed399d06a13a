#pragma once

#include <map>
#include <set>

#include <innet/mapping/fit.hpp>
#include <innet/mapping/search/bounds.hpp>
#include <innet/mapping/search/ranking.hpp>

namespace innet {

INNET_API FittedPipeline map_to_fit(const Model& model, const Profile& profile,
                                    const FitOptions& options) {
  detail::check_options(planter::EncodeOptions{options.match.value_or(MatchKind::range),
                                               planter::Decision::sum, options.epsilon});
  if (options.decision > planter::Decision::sum && !detail::has_trees(model))
    detail::fail("only trees have a choice of decision");
  if (options.confidence) detail::check_confidence(model);
  detail::Packers packers(options);
  std::multimap<decltype(detail::rank({}, {})), detail::Layout> fitting;
  const auto attempt = [&](const detail::Layout& layout) {
    auto own = detail::fit_as_it_is(model, detail::lay_out(model, profile, layout, packers),
                                    profile, options.frame);
    if (own.fit.fits()) fitting.emplace(detail::rank(own.fit, layout), layout);
    return own;
  };
  const auto plain = detail::plain_layout(profile);
  const auto knobs = detail::knobs_for(model, plain, options);
  if (options.must_fit && profile.stages < Profile::unlimited)
    detail::refuse_if_far_too_large(model, profile, knobs, packers);
  auto chosen = plain;
  auto best = attempt(plain);
  const bool searches =
      !detail::has_no_limits(best.fit) && !detail::is_hopeless(best.pipeline, best.fit);

  std::set tried{plain};
  std::set mapped{detail::essence_of(model, plain, packers)};
  for (std::size_t before = 0; searches && std::exchange(before, tried.size()) < tried.size();) {
    for (const auto& knob : knobs) {
      for (const auto value : knob.values) {
        auto layout = chosen;
        layout.*knob.member = value;
        if ((options.first_that_fits && best.fit.fits()) || !tried.insert(layout).second) continue;
        try {
          if (detail::is_surely_worse(model, layout, best.fit, profile, packers)) continue;
          if (!mapped.insert(detail::essence_of(model, layout, packers)).second) continue;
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
  if (options.must_fit && !best.fit.fits()) detail::fail(describe(best.fit));
  if (options.accepts && searches) {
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
