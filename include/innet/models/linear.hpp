#pragma once

#include <span>
#include <vector>

#include <innet/models/detail/base.hpp>
#include <innet/models/detail/eigen.hpp>

namespace innet::detail {

/// How a linear model's scores become its answer.
enum class LinearRule {
  argmax,  ///< The class with the highest score; of several, the first.
  above,   ///< Class 1 if the one score is above 0.
  /// A score for each pair of classes: (0, 1), (0, 2), ..., (1, 2), ... It votes for the pair's
  /// first if it is above 0, and otherwise for the second. Most votes win; of several, the first.
  pairwise,
  values,  ///< Each score, through the link.
};

/// Calls `visit(score, first, second)` for each pair of classes, in the order of their scores.
template <class Visit>
void for_each_pair(std::size_t classes, const Visit& visit) {
  std::size_t score = 0;
  for (std::size_t first = 0; first < classes; ++first) {
    for (auto second = first + 1; second < classes; ++second) visit(score++, first, second);
  }
}

/// Any model whose scores are `weights * inputs + bias`: a linear SVM, logistic regression,
/// Bernoulli naive Bayes, PCA, or the encoder of an autoencoder.
struct LinearModel : ModelBase {
  static constexpr std::string_view name = "a linear model";

  Matrix weights;  ///< A row for each score.
  Vector bias;
  LinearRule rule = LinearRule::argmax;
  Link link = Link::identity;
  /// How much the scores typically vary. It guides the default epsilon, and changes no prediction.
  double scale = 1;

  Vector scores(std::span<const double> row) const {
    return weights * Vector::Map(finite_inputs(row).data(), weights.cols()) + bias;
  }

  Prediction predict(std::span<const double> row) const {
    const Vector own = scores(row);
    if (rule == LinearRule::argmax) return {first_greatest(own)};
    if (rule == LinearRule::above) return {own[0] > 0 ? 1U : 0U};
    if (rule == LinearRule::pairwise) {
      std::vector<unsigned> votes(classes.size());
      for_each_pair(classes.size(), [&](auto score, auto first, auto second) {
        ++votes[own[signed_index(score)] > 0 ? first : second];
      });
      return {first_greatest(votes)};
    }
    Prediction prediction;
    for (const double score : own) prediction.values.push_back(apply_link(link, score));
    return prediction;
  }
};

inline void prepare(LinearModel& model) {
  prepare_base(model);
  const auto scores = unsigned_index(model.bias.size());
  if (scores == 0) fail("the model has no outputs");
  limits::scores.check(scores);
  check_parameters("weights", model.weights, scores, model.features());
  check_parameters("biases", model.bias, scores, 1);
  if (!(model.scale > 1e-100 && model.scale < 1e100)) fail("the scale is ", model.scale);

  const auto classes = model.classes.size();
  const bool fits = model.rule == LinearRule::argmax     ? classes == scores
                    : model.rule == LinearRule::above    ? classes == 2 && scores == 1
                    : model.rule == LinearRule::pairwise ? classes * (classes - 1) / 2 == scores
                                                         : classes == 0;
  if (!fits) fail("the model's ", classes, " classes do not match its ", scores, " scores");
}

}  // namespace innet::detail
