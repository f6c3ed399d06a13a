#pragma once

#include <map>
#include <string>
#include <vector>

#include <innet/train/trees/cart.hpp>

namespace innet::train {

/// The impurity that a split decreases.
enum class Criterion { gini, entropy };

/// For `tree`, and for each tree of a forest.
struct TreeOptions {
  std::size_t max_depth = 10;  ///< 0 is no limit.
  std::size_t max_leaves = 0;  ///< 0 is no limit. The splits with the greatest gain are made first.
  std::size_t min_leaf = 1;    ///< The fewest rows in a leaf.
  /// How many features each split draws to choose from. 0 is all of them for a tree, and their
  /// square root for a forest.
  std::size_t max_features = 0;
  Criterion criterion = Criterion::gini;
  bool balanced = false;  ///< Weighs each class by the inverse of its share of the rows.
  std::map<std::string, double> class_weights{};  ///< Further factors, by class. Others have 1.
};

/// For `forest`.
struct ForestOptions {
  std::size_t trees = 10;
  TreeOptions tree{};
};

}  // namespace innet::train

namespace innet::detail::training {

inline std::vector<double> class_weights(const Dataset& data, const train::TreeOptions& options) {
  const auto& classes = data.classes();
  auto weights = class_sizes(data);
  for (double& weight : weights) {
    weight = options.balanced ? share(data.size(), classes.size()) / weight : 1;
  }
  for (const auto& [name, weight] : options.class_weights) {
    const auto key = label_key(name);
    std::size_t k = 0;
    while (k < classes.size() && label_key(classes[k]) != key) ++k;
    if (k == classes.size()) fail("there is a weight for ", quote(name), ", which no row has");
    check_positive(concat("the weight of class ", quote(name)), weight);
    weights[k] *= weight;
  }
  return weights;
}

inline CartProblem cart_problem(const Dataset& data, const train::TreeOptions& options) {
  if (options.max_leaves == 1) fail("a tree needs at least 2 leaves");
  if (options.min_leaf == 0) fail("a leaf needs at least 1 row");
  const auto tried = options.max_features == 0 ? data.features() : options.max_features;
  check_between("the features for each split", tried, 1, data.features());
  CartProblem problem{{}, class_weights(data, options), {}, options.min_leaf, tried};
  problem.columns = rank_columns(data);
  for (std::size_t n = 0; options.criterion == train::Criterion::entropy && n <= data.size(); ++n) {
    const auto count = static_cast<double>(n);
    problem.n_log_n.push_back(n == 0 ? 0 : count * portable_log(count));
  }
  return problem;
}

inline void normalise(std::vector<double>& values) {
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  for (double& value : values) value = sum > 0 ? value / sum : 0;
}

inline Model grow_trees(const Dataset& data, const train::ForestOptions& options, bool bootstrap,
                        const train::Run& run, std::vector<double>* importance) {
  check_between("the number of trees", options.trees, 1, limits::trees.most);
  auto model = start_classifier<TreeEnsemble<double>>(data);
  model.rule = TreeRule::argmax;
  model.bias.resize(model.classes.size());
  model.divisor = static_cast<double>(options.trees);
  model.trees.resize(options.trees);

  const CartProblem problem = cart_problem(data, options.tree);
  std::vector<std::vector<double>> gains(options.trees);
  std::atomic<std::size_t> nodes = 0;
  for_each_job(options.trees, run, [&](std::size_t t, const auto& within) {
    Random random(run.seed, t);
    auto samples = draw_samples(data, bootstrap ? &random : nullptr);
    CartGrower grower(problem, options.tree.max_depth, options.tree.max_leaves, random);
    model.trees[t] = grower.grow(std::move(samples), within);
    if (importance != nullptr) normalise(gains[t] = grower.gains());
    if ((nodes += model.trees[t].nodes.size()) > limits::nodes.most) {
      fail("the forest grows past the limit of ", limits::nodes.most,
           " nodes; use fewer or smaller trees");
    }
  });

  if (importance != nullptr) {
    importance->assign(data.features(), 0);
    for (const auto& own : gains) {
      for (std::size_t f = 0; f < own.size(); ++f) (*importance)[f] += own[f];
    }
    normalise(*importance);
  }
  return Model(std::move(model));
}

}  // namespace innet::detail::training

namespace innet::train {

/// A CART classifier. Values may be missing or infinite. The seed breaks ties between features.
/// `importance`, if given, gets each feature's share of the decrease in impurity.
inline Model tree(const Dataset& data, const TreeOptions& options = {}, const Run& run = {},
                  std::vector<double>* importance = nullptr) {
  return detail::training::grow_trees(data, {1, options}, false, run, importance);
}

/// A random forest: the mean of the class shares of trees that each have a bootstrap sample.
/// With one seed, a smaller forest is the first trees of a larger one.
inline Model forest(const Dataset& data, ForestOptions options = {}, const Run& run = {},
                    std::vector<double>* importance = nullptr) {
  if (auto& tried = options.tree.max_features; tried == 0) {
    tried = static_cast<std::size_t>(std::sqrt(static_cast<double>(data.features())));
  }
  return detail::training::grow_trees(data, options, true, run, importance);
}

}  // namespace innet::train
