#pragma once

#include <algorithm>
#include <limits>
#include <numeric>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/train/common/scaler.hpp>
#include <innet/train/kmeans.hpp>

namespace innet::detail::training {

/// Each row's nearest centre so far, and its squared distance.
struct Assignment {
  std::vector<Eigen::Index> centres;
  std::vector<double> distances;

  explicit Assignment(const Matrix& rows)
      : centres(unsigned_index(rows.rows())),
        distances(centres.size(), std::numeric_limits<double>::infinity()) {}

  /// Offers each row the centres from `first` up to `end`.
  void offer(const Matrix& rows, const Matrix& all, Eigen::Index first, Eigen::Index end) {
    for (std::size_t r = 0; r < centres.size(); ++r) {
      if (r % 1024 == 0) Watch::poll();
      for (auto k = first; k < end; ++k) {
        const double distance = (rows.row(signed_index(r)) - all.row(k)).squaredNorm();
        if (distance >= distances[r]) continue;
        distances[r] = distance;
        centres[r] = k;
      }
    }
  }

  double inertia() const { return std::accumulate(distances.begin(), distances.end(), 0.0); }
};

/// Greedy k-means++: each centre is the best of a few rows, drawn by their squared distances.
inline Matrix first_centres(const Matrix& rows, Eigen::Index clusters, Random& random) {
  Matrix centres(clusters, rows.cols());
  centres.row(0) = rows.row(signed_index(random.below(unsigned_index(rows.rows()))));
  Assignment nearest(rows);
  nearest.offer(rows, centres, 0, 1);
  const int trials = 2 + static_cast<int>(portable_log(static_cast<double>(clusters)));
  std::vector<double> sums(nearest.distances.size());
  for (Eigen::Index k = 1; k < clusters; ++k) {
    std::partial_sum(nearest.distances.begin(), nearest.distances.end(), sums.begin());
    if (sums.back() == 0)
      fail("there are ", k, " distinct rows, too few for ", clusters, " clusters");
    double least = std::numeric_limits<double>::infinity();
    for (int trial = 0; trial < trials; ++trial) {
      const double drawn = random.uniform() * sums.back();
      const auto row = std::upper_bound(sums.begin(), sums.end() - 1, drawn) - sums.begin();
      Assignment with = nearest;
      with.offer(rows, rows, row, row + 1);
      if (const double inertia = with.inertia(); inertia < least) {
        least = inertia;
        centres.row(k) = rows.row(row);
      }
    }
    nearest.offer(rows, centres, k, k + 1);
  }
  return centres;
}

/// Lloyd's iteration, until the centres' squared moves sum to `tolerance`. Returns the inertia.
inline double settle_centres(const Matrix& rows, Matrix& centres, double tolerance) {
  double moved = std::numeric_limits<double>::infinity();
  for (int iteration = 0;; ++iteration) {
    Assignment nearest(rows);
    nearest.offer(rows, centres, 0, centres.rows());
    if (moved <= tolerance || iteration == 300) return nearest.inertia();

    Matrix means = Matrix::Zero(centres.rows(), centres.cols());
    Vector sizes = Vector::Zero(centres.rows());
    for (Eigen::Index r = 0; r < rows.rows(); ++r) {
      const auto k = nearest.centres[unsigned_index(r)];
      means.row(k) += rows.row(r);
      ++sizes[k];
    }
    for (Eigen::Index k = 0; k < centres.rows(); ++k) {
      if (sizes[k] > 0) {
        means.row(k) /= sizes[k];
      } else {  // An empty cluster starts again at the row that is served worst.
        const auto furthest = first_greatest(nearest.distances);
        means.row(k) = rows.row(furthest);
        nearest.distances[furthest] = 0;
      }
    }
    moved = (means - centres).squaredNorm();
    centres = means;
  }
}

}  // namespace innet::detail::training

namespace innet::train {

INNET_API Model kmeans(const Dataset& data, const KMeansOptions& options, const Run& run) {
  using namespace detail;
  using namespace detail::training;
  check_between("the number of clusters", options.clusters, 2, limits::scores.most);
  check_between("the number of restarts", options.restarts, 1, 1000);
  auto model = start_model<KMeans>(data);
  const Matrix rows = scaled_rows(model, data, options.scale);
  const double tolerance = 1e-4 * column_variances(rows).mean();

  std::vector<Matrix> centres(options.restarts);
  std::vector<double> merits(options.restarts);
  for_each_job(options.restarts, run, [&](std::size_t restart, const auto&) {
    Random random(run.seed, restart);
    centres[restart] = first_centres(rows, signed_index(options.clusters), random);
    merits[restart] = -settle_centres(rows, centres[restart], tolerance);
  });
  model.centres = centres[first_greatest(merits)];
  for (std::size_t k = 0; k < options.clusters; ++k) model.classes.push_back(concat(k));
  return Model(std::move(model));
}

}  // namespace innet::train
