#pragma once

#include <innet/train/options.hpp>
#include <innet/train/trees/cart.hpp>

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
