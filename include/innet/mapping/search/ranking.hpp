#pragma once

#include <algorithm>
#include <tuple>
#include <utility>

#include <innet/mapping/search/layout.hpp>
#include <innet/pipeline/estimate.hpp>

namespace innet::detail {

/// One member of a Layout, the values to try, and what to say if one is taken.
struct Knob {
  std::size_t Layout::*member;
  std::vector<std::size_t> values;
  std::string_view before;
  std::string_view after{};  ///< If not empty, the value stands between the two.
};

/// Whether `model`, or any model of a cascade, passes `test`. Throws Error for an OutsideForm.
inline bool any_part(const Model& model, bool (*test)(const Model&)) {
  ModelAccess::check_own(model);
  const auto* form = as_cascade(model);
  if (form == nullptr) return test(model);
  return std::any_of(form->parts.begin(), form->parts.end(),
                     [&](const auto& part) { return any_part(*part, test); });
}

inline bool has_trees(const Model& model) { return any_part(model, is_of_trees); }

/// The knobs that can change anything for `model`, those that usually matter most first.
inline std::vector<Knob> knobs_for(const Model& model, const Layout& plain,
                                   const FitOptions& options) {
  const bool trees = has_trees(model);
  const bool terms =
      any_part(model, [](const Model& one) { return best_mapping(one) == "lookup"; });
  const bool forests = any_part(
      model, [](const Model& one) { return is_of_trees(one) && forest_of(one).trees.size() > 1; });
  const bool compares = any_part(model, [](const Model& one) { return !one.is<Neighbours>(); });
  std::vector<Knob> knobs;
  const auto add = [&](bool applies, Knob knob) {
    knob.values.push_back(plain.*knob.member);
    if (applies) knobs.push_back(std::move(knob));
  };
  add(forests, {&Layout::joined_leaves, {510, 1022, 2046}, "trees joined up to ", " leaves"});
  add(trees, {&Layout::shared_codes, {1}, "one code for each feature"});
  add(trees, {&Layout::key_bytes, {40, 18, 8}, "keys cut to ", " bytes"});
  add(terms, {&Layout::slice_bits, {10, 6}, "slices of ", " bits"});
  add(compares && model.classes().size() > 3,
      {&Layout::finalists, {5, 4, 3, 2}, "up to ", " classes compared at once"});
  add(trees,
      {&Layout::code_bytes, {plain.code_bytes / 4}, "feature tables cut to ", " bytes of codes"});
  constexpr std::size_t most_labels = 100'000;
  const auto has_few = [](const Model& one) {
    return is_of_trees(one) && combinations_of(one) <= most_labels;
  };
  add(forests && !options.decision && any_part(model, has_few),
      {&Layout::combinations, {most_labels}, "a table of labels in place of sums"});
  add(trees && !options.own_mapping, {&Layout::levels, {1}, "a table for each level of a tree"});
  add(compares && as_cascade(model) == nullptr,
      {&Layout::late_decision, {1}, "the comparisons in egress"});
  add(compares && as_cascade(model) == nullptr && model.classes().size() > 6,
      {&Layout::late_finals, {1}, "the last comparisons in egress"});
  return knobs;
}

/// A full group of containers takes nothing from other functions, so only an overfull one counts.
inline double share_of(const Fit::Use& use) {
  if (use.resource == Resource::container_group && use.used <= use.available) return 0;
  return static_cast<double>(use.used) /
         static_cast<double>(std::max<std::size_t>(use.available, 1));
}

inline double fullest_share(const Fit& fit) {
  double fullest = 0;
  for (const auto& use : fit.totals) fullest = std::max(fullest, share_of(use));
  return fullest;
}

/// Whether ingress has the answer, and a quarter of its stages in which to act on it.
inline bool answers_in_time(const Fit& fit, const Layout& layout) {
  const auto& stages = fit.total(Resource::stages);
  return layout.late_decision + layout.late_finals == 0 && 4 * stages.used <= 3 * stages.available;
}

/// Less is better. What fits comes first, then an answer that is in time. After that it is
/// the share of the fullest resource, with a little for each of the others.
inline auto rank(const Fit& fit, const Layout& layout) {
  double all = 0;
  for (const auto& use : fit.totals) all += share_of(use);
  const bool too_large = fit.shortfall && fit.shortfall->stage < fit.stages.size() &&
                         fit.stages.size() <= fit.total(Resource::stages).available;
  return std::tuple(!fit.fits(), fit.fits() && !answers_in_time(fit, layout),
                    fullest_share(fit) + all / 4 + (too_large ? 0.25 : 0));
}

/// The least that the last part of a rank can be, if one resource has this share.
inline double least_rank(double share) { return share + share / 4; }

/// Whether there are so many entries that no layout could be near to fitting.
inline bool is_hopeless(const Pipeline& pipeline, const Fit& fit) {
  const auto blocks = fit.total(Resource::tcam).available;
  return entry_count(pipeline) / 1024 > blocks || tables_of(pipeline).size() / 16 > blocks;
}

inline bool has_no_limits(const Fit& fit) {
  return std::all_of(fit.totals.begin(), fit.totals.end(),
                     [](const auto& use) { return use.available >= Profile::unlimited; });
}

/// As `estimate_fit`, with a remedy that suits the model.
inline FittedPipeline fit_as_it_is(const Model& model, Pipeline pipeline, const Profile& profile,
                                   const FrameOptions& frame) {
  auto fit = estimate_fit(pipeline, profile, frame);
  if (fit.shortfall && !has_trees(model)) {
    const bool network = any_part(model, [](const Model& one) { return one.is<BinaryNetwork>(); });
    fit.shortfall->remedy =
        network ? "use fewer neurons or input bits"
        : pipeline.approximate
            ? "use fewer features, or allow fewer entries"
            : "use fewer or narrower features, fewer classes, or a larger epsilon";
  }
  return {std::move(pipeline), std::move(fit)};
}

}  // namespace innet::detail
