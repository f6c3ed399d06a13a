#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include <innet/models/detail/forms.hpp>
#include <innet/models/detail/kd_tree.hpp>

namespace innet {

/// The `k` nearest points vote. Most votes win; of several classes, the first.
struct Neighbours : ModelBase {
  static constexpr std::string_view name = "k-nearest neighbours";

  detail::Matrix points;              ///< A row for each, after the input steps.
  std::vector<std::uint32_t> labels;  ///< For each point.
  std::uint32_t k = 5;
  Metric metric = Metric::euclidean;
  /// A vote weighs 1 / distance. If some points are at no distance, only they vote.
  bool by_distance = false;
  detail::KdTree index;  ///< Made by `prepare`.

  Prediction predict(std::span<const double> row) const {
    auto found = index.nearest(points, finite_inputs(row), k, metric);
    std::sort(found.begin(), found.end());
    std::vector<double> votes(classes.size());
    for (const auto& [distance, point] : found) {
      double weight = 1;
      if (by_distance && found[0].first == 0) {
        weight = distance == 0 ? 1 : 0;
      } else if (by_distance) {
        weight /= metric == Metric::euclidean ? std::sqrt(distance) : distance;
      }
      votes[labels[point]] += weight;
    }
    return {detail::first_greatest(votes)};
  }
};

namespace detail {

template <>
inline void prepare(Neighbours& model) {
  prepare_base(model);
  const auto& labels = model.labels;
  check_parameters("points", model.points, labels.size(), model.features());
  if (model.k < 1 || model.k > labels.size()) {
    fail("k is ", model.k, ", but there are ", labels.size(), " points");
  }
  if (const auto last = *std::max_element(labels.begin(), labels.end());
      last >= model.classes.size()) {
    fail("a point has the label ", last, ", but there are ", model.classes.size(), " classes");
  }
  model.index = KdTree(model.points);
}

template <>
inline FormView view_of(const Neighbours& model) {
  return {{}, values_of(model.points)};
}

}  // namespace detail
}  // namespace innet
