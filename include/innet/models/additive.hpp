#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include <innet/models/bayes.hpp>
#include <innet/models/kmeans.hpp>
#include <innet/models/linear.hpp>

namespace innet::detail {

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

  std::size_t scores() const { return bias.size(); }
};

/// Makes the first score 0. The others become smaller, and tables need not hold it.
inline void subtract_first_score(Additive& model) {
  for (auto k = model.scores(); k-- > 0;) {
    model.bias[k] -= model.bias[0];
    for (auto& terms : model.terms) terms[k].weight -= terms[0].weight;
  }
}

inline Additive additive(const LinearModel& model) {
  const bool binary = model.rule == LinearRule::above;  // Class 0 then competes with the score 0.
  Additive out{model, {}, {}, binary ? LinearRule::argmax : model.rule, model.link, model.scale};
  out.bias.resize(binary ? 1 : 0);
  out.bias.insert(out.bias.end(), model.bias.begin(), model.bias.end());
  for (const auto& weights : model.weights.colwise()) {
    auto& terms = out.terms.emplace_back(binary ? 1 : 0);
    for (const double weight : weights) terms.push_back({weight});
  }
  if (out.rule == LinearRule::argmax) subtract_first_score(out);
  return out;
}

inline Additive additive(const KMeans& model) {
  Additive out{model, std::vector<Real>(model.classes.size())};
  for (const auto& centres : model.centres.colwise()) {
    auto& terms = out.terms.emplace_back();
    for (const Real centre : centres) {
      out.bias[terms.size()] -= (centre - centres[0]) * (centre + centres[0]);
      terms.push_back({2 * centre});
    }
  }
  subtract_first_score(out);
  const double furthest =
      (model.centres.rowwise() - model.centres.row(0)).rowwise().squaredNorm().maxCoeff();
  if (furthest > 0) out.scale = furthest;
  return out;
}

inline Additive additive(const GaussianBayes& model) {
  const Vector peaks = model.peaks();
  Additive out{model, {peaks.begin(), peaks.end()}};
  for (Eigen::Index f = 0; f < model.means.cols(); ++f) {
    auto& terms = out.terms.emplace_back();
    for (Eigen::Index k = 0; k < peaks.size(); ++k) {
      terms.push_back({0, Real{-0.5} / model.variances(k, f), model.means(k, f)});
    }
    // A feature that was constant in training has one term for all classes, and a steep one.
    if (std::all_of(terms.begin(), terms.end(),
                    [&](const Term& term) { return term == terms[0]; })) {
      terms.assign(terms.size(), Term{});
    }
  }
  return out;
}

template <class Form>
concept AdditiveForm = requires(const Form& form) {
  additive(form);
};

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
    return key < first ? below : key >= end ? above : on_line(type.value(to_index(key)));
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
  const std::uint64_t end = std::uint64_t{keys.last} + 1;
  ramp.first = first_key_where(keys.first, end, [&](std::uint32_t key) {
    return std::isinf(floor) || model.input(feature, key) > floor;
  });
  ramp.end = first_key_where(ramp.first, end, [&](std::uint32_t key) {
    return !std::isinf(ceiling) && model.input(feature, key) >= ceiling;
  });
  ramp.below = model.input(feature, keys.first);
  ramp.above = model.input(feature, keys.last);
  return ramp;
}

}  // namespace innet::detail
