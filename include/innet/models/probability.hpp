#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include <innet/core/error.hpp>
#include <innet/core/prediction.hpp>

namespace innet {

/// How a classifier's scores become probabilities, after each is multiplied by the model's
/// `steepness`. Where two classes have one score, it gives class 1's, and class 0 has the rest.
enum class Probability {
  unstated,     ///< The model does not say, so it gives none.
  none,         ///< Its library has none, as for an SVM.
  shares,       ///< The scores are the probabilities, as in a forest.
  softmax,      ///< The exponentials, divided by their sum. For one score, its sigmoid.
  sigmoid,      ///< Each score's sigmoid. Those of several scores need not add up to 1.
  one_vs_rest,  ///< The sigmoids, divided by their sum.
  huber,        ///< (score + 1) / 2, clipped to 0 and 1, divided by their sum.
  pairwise,     ///< From a sigmoid for each pair of classes. See LinearModel::platt_slopes.
};

namespace detail {

/// The greatest whole percent that `probability` reaches. Rounding 100 * 0.29 down would give 28.
inline std::uint8_t whole_percent(double probability) {
  if (!(probability > 0)) return 0;  // Scores that overflow give NaN.
  const double nearest = std::round(100 * std::min(probability, 1.0));
  return static_cast<std::uint8_t>(probability < nearest / 100 ? nearest - 1 : nearest);
}

/// Makes `weights` add up to 1. If all are 0, they become equal.
inline void divide_by_sum(std::vector<double>& weights) {
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& own : weights) own = sum > 0 ? own / sum : 1 / static_cast<double>(weights.size());
}

/// All that it takes to turn one model's scores into probabilities.
struct Calibration {
  Probability rule = Probability::unstated;
  double steepness = 1;
  bool is_binary = false;  ///< Whether two classes have one score.
  double threshold = 0;    ///< Where that score changes the label.

  /// What one score gives, before any division by a sum.
  double of_score(double score) const {
    const double x = steepness * score;
    if (rule == Probability::shares) return std::clamp(x, 0.0, 1.0);
    if (rule == Probability::huber) return (std::clamp(x, -1.0, 1.0) + 1) / 2;
    return apply_link(Link::sigmoid, x);
  }

  /// Replaces a row's scores by the probability of each class.
  void apply(std::vector<double>& scores) const {
    if (is_softmax()) {
      const double best = *std::max_element(scores.begin(), scores.end());
      for (double& score : scores) score = std::exp(steepness * (score - best));
    } else {
      for (double& score : scores) score = of_score(score);
    }
    if (is_binary) scores.insert(scores.begin(), 1 - scores[0]);
    if (!follows_one_score()) divide_by_sum(scores);
  }

  bool is_softmax() const { return rule == Probability::softmax && !is_binary; }

  /// Whether the winner's probability is a function of its own score alone.
  bool follows_one_score() const {
    return is_binary || rule == Probability::shares || rule == Probability::sigmoid;
  }

  /// That function. In a binary model it falls as far as the threshold, and then rises.
  double of_winner(double score) const {
    const double own = of_score(score);
    return is_binary ? std::max(own, 1 - own) : own;
  }

  /// Whether the label is always the likeliest class.
  bool picks_likeliest() const { return !is_binary || of_score(threshold) == 0.5; }

  /// For a softmax, or where it follows one score: the most that the winner's probability moves if
  /// no score moves by more than 1, alone or against another.
  double slope() const {
    return steepness / (rule == Probability::shares ? 1 : rule == Probability::huber ? 2 : 4);
  }

  /// Why there are no probabilities, or nothing if there are. `examples` are of models with none.
  std::string lack(std::string_view examples) const {
    if (rule == Probability::none) return concat("its scores are only margins, as ", examples);
    if (rule != Probability::unstated) return {};
    return "it does not say how its scores become probabilities; export it or train it again";
  }

  void validate() const {
    if (!(steepness > 1e-100 && steepness < 1e100)) fail("the steepness is ", steepness);
  }
};

}  // namespace detail
}  // namespace innet
