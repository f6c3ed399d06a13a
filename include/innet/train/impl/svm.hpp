#pragma once

#include <vector>

#include <innet/core/watch.hpp>
#include <innet/train/common/scaler.hpp>
#include <innet/train/svm.hpp>

#if __has_include(<Eigen/Cholesky>)
#include <Eigen/Cholesky>
#else
#include <eigen3/Eigen/Cholesky>
#endif

namespace innet::detail::training {

/// Minimises |w|² / 2 + c Σ max(0, 1 - y w·x)² by Newton's method, which needs no scaling to
/// converge. `signs` holds each row's y. Returns whether it did converge.
inline bool fit_hyperplane(const Matrix& rows, const Vector& signs, double c, Vector& w) {
  const auto size = rows.cols();
  w = Vector::Zero(size);
  Vector slack = Vector::Ones(rows.rows());  // 1 - y w·x
  const auto objective = [&](const Vector& weights, const auto& slacks) {
    return weights.squaredNorm() / 2 + c * slacks.cwiseMax(0).squaredNorm();
  };
  for (int iteration = 0; iteration < 500; ++iteration) {
    Watch::poll();
    Vector gradient = w;
    Matrix hessian = Matrix::Identity(size, size);  // Only its lower half.
    for (Eigen::Index r = 0; r < rows.rows(); ++r) {
      if (slack[r] <= 0) continue;
      const auto x = rows.row(r);
      gradient -= (2 * c * signs[r] * slack[r]) * x.transpose();
      for (Eigen::Index i = 0; i < size; ++i) {
        if (x[i] != 0) hessian.row(i).head(i + 1) += (2 * c * x[i]) * x.head(i + 1);
      }
    }
    const Vector step = hessian.ldlt().solve(-gradient);
    const double slope = gradient.dot(step);
    const double now = objective(w, slack);
    if (std::abs(slope) <= 1e-9 * now) return true;

    const Vector change = -signs.cwiseProduct(rows * step);
    double length = 1;
    while (!(objective(w + length * step, slack + length * change) <
             now + 0.01 * length * std::min(slope, 0.0))) {
      length /= 2;
      if (length < 1e-15) return false;
    }
    w += length * step;
    slack += length * change;
  }
  return false;
}

}  // namespace innet::detail::training

namespace innet::train {

INNET_API Model linear_svm(const Dataset& data, const SvmOptions& options, const Run& run) {
  using namespace detail;
  using namespace detail::training;
  check_positive("C", options.c);
  limits::dense_features.check(data.features());
  auto model = start_classifier<LinearModel>(data);
  model.probability = Probability::none;
  const auto features = signed_index(data.features());
  Matrix rows = Matrix::Ones(signed_index(data.size()), features + 1);
  rows.leftCols(features) = scaled_rows(model, data, options.scale);

  const bool binary = model.classes.size() == 2;
  const auto scores = binary ? 1 : model.classes.size();
  model.rule = binary ? LinearRule::above : LinearRule::argmax;
  model.weights.resize(signed_index(scores), features);
  model.bias.resize(signed_index(scores));
  std::atomic<bool> converged = true;
  for_each_job(scores, run, [&](std::size_t score, const auto&) {
    Vector signs(rows.rows());
    for (std::size_t r = 0; r < data.size(); ++r) {
      signs[signed_index(r)] = data.labels()[r] == (binary ? 1 : score) ? 1 : -1;
    }
    Vector w;
    if (!fit_hyperplane(rows, signs, options.c, w)) converged = false;
    model.weights.row(signed_index(score)) = w.head(features);
    model.bias[signed_index(score)] = w[features];
  });

  std::vector<std::string> notes;
  if (!converged) notes.emplace_back("the SVM did not converge; scale the features, or lower C");
  return Model(std::move(model), std::move(notes));
}

}  // namespace innet::train
