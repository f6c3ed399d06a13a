#pragma once

#include <span>
#include <vector>

#include <innet/models/base.hpp>
#include <innet/models/tree.hpp>

namespace innet {

/// How an ensemble's sums become its answer.
enum class TreeRule {
  argmax,    ///< The class with the highest score; of several, the first.
  above,     ///< Class 1 if the one sum is above the threshold.
  at_least,  ///< Class 1 if the one sum is at or above the threshold.
  values,    ///< Regression: each score, through the link.
};

/// Any model whose scores are `(bias + one leaf of each tree) / divisor`.
/// `Scalar` is the type that the source library adds in.
template <std::floating_point Scalar>
struct TreeEnsemble : ModelBase {
  static constexpr std::string_view name = "a tree model";

  std::vector<Tree<Scalar>> trees;
  std::vector<Scalar> bias;  ///< For each score.
  Scalar divisor = 1;
  TreeRule rule = TreeRule::values;
  Scalar threshold = 0;
  Link link = Link::identity;
  Probability probability = Probability::unstated;  ///< A classifier's.
  double steepness = 1;

  static void add_leaf(std::vector<Scalar>& sums, std::size_t first_score,
                       const std::vector<Scalar>& values) {
    for (const Scalar value : values) sums[first_score++] += value;
  }

  std::vector<Scalar> sums(std::span<const double> row) const {
    const auto seen = inputs(row);

    auto totals = bias;
    for (const auto& tree : trees) add_leaf(totals, tree.first_score, tree.leaf(seen).values);
    return totals;
  }

  /// The class for these sums. The model is a classifier.
  std::uint32_t label(const std::vector<Scalar>& sums) const {
    if (rule == TreeRule::above) return sums[0] > threshold ? 1 : 0;
    if (rule == TreeRule::at_least) return sums[0] >= threshold ? 1 : 0;
    std::uint32_t best = 0;
    for (std::uint32_t k = 1; k < sums.size(); ++k) {
      if (sums[k] / divisor > sums[best] / divisor) best = k;
    }
    return best;
  }

  Prediction predict(std::span<const double> row) const {
    if (rule != TreeRule::values) return {label(sums(row))};
    Prediction prediction;
    for (const Scalar sum : sums(row))
      prediction.values.push_back(detail::apply_link(link, sum / divisor));
    return prediction;
  }

  detail::Calibration calibration() const {
    return {probability, steepness, rule != TreeRule::argmax, threshold / divisor};
  }

  std::string lack_of_probabilities() const {
    return calibration().lack("with a hinge or raw objective, votes or an isolation forest");
  }

  std::vector<double> probabilities(std::span<const double> row) const {
    std::vector<double> scores;
    scores.reserve(classes.size());
    for (const Scalar sum : sums(row)) scores.push_back(sum / divisor);
    calibration().apply(scores);
    return scores;
  }
};

namespace detail {

template <class Scalar>
void validate_scores(const TreeEnsemble<Scalar>& model) {
  const auto scores = model.bias.size();
  if (scores == 0) fail("the model has no outputs");
  limits::scores.check(scores);
  for (const double value : model.bias) {
    if (!(std::abs(value) < 1e100)) fail("the model has the base score ", value);
  }
  if (!(std::abs(double{model.threshold}) < 1e100)) fail("the threshold is ", model.threshold);
  if (!(model.divisor >= 1 && model.divisor <= 1e9F)) fail("the divisor is ", model.divisor);

  model.calibration().validate();
  if (model.probability == Probability::pairwise) fail("trees have no pairs of classes");

  const bool binary = model.rule == TreeRule::above || model.rule == TreeRule::at_least;
  const auto classes = binary ? 2 : model.rule == TreeRule::argmax ? scores : 0;
  if (model.classes.size() != classes || (binary && scores != 1)) {
    fail("the model's ", model.classes.size(), " classes do not match its ", scores, " scores");
  }
}

template <class Scalar>
void prepare(TreeEnsemble<Scalar>& model) {
  prepare_base(model);
  validate_scores(model);
  limits::trees.check(model.trees.size());
  Tally nodes(limits::nodes);
  for (std::size_t t = 0; t < model.trees.size(); ++t) {
    nodes.add(model.trees[t].nodes.size());
    at_place(concat("tree ", t),
             [&] { validate_and_prune(model.trees[t], model.features(), model.bias.size()); });
  }
}

}  // namespace detail
}  // namespace innet
