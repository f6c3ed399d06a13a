#pragma once

#include <utility>

#include <innet/mapping/common/planter_options.hpp>
#include <innet/mapping/sums/confidence.hpp>
#include <innet/mapping/sums/lookup_sums.hpp>
#include <innet/mapping/sums/value_range.hpp>

namespace innet::detail {

/// Sizes of a model's scores over the features' ranges.
struct Extent {
  Real span = 0;     ///< Of the score that varies most.
  Real widest = 0;   ///< Of the term that varies most.
  Real gross = 0;    ///< No score, and no number on the way to one, is further from 0.
  Real notable = 0;  ///< A change in a score that surely matters: the model's scale, or a weight.
};

inline Extent extent_of(const Additive& model, const Schema& schema) {
  Extent extent{.notable = model.scale};
  std::vector<Real> spans(model.scores());
  std::vector<Real> gross;
  gross.reserve(model.bias.size());
  for (const Real bias : model.bias) gross.push_back(std::abs(bias));
  for (std::size_t f = 0; f < model.terms.size(); ++f) {
    const Ramp ramp = ramp_of(model.base, f, keys_in_range(schema.features[f]));
    const Real input = ramp.reach();
    for (std::size_t k = 0; k < spans.size(); ++k) {
      Spread<Real> heights{0, 0};
      for (const Stair& stair : model.stairs_of(f)) heights.include(stair.values[k]);
      spans[k] += heights.size();
      gross[k] += heights.magnitude();
      extent.widest = std::max(extent.widest, heights.size());
      extent.span = std::max(extent.span, spans[k]);

      const Term& term = model.terms[f][k];
      if (term.is_zero()) continue;
      Spread<Real> values;
      Real slope = 0;
      for (const Real z : {ramp.below, ramp.above, std::clamp(term.centre, ramp.below, ramp.above),
                           ramp.has_missing() ? ramp.missing : ramp.below}) {
        values.include(term.at(z));
        slope = std::max(slope, std::abs(term.slope(z)));
      }
      extent.notable = std::max(extent.notable, std::abs(term.weight));
      spans[k] += values.size();
      gross[k] += slope * (input + std::abs(ramp.offset) + std::abs(term.centre));
      extent.widest = std::max(extent.widest, values.size());
      extent.span = std::max(extent.span, spans[k]);
    }
  }
  extent.gross = *std::max_element(gross.begin(), gross.end());
  if (!(extent.gross < 1e200L)) fail("the scores are too large; give the features a min and a max");
  return extent;
}

/// The error to aim for: what was asked, what the action bits allow, or what
/// docs/reference/mapping.md says.
inline Real target_error(const Additive& model, const planter::LookupOptions& options,
                         const Extent& extent, Real addends) {
  if (options.epsilon) return *options.epsilon;
  const bool values = model.rule == LinearRule::values;
  const Real least = extent.gross * std::max(addends * LookupSums::finest, values ? 0x1p-48L : 0);
  if (const auto bits = options.action_bits) {
    return std::max(least, addends * std::ldexp(extent.widest, -static_cast<int>(*bits)));
  }
  const Real span = extent.span > 0 ? extent.span : 1;
  return std::max(least, values ? std::min<Real>(span * 0x1p-24L, model.scale * 0x1p-20)
                                : 5e-6L * std::min<Real>({1, span, model.scale}));
}

/// The steps that slice the features, and the tables of terms, whose values are not yet worked out.
struct SplitTerms {
  SplitTerms(const Additive& model, const planter::LookupOptions& options)
      : graph(model.base.schema), terms{{}, model.bias, {model.scores(), {0, 0}}} {
    graph.classes = model.base.classes;
    graph.link = model.link;
    const auto features = model.terms.size();
    for (std::size_t f = 0; f < features; ++f) {
      graph.schema.features[f].range = range_for_tables(model, f);
    }

    // The errors of all the features add up and, where they compete, those of all the classes.
    const auto addends =
        static_cast<Real>(features * (model.rule == LinearRule::argmax ? model.scores() : 1));
    extent = extent_of(model, graph.schema);
    target = target_error(model, options, extent, addends);
    const auto slice_bits = std::min(options.slice_bits, options.few_entries ? 6U : 64U);
    for (ValueId f = 0; f < features; ++f)
      TermSplitter(graph, model, f, target / 2 / addends, terms).run(slice_bits, options.match);
  }

  Graph graph;
  TermTables terms;
  Extent extent;
  Real target = 0;
};

inline Graph look_up_terms(const Additive& model, planter::LookupOptions options) {
  auto [graph, terms, extent, target] = SplitTerms(model, options);
  const auto most = std::min({options.max_entries.value_or(limits::entries.most),
                              limits::entries.most, limits::action_values.most / model.scores()});
  if (terms.entries > most) {
    fail("the lookup-based mapping would take up to ", terms.entries,
         " entries, past the limit of ", most,
         "; use fewer slice bits, or narrow the features in a schema");
  }

  const LookupSums sums(model, std::move(terms), extent.gross);
  auto plan = options.action_bits ? sums.with_bits(*options.action_bits, false)
                                  : sums.within(static_cast<double>(target));
  if (plan.epsilon > target && std::exchange(options.few_entries, false))
    return look_up_terms(model, options);
  if (options.epsilon && plan.epsilon > *options.epsilon) {
    fail("epsilon ", *options.epsilon, " is out of reach; the least is about ",
         rounded(plan.epsilon), ", unless a schema narrows the features");
  }
  const bool by_default = !options.epsilon && !options.action_bits;
  // Keeping ties multiplies epsilon by the classes, and likelihoods hardly ever tie.
  const auto has_square = [](const auto& own) { return own[0].curvature != 0; };
  if (by_default && plan.epsilon > 1e-4 &&
      std::any_of(model.terms.begin(), model.terms.end(), has_square)) {
    plan = sums.with_bits(LookupSums::most_bits, false);
  }
  if (by_default && plan.epsilon > extent.notable / 20) {
    fail("the scores span too much for 60 bits, and could be off by ", rounded(plan.epsilon),
         "; give the features a min and a max in a schema, or allow that epsilon");
  }
  sums.add_steps(graph, plan);
  if (options.confidence) {
    const auto totals = std::get<Graph::Argmax>(graph.ingress.back()).scores;
    ConfidenceSteps(graph, model.calibration, {plan.unit}, options.match).add(totals);
  }
  return std::move(graph);
}

}  // namespace innet::detail
