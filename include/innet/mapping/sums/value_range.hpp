#pragma once

#include <optional>

#include <innet/mapping/sums/rounding.hpp>
#include <innet/models/detail/additive.hpp>

/// A term on a float, or a steep square of an integer, can be too large for any fixed-point sum.
/// Where the schema has no range for such a feature, these functions choose one from the model, by
/// the rules in docs/reference/mapping.md.
namespace innet::detail {

inline bool stays_within(const std::vector<Term>& terms, Spread<Real> inputs, Real most) {
  return std::all_of(terms.begin(), terms.end(), [&](const Term& term) {
    return std::min(term.at(inputs.low), term.at(inputs.high)) >= -most;
  });
}

/// The inputs within some standard deviations of any class's mean: 1,024 of them, or as few as 16
/// where more would leave another class's score too few bits after the point. The fewer they are,
/// the more bits they are worth.
inline Spread<Real> likely_inputs(const std::vector<Term>& terms) {
  for (Real deviations = 1024, most = 0x1p30L;; deviations /= 2, most *= 2) {
    Spread<Real> inputs;
    for (const Term& term : terms) {
      const Real reach = deviations * std::sqrt(Real{-0.5} / term.curvature);
      inputs.include(term.centre - reach);
      inputs.include(term.centre + reach);
    }
    if (deviations == 16 || stays_within(terms, inputs, most)) return inputs;
  }
}

/// The inputs at which no linear term is far beyond any score that the model is likely to give.
inline Spread<Real> plausible_inputs(const Additive& model, std::size_t f) {
  Real bias = 0;
  Real weight = 0;
  for (const Real own : model.bias) bias = std::max(bias, std::abs(own));
  for (const Term& term : model.terms[f]) weight = std::max(weight, std::abs(term.weight));
  if (weight == 0) return {-HUGE_VALL, HUGE_VALL};

  // A classifier's epsilon does not grow with its scale, so the reach must not grow as fast.
  const bool values = model.rule == LinearRule::values;
  const Real scale = model.scale;
  const Real reach =
      values ? 0x1p24L * scale : std::max(0x1p24L * std::min(scale, Real{1}), 0x1p12L * scale);
  Real furthest = (reach + 2 * bias) / weight;

  // With neither a scaler nor a scale, nothing says how large the values are. They may be up to
  // 2^30, as long as epsilon stays within about 1e-3 for a classifier, and 1e-4 for a regressor.
  const InputSteps& steps = model.base.input_steps[f];
  const auto rounds = [](const InputStep& step) { return step.op == InputStep::Op::round_to_f32; };
  if (scale == 1 && std::all_of(steps.begin(), steps.end(), rounds)) {
    const auto features = static_cast<Real>(model.terms.size());
    const auto rivals = static_cast<Real>(model.rule == LinearRule::argmax ? model.scores() : 1);
    const Real most = (values ? 0x1p34L : 0x1p46L / features / rivals) / features;
    furthest = std::max(furthest, std::min(0x1p30L, most / weight));
  }
  return {-furthest, furthest};
}

/// The values of feature `f` whose terms a fixed-point sum can hold.
inline std::optional<Feature::Range> summable_range(const Additive& model, std::size_t f) {
  const Feature& feature = model.base.schema.features[f];
  const FeatureType& type = feature.type;
  const auto& terms = model.terms[f];
  const bool quadratic = terms[0].curvature != 0;
  const auto finite = finite_range(feature);
  if (feature.range || type.is_q3_13() || !(type.is_float() || quadratic)) return finite;
  // A switch has no answer outside a range, and any value of a field is ordinary traffic.
  if (type.is_integer() && !feature.field.empty()) return finite;

  const auto whole = finite.value_or(Feature::Range{type.lowest(), type.highest()});
  const KeyRange keys{type.key(whole.min).value(), type.key(whole.max).value()};
  const Ramp ramp = ramp_of(model.base, f, keys);
  const bool clipped = ramp.first > keys.first && ramp.end <= keys.last;
  if (clipped || (quadratic && stays_within(terms, {ramp.below, ramp.above}, 0x1p36L)))
    return finite;

  const auto inputs = quadratic ? likely_inputs(terms) : plausible_inputs(model, f);
  const auto value_at = [&](Real input) {
    return static_cast<double>(
        std::clamp<Real>((input - ramp.offset) / ramp.scale, whole.min, whole.max));
  };
  const double min = value_at(inputs.low);
  const double max = value_at(inputs.high);
  if (type.is_float()) return Feature::Range{static_cast<float>(min), static_cast<float>(max)};
  if (min < whole.min + 1 && max > whole.max - 1) return finite;
  return Feature::Range{std::floor(min), std::ceil(max)};
}

/// The range that tables give feature `f`. They take a missing value if the model does.
inline std::optional<Feature::Range> range_for_tables(const Additive& model, std::size_t f) {
  const Feature& feature = model.base.schema.features[f];
  auto range = summable_range(model, f);
  if (!range || feature.range || !feature.type.may_be_missing() || !model.base.fills_missing(f))
    return range;
  const auto is_finite_at = [&](double end) {
    return std::isfinite(apply_steps(model.base.input_steps[f], end));
  };
  const bool is_bounded =
      is_finite_at(feature.type.lowest()) && is_finite_at(feature.type.highest());
  if (is_bounded && range == finite_range(feature)) return std::nullopt;
  range->or_missing = true;
  return range;
}

}  // namespace innet::detail
