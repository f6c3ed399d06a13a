#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include <innet/train/flows/options.hpp>
#include <innet/train/flows/splits.hpp>

namespace innet::detail::training {

/// For each fold, a model from the rows outside it, with all the data's features and classes.
using FoldModels = std::vector<TreeEnsemble<double>>;

/// What a search makes as great as it can.
inline double merit_of(const train::SightScores& scores) {
  return 0.7 * scores.whole + 0.2 * scores.joined_late + 0.1 * scores.without_slot;
}

/// Counts weighted answers, for a macro F1.
class WeightedAnswers {
 public:
  explicit WeightedAnswers(std::size_t classes) : hits_(classes), mentions_(classes) {}

  void add(std::size_t truth, std::size_t answer, double weight) {
    mentions_[truth] += weight;
    mentions_[answer] += weight;
    if (answer == truth) hits_[truth] += weight;
  }

  /// Over the classes that some row has or is given.
  double macro_f1() const {
    double sum = 0;
    double classes = 0;
    for (std::size_t k = 0; k < hits_.size(); ++k) {
      if (mentions_[k] == 0) continue;
      sum += 2 * hits_[k] / mentions_[k];
      ++classes;
    }
    return sum / std::max(classes, 1.0);
  }

 private:
  std::vector<double> hits_;
  std::vector<double> mentions_;
};

/// Scores the models' first `trees[i]` trees on the rows that each has not seen, for each i.
/// `trees` ascends.
inline std::vector<train::SightScores> validate_trees(const FlowDataset& data,
                                                      const CaptureSplits& splits,
                                                      const FoldModels& models,
                                                      const std::vector<std::size_t>& trees) {
  const WeightedAnswers none(data.rows.classes().size());
  std::vector answers(trees.size(), std::array{none, none, none});
  std::vector<double> sums;
  for (std::size_t row = 0; row < data.rows.size(); ++row) {
    if (splits.fold_of(row) >= models.size()) continue;
    const auto& model = models[splits.fold_of(row)];
    const RowOrigin& origin = data.origins[row];
    sums = model.bias;
    for (std::size_t i = 0, t = 0; i < trees.size(); ++i) {
      for (; t < std::min(trees[i], model.trees.size()); ++t) {
        const auto& tree = model.trees[t];
        model.add_leaf(sums, tree.first_score, tree.leaf(data.rows.row(row)).values);
      }
      answers[i]
          .at(static_cast<std::size_t>(origin.sight))
          .add(data.rows.labels()[row], model.label(sums), origin.weight);
    }
  }
  std::vector<train::SightScores> scores;
  scores.reserve(answers.size());
  for (const auto& [whole, late, slotless] : answers)
    scores.push_back({whole.macro_f1(), late.macro_f1(), slotless.macro_f1()});
  return scores;
}

/// The factor for boosted scores whose softmax has the least log loss on rows that the models have
/// not seen. A model is too sure of its own captures, and a threshold on confidence should not be.
inline double best_steepness(const FlowDataset& data, const CaptureSplits& splits,
                             const FoldModels& models, std::span<const float> weights) {
  constexpr std::array factors{0.25, 0.35, 0.5, 0.6, 0.7, 0.85, 1.0, 1.2, 1.4, 2.0, 2.8, 4.0, 8.0};
  constexpr std::size_t most_scores = 500'000;
  std::array<double, factors.size()> losses{};
  const auto stride = data.rows.size() * data.rows.classes().size() / most_scores + 1;
  for (std::size_t row = 0; row < data.rows.size(); row += stride) {
    if (splits.fold_of(row) >= models.size()) continue;
    const auto sums = models[splits.fold_of(row)].sums(data.rows.row(row));
    const double best = *std::max_element(sums.begin(), sums.end());
    const double behind = best - sums[data.rows.labels()[row]];
    for (std::size_t i = 0; i < factors.size(); ++i) {
      double total = 0;
      for (const double sum : sums) total += portable_exp(factors[i] * (sum - best));
      losses[i] += weights[row] * (portable_log(total) + factors[i] * behind);
    }
  }
  const auto least = std::min_element(losses.begin(), losses.end()) - losses.begin();
  return models.empty() ? 1 : factors.at(static_cast<std::size_t>(least));
}

}  // namespace innet::detail::training
