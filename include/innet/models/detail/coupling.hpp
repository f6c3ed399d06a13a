#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include <innet/models/detail/additive.hpp>

namespace innet::detail {

/// The classes' probabilities from `of_pairs`, each of which is that of a pair's first class
/// against its second. This is the second method of Wu, Lin and Weng, which minimises p'Qp. It
/// stops where libsvm does, well short of the minimum, since that is what scikit-learn returns.
inline std::vector<double> couple_pairs(std::span<const double> of_pairs, std::size_t classes) {
  std::vector<std::vector<double>> q(classes, std::vector<double>(classes));
  for_each_pair(classes, [&](std::size_t pair, std::size_t first, std::size_t second) {
    const double wins = std::clamp(of_pairs[pair], 1e-7, 1 - 1e-7);
    q[first][first] += (1 - wins) * (1 - wins);
    q[second][second] += wins * wins;
    q[first][second] = q[second][first] = -wins * (1 - wins);
  });

  const double even = 1 / static_cast<double>(classes);
  std::vector<double> p(classes, even);
  std::vector<double> qp(classes);
  const auto times_p = [&](const std::vector<double>& x) {
    return std::inner_product(x.begin(), x.end(), p.begin(), 0.0);
  };
  for (auto rounds = std::max<std::size_t>(100, classes); rounds > 0; --rounds) {
    std::transform(q.begin(), q.end(), qp.begin(), times_p);
    const double level = times_p(qp);
    const auto is_settled = [&](double x) { return std::abs(x - level) < 0.005 * even; };
    if (std::all_of(qp.begin(), qp.end(), is_settled)) break;
    for (std::size_t k = 0; k < classes; ++k) {
      const double step = (times_p(qp) - qp[k]) / q[k][k];
      p[k] += step;
      for (std::size_t j = 0; j < classes; ++j) {
        qp[j] = (qp[j] + step * q[k][j]) / (1 + step);
        p[j] /= 1 + step;
      }
    }
  }
  return p;
}

}  // namespace innet::detail
