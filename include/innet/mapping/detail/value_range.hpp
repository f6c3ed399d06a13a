#pragma once

#include <limits>
#include <optional>

#include <innet/mapping/detail/decision.hpp>
#include <innet/models/additive.hpp>

namespace innet::detail {

/// The inputs within some standard deviations of any class's mean: 1,024 of them, or as few as 16
/// where more would leave another class's score too few bits after the point.
inline Spread<Real> likely_inputs(const std::vector<Term>& terms) {
  for (Real deviations = 1024;; deviations /= 2) {
    Spread<Real> inputs;
    for (const Term& term : terms) {
      const Real reach = deviations * std::sqrt(Real{-0.5} / term.curvature);
      inputs.include(term.centre - reach);
      inputs.include(term.centre + reach);
    }
    const auto moderate = [&](const Term& term) {
      return std::min(term.at(inputs.low), term.at(inputs.high)) >= -0x1p30L;
    };
    if (deviations == 16 || std::all_of(terms.begin(), terms.end(), moderate)) return inputs;
  }
}

/// The inputs at which no linear term is far beyond any score that the model is likely to give.
inline Spread<Real> plausible_inputs(const Additive& model, const std::vector<Term>& terms) {
  // A classifier's epsilon does not grow with its scale, so the reach must not grow as fast.
  const Real scale = model.scale;
  const Real reach = model.rule == LinearRule::values
                         ? 0x1p24L * scale
                         : std::max(0x1p24L * std::min(scale, Real{1}), 0x1p12L * scale);
  Real bias = 0;
  Real weight = 0;
  for (const Real own : model.bias) bias = std::max(bias, std::abs(own));
  for (const Term& term : terms) weight = std::max(weight, std::abs(term.weight));
  const Real furthest = weight == 0 ? HUGE_VALL : (reach + 2 * bias) / weight;
  return {-furthest, furthest};
}

/// The range that tables give feature `f`. No fixed-point sum holds a multiple of every float, or
/// the square of every 32-bit integer. If the schema has no range for those, the model suggests
/// one.
inline std::optional<Feature::Range> range_for_tables(const Additive& model, std::size_t f) {
  const Feature& feature = model.base.schema.features[f];
  const FeatureType& type = feature.type;
  const bool quadratic = model.terms[f][0].curvature != 0;
  if (feature.range || !(type.is_float() || (quadratic && type.width() > 16))) return feature.range;

  const auto whole =
      finite_range(feature).value_or(Feature::Range{type.value(0), type.value(type.last_key())});
  const KeyRange keys{*type.key(whole.min), *type.key(whole.max)};
  const Ramp ramp = ramp_of(model.base, f, keys);
  if (ramp.first > keys.first && ramp.end <= keys.last) return whole;  // The model clips it.

  const auto inputs =
      quadratic ? likely_inputs(model.terms[f]) : plausible_inputs(model, model.terms[f]);
  const auto value_at = [&](Real input) -> double {
    const Real value = std::clamp<Real>((input - ramp.offset) / ramp.scale, whole.min, whole.max);
    return type.is_float() ? static_cast<float>(value) : static_cast<double>(std::round(value));
  };
  return Feature::Range{value_at(inputs.low), value_at(inputs.high)};
}

}  // namespace innet::detail
