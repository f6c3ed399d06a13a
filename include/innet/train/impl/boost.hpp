#pragma once

#include <innet/train/boost.hpp>
#include <innet/train/boost/booster.hpp>
#include <innet/train/trees/cart.hpp>

namespace innet::train {

INNET_API Model boosting(const Dataset& data, const BoostOptions& options, const Run& run) {
  using namespace detail::training;
  start_classifier<TreeEnsemble<double>>(data);
  check_boosting(options, data.classes().size());
  auto by_class =
      class_weights(data, {.balanced = options.balanced, .class_weights = options.class_weights});
  normalise(by_class);  // A float then holds each.
  std::vector<float> weights;
  weights.reserve(data.size());
  for (const auto label : data.labels()) weights.push_back(static_cast<float>(by_class[label]));
  const BoostProblem problem(data, std::move(weights));
  Booster booster(problem, detail::identity_order(data.size()), data.size(),
                  every_column(data.features()), options, Random(run.seed));
  return Model(booster.run([&](double done) { report(run, done); }));
}

}  // namespace innet::train
