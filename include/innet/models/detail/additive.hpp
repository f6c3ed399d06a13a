#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include <innet/models/base.hpp>

namespace innet {

struct LinearModel;
struct GaussianBayes;
struct KMeans;

namespace detail {

/// Calls `visit(score, first, second)` for each pair of classes, in the order of their scores.
template <class Visit>
void for_each_pair(std::size_t classes, const Visit& visit) {
  std::size_t score = 0;
  for (std::size_t first = 0; first < classes; ++first) {
    for (auto second = first + 1; second < classes; ++second) visit(score++, first, second);
  }
}

/// Wider than a double where the platform has it, since sums in tables have up to 62 bits.
using Real = long double;

/// What one input adds to one score.
struct Term {
  Real weight = 0;
  Real curvature = 0;
  Real centre = 0;

  Real at(Real z) const { return weight * z + curvature * (z - centre) * (z - centre); }
  Real slope(Real z) const { return weight + 2 * curvature * (z - centre); }
  bool is_zero() const { return weight == 0 && curvature == 0; }
  bool operator==(const Term&) const = default;
};

/// What a feature's keys add to each score, from `first` until the next stair's.
struct Stair {
  std::uint64_t first;
  std::vector<Real> values;
};

/// The one form of the models whose scores are a sum of a term for each feature. Its scores are the
/// model's, but for a part that all classes share.
struct Additive {
  const ModelBase& base;
  std::vector<Real> bias{};
  std::vector<std::vector<Term>> terms{};  ///< By feature and score.
  LinearRule rule = LinearRule::argmax;    ///< Never `above`.
  Link link = Link::identity;
  double scale = 1;  ///< How much the scores typically vary.
  Calibration calibration{};
  std::vector<std::vector<Stair>> stairs{};  ///< By feature, or empty. A feature's begin at key 0.

  std::size_t scores() const { return bias.size(); }

  std::span<const Stair> stairs_of(std::size_t feature) const {
    return stairs.empty() ? std::span<const Stair>() : stairs[feature];
  }
};

/// Gives `model` its base's stairs, on keys. They are for its last scores, and add 0 to any other.
inline void restate_stairs(Additive& model) {
  const ModelBase& base = model.base;
  for (std::size_t f = 0; f < base.stairs.size(); ++f) {
    auto& stairs = model.stairs.emplace_back();
    if (base.stairs[f].values.empty()) continue;
    const FeatureType& type = base.schema.features[f].type;
    const KeyRange numbers = number_keys(type);
    const auto stair_at = [&](std::uint64_t key) { return base.stair(f, type.value(key)); };
    for (std::uint64_t first = 0; first <= type.last_key();) {
      const auto own = stair_at(first);
      std::vector<Real> values(model.scores());
      std::copy_backward(own.begin(), own.end(), values.end());
      stairs.push_back({first, std::move(values)});
      if (first > numbers.last) break;
      first = first < numbers.first ? numbers.first
                                    : first_key_where(first, numbers.end(), [&](std::uint64_t key) {
                                        return stair_at(key).data() != own.data();
                                      });
    }
  }
}

/// Makes the first score 0. The others become smaller, and tables need not hold it.
inline void subtract_first_score(Additive& model) {
  for (auto k = model.scores(); k-- > 0;) {
    model.bias[k] -= model.bias[0];
    for (auto& terms : model.terms) terms[k].weight -= terms[0].weight;
    for (auto& stairs : model.stairs) {
      for (Stair& stair : stairs) stair.values[k] -= stair.values[0];
    }
  }
}

/// The forms whose `view_of` gives an Additive.
template <class Form>
concept AdditiveForm = std::same_as<Form, LinearModel> || std::same_as<Form, GaussianBayes> ||
    std::same_as<Form, KMeans>;

/// A feature's input steps in real arithmetic: constant, then a straight line, then constant.
struct Ramp {
  std::uint64_t first = 0;  ///< The keys from `first` to before `end` are on the line.
  std::uint64_t end = 0;
  Real scale = 1;
  Real offset = 0;
  Real below = 0;
  Real above = 0;
  KeyRange present{0, UINT64_MAX - 1};  ///< Keys outside these are of a missing value.
  Real missing = 0;

  bool is_missing(std::uint64_t key) const { return key < present.first || key > present.last; }

  bool has_missing() const { return present != Ramp().present; }

  /// No input is further from 0.
  Real reach() const { return std::max({std::abs(below), std::abs(above), std::abs(missing)}); }

  Real on_line(Real value) const { return scale * value + offset; }

  Real at(const FeatureType& type, std::uint64_t key) const {
    if (is_missing(key)) return missing;
    return key < first ? below : key >= end ? above : on_line(type.value(key));
  }
};

/// `keys` are of values that the model takes. At any other number, the ramp stays at the value of
/// the nearest.
inline Ramp ramp_of(const ModelBase& model, std::size_t feature, KeyRange keys) {
  using Op = InputStep::Op;
  const InputSteps& steps = model.input_steps[feature];
  Ramp ramp;
  if (const FeatureType& type = model.schema.features[feature].type;
      model.fills_missing(feature) && type.may_be_missing()) {
    ramp.present = number_keys(type);
    if (keys.last > ramp.present.last) keys = ramp.present;
    ramp.missing = model.stairs[feature].missing_input;
  }
  for (const auto& [op, operand] : steps) {
    if (op == Op::zero_within) fail("the input step zero_within is for trees only");
    if (op == Op::add) ramp.offset += operand;
    for (Real* part : {&ramp.scale, &ramp.offset}) {
      if (op == Op::multiply) *part *= operand;
      if (op == Op::divide) *part /= operand;
    }
  }
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const double floor = apply_steps(steps, -infinity);
  const double ceiling = apply_steps(steps, infinity);
  const std::uint64_t end = keys.end();
  ramp.first = first_key_where(keys.first, end, [&](std::uint64_t key) {
    return std::isinf(floor) || model.input(feature, key) > floor;
  });
  ramp.end = first_key_where(ramp.first, end, [&](std::uint64_t key) {
    return !std::isinf(ceiling) && model.input(feature, key) >= ceiling;
  });
  ramp.below = model.input(feature, keys.first);
  ramp.above = model.input(feature, keys.last);
  return ramp;
}

}  // namespace detail
}  // namespace innet
