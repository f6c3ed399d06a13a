#pragma once

#include <innet/train/common/scaler.hpp>
#include <innet/train/pca.hpp>

#if __has_include(<Eigen/Eigenvalues>)
#include <Eigen/Eigenvalues>
#else
#include <eigen3/Eigen/Eigenvalues>
#endif

namespace innet::train {

INNET_API Model pca(const Dataset& data, const PcaOptions& options, const Run& run) {
  using namespace detail;
  using namespace detail::training;
  limits::dense_features.check(data.features());
  check_between("the number of components", options.components, 1, data.features());
  auto model = start_model<LinearModel>(data);
  const Matrix rows = scaled_rows(model, data, options.scale);
  const Row means = column_means(rows);
  const auto size = rows.cols();

  Matrix scatter = Matrix::Zero(size, size);  // Only its lower half.
  Row x;
  for (Eigen::Index r = 0; r < rows.rows(); ++r) {
    if (r % 1024 == 0) report(run, share(r, rows.rows()));
    x = rows.row(r) - means;
    for (Eigen::Index i = 0; i < size; ++i) scatter.row(i).head(i + 1) += x[i] * x.head(i + 1);
  }
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(scatter);
  if (solver.info() != Eigen::Success) fail("PCA did not converge; scale the features");

  const auto components = signed_index(options.components);
  const double spread = solver.eigenvalues().tail(components).mean();
  if (!(spread > 0)) fail("every feature is constant");
  model.rule = LinearRule::values;
  model.scale = std::sqrt(share(spread, data.size()));
  model.weights.resize(components, size);
  model.bias.resize(components);
  for (Eigen::Index k = 0; k < components; ++k) {
    Row axis = solver.eigenvectors().col(size - 1 - k);
    if (-axis.minCoeff() > axis.maxCoeff()) axis = -axis;
    model.weights.row(k) = axis;
    model.bias[k] = -axis.dot(means);
  }
  report(run, 1);
  return Model(std::move(model));
}

}  // namespace innet::train
