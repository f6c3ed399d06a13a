#pragma once

#include <innet/train/trees.hpp>
#include <innet/train/trees/cart.hpp>

namespace innet::detail::training {

inline Model grow_trees(const Dataset& data, const train::ForestOptions& options, bool bootstrap,
                        const train::Run& run, std::vector<double>* importance) {
  check_between("the number of trees", options.trees, 1, limits::trees.most);
  auto model = start_classifier<TreeEnsemble<double>>(data);
  model.rule = TreeRule::argmax;
  model.probability = Probability::shares;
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

INNET_API Model tree(const Dataset& data, const TreeOptions& options, const Run& run,
                     std::vector<double>* importance) {
  return detail::training::grow_trees(data, {1, options}, false, run, importance);
}

INNET_API Model forest(const Dataset& data, ForestOptions options, const Run& run,
                       std::vector<double>* importance) {
  if (auto& tried = options.tree.max_features; tried == 0) {
    tried = static_cast<std::size_t>(std::sqrt(static_cast<double>(data.features())));
  }
  return detail::training::grow_trees(data, options, true, run, importance);
}

}  // namespace innet::train
