#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <innet/models/detail/eigen.hpp>
#include <innet/models/detail/forms.hpp>

namespace innet {

/// How the distance between two points is measured.
enum class Metric { euclidean, manhattan };

namespace detail {

/// Finds the rows of a matrix that are nearest to a point. Each call takes the matrix again.
class KdTree {
 public:
  /// A distance, squared if it is Euclidean, and a row. So of equal distances the first row wins.
  using Found = std::pair<double, std::uint32_t>;

  KdTree() = default;
  explicit KdTree(const Matrix& points)
      : order_(unsigned_index(points.rows())), axes_(order_.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    build(points, 0, order_.size());
  }

  /// The `count` nearest rows, in no order.
  std::vector<Found> nearest(const Matrix& points, const std::vector<double>& point,
                             std::size_t count, Metric metric) const {
    Query query{points, point, count, metric, {}};
    query.heap.reserve(count + 1);
    search(query, 0, order_.size());
    return std::move(query.heap);
  }

 private:
  static constexpr std::size_t leaf_points = 12;

  struct Query {
    const Matrix& points;
    const std::vector<double>& point;
    std::size_t count;
    Metric metric;
    std::vector<Found> heap;  ///< The furthest is first.

    double along(double offset) const {
      return metric == Metric::euclidean ? offset * offset : std::abs(offset);
    }

    void offer(std::uint32_t row) {
      Found found{0, row};
      const double* other = &points.coeffRef(row, 0);
      for (const double own : point) found.first += along(own - *other++);
      if (heap.size() == count) {
        if (heap.front() < found) return;
        std::pop_heap(heap.begin(), heap.end());
        heap.pop_back();
      }
      heap.push_back(found);
      std::push_heap(heap.begin(), heap.end());
    }
  };

  /// Of several, the first.
  std::uint32_t widest_axis(const Matrix& points, std::size_t first, std::size_t end) const {
    const auto start = row_at(points, order_[first]);
    std::vector<double> low(start.data(), start.data() + start.size());
    auto high = low;
    for (auto i = first; i < end; ++i) {
      const auto point = row_at(points, order_[i]);
      for (std::size_t f = 0; f < point.size(); ++f) {
        low[f] = std::min(low[f], point[f]);
        high[f] = std::max(high[f], point[f]);
      }
    }
    std::uint32_t widest = 0;
    for (std::uint32_t f = 1; f < low.size(); ++f) {
      if (high[f] - low[f] > high[widest] - low[widest]) widest = f;
    }
    return widest;
  }

  /// Puts the median along the widest axis in the middle, and does the same on each side of it.
  void build(const Matrix& points, std::size_t first, std::size_t end) {
    if (end - first <= leaf_points) return;
    const auto axis = widest_axis(points, first, end);
    const auto middle = (first + end) / 2;
    std::nth_element(order_.data() + first, order_.data() + middle, order_.data() + end,
                     [&](auto a, auto b) { return points(a, axis) < points(b, axis); });
    axes_[middle] = axis;
    build(points, first, middle);
    build(points, middle + 1, end);
  }

  void search(Query& query, std::size_t first, std::size_t end) const {
    if (end - first <= leaf_points) {
      for (auto i = first; i < end; ++i) query.offer(order_[i]);
      return;
    }
    const auto middle = (first + end) / 2;
    const double offset = query.point[axes_[middle]] - query.points(order_[middle], axes_[middle]);
    std::pair near(first, middle);
    std::pair far(middle + 1, end);
    if (offset > 0) std::swap(near, far);
    search(query, near.first, near.second);
    query.offer(order_[middle]);
    if (query.heap.size() < query.count || query.along(offset) <= query.heap.front().first) {
      search(query, far.first, far.second);
    }
  }

  std::vector<std::uint32_t> order_;
  std::vector<std::uint32_t> axes_;  ///< At the middle of each range that is divided.
};

}  // namespace detail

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
    return {detail::first_greatest(votes_for(row))};
  }

  std::vector<double> probabilities(std::span<const double> row) const {
    auto shares = votes_for(row);
    detail::divide_by_sum(shares);
    return shares;
  }

  std::vector<double> votes_for(std::span<const double> row) const {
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
    return votes;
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
