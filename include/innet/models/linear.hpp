#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include <innet/models/detail/coupling.hpp>
#include <innet/models/detail/eigen.hpp>
#include <innet/models/detail/forms.hpp>

namespace innet {

/// Any model whose scores are `weights * inputs + bias`: a linear SVM, logistic regression,
/// Bernoulli naive Bayes, PCA, or the encoder of an autoencoder.
struct LinearModel : ModelBase {
  static constexpr std::string_view name = "a linear model";

  detail::Matrix weights;  ///< A row for each score.
  detail::Vector bias;
  LinearRule rule = LinearRule::argmax;
  Link link = Link::identity;
  /// How much the scores typically vary. It guides the default epsilon, and changes no prediction.
  double scale = 1;
  Probability probability = Probability::unstated;  ///< A classifier's.
  double steepness = 1;
  /// For Probability::pairwise: a pair's first class has `1 / (1 + exp(slope * score + offset))`.
  std::vector<double> platt_slopes{};
  std::vector<double> platt_offsets{};
  /// Whether its library adds in floats. It widens Verdict::source_rounding, and changes no
  /// prediction.
  bool source_adds_floats = false;

  detail::Vector scores(std::span<const double> row) const {
    detail::Vector sums = detail::times(weights, finite_inputs(row));
    for (Eigen::Index k = 0; k < sums.size(); ++k) sums[k] += bias[k];
    add_stairs(row, sums.data());
    return sums;
  }

  Prediction predict(std::span<const double> row) const {
    const detail::Vector sums = scores(row);
    const auto own = detail::values_of(sums);
    if (rule == LinearRule::argmax) return {detail::first_greatest(own)};
    if (rule == LinearRule::above) return {own[0] > 0 ? 1U : 0U};
    if (rule == LinearRule::pairwise) {
      std::vector<unsigned> votes(classes.size());
      detail::for_each_pair(classes.size(), [&](auto score, auto first, auto second) {
        ++votes[own[score] > 0 ? first : second];
      });
      return {detail::first_greatest(votes)};
    }
    Prediction prediction;
    for (const double score : own) prediction.values.push_back(detail::apply_link(link, score));
    return prediction;
  }

  detail::Calibration calibration() const {
    return {probability, steepness, rule == LinearRule::above};
  }

  std::string lack_of_probabilities() const {
    return calibration().lack("in an SVM, a ridge classifier or a perceptron");
  }

  std::vector<double> probabilities(std::span<const double> row) const {
    const detail::Vector sums = scores(row);
    std::vector<double> own(sums.data(), sums.data() + sums.size());
    if (probability != Probability::pairwise) {
      calibration().apply(own);
      return own;
    }
    for (std::size_t k = 0; k < own.size(); ++k)
      own[k] = 1 / (1 + std::exp(platt_slopes[k] * own[k] + platt_offsets[k]));
    return detail::couple_pairs(own, classes.size());
  }
};

namespace detail {

inline void check_pairs(const LinearModel& model) {
  const bool couples = model.probability == Probability::pairwise;
  if (model.probability > Probability::none && couples != (model.rule == LinearRule::pairwise))
    fail("the probability \"pairwise\" goes with the rule \"pairwise\", and with no other");
  const auto is_tame = [](double x) { return std::abs(x) < 1e100; };
  for (const auto* own : {&model.platt_slopes, &model.platt_offsets}) {
    if (own->size() != (couples ? unsigned_index(model.bias.size()) : 0) ||
        !std::all_of(own->begin(), own->end(), is_tame)) {
      fail("pairwise probabilities, and no others, have a finite slope and offset for each pair");
    }
  }
}

template <>
inline void prepare(LinearModel& model) {
  const auto scores = unsigned_index(model.bias.size());
  prepare_base(model, scores);
  if (scores == 0) fail("the model has no outputs");
  limits::scores.check(scores);
  check_parameters("weights", model.weights, scores, model.features());
  check_parameters("biases", model.bias, scores, 1);
  if (!(model.scale > 1e-100 && model.scale < 1e100)) fail("the scale is ", model.scale);
  model.calibration().validate();
  check_pairs(model);

  const auto classes = model.classes.size();
  const bool fits = model.rule == LinearRule::argmax     ? classes == scores
                    : model.rule == LinearRule::above    ? classes == 2 && scores == 1
                    : model.rule == LinearRule::pairwise ? classes * (classes - 1) / 2 == scores
                                                         : classes == 0;
  if (!fits) fail("the model's ", classes, " classes do not match its ", scores, " scores");
}

template <>
inline FormView view_of(const LinearModel& model) {
  const bool binary = model.rule == LinearRule::above;  // Class 0 then competes with the score 0.
  Additive out{model, {}, {}, binary ? LinearRule::argmax : model.rule, model.link, model.scale};
  out.calibration = model.calibration();
  if (binary) out.bias.push_back(0);
  for (std::size_t f = 0; f < model.features(); ++f) out.terms.emplace_back(out.bias.size());
  for (std::size_t k = 0; k < unsigned_index(model.bias.size()); ++k) {
    out.bias.push_back(values_of(model.bias)[k]);
    const auto weights = row_at(model.weights, k);
    for (std::size_t f = 0; f < weights.size(); ++f) out.terms[f].push_back({weights[f]});
  }
  restate_stairs(out);
  if (out.rule == LinearRule::argmax) subtract_first_score(out);
  return {std::move(out)};
}

}  // namespace detail
}  // namespace innet
