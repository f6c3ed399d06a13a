#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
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

  std::size_t scores() const { return bias.size(); }
};

/// Makes the first score 0. The others become smaller, and tables need not hold it.
inline void subtract_first_score(Additive& model) {
  for (auto k = model.scores(); k-- > 0;) {
    model.bias[k] -= model.bias[0];
    for (auto& terms : model.terms) terms[k].weight -= terms[0].weight;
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

  Real on_line(Real value) const { return scale * value + offset; }

  Real at(const FeatureType& type, std::uint64_t key) const {
    return key < first ? below : key >= end ? above : on_line(type.value(key));
  }
};

/// `keys` are of finite values. Beyond them, the ramp stays at the value of the nearest.
inline Ramp ramp_of(const ModelBase& model, std::size_t feature, KeyRange keys) {
  using Op = InputStep::Op;
  const InputSteps& steps = model.input_steps[feature];
  Ramp ramp;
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
