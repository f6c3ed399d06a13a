#pragma once

#include <numbers>
#include <span>

#include <innet/models/detail/base.hpp>
#include <innet/models/detail/eigen.hpp>

namespace innet::detail {

/// Gaussian naive Bayes. A class's score is the logarithm of its joint likelihood.
/// The other kinds of naive Bayes are linear models.
struct GaussianBayes : ModelBase {
  static constexpr std::string_view name = "naive Bayes";

  Matrix means;  ///< A row for each class.
  Matrix variances;
  Vector log_priors;

  /// Each class's score at its own means.
  Vector peaks() const {
    return log_priors -
           0.5 * (2 * std::numbers::pi * variances.array()).log().rowwise().sum().matrix();
  }

  Vector scores(std::span<const double> row) const {
    const auto seen = finite_inputs(row);
    const Matrix offsets = means.rowwise() - Eigen::RowVectorXd::Map(seen.data(), means.cols());
    return peaks() - 0.5 * (offsets.array().square() / variances.array()).rowwise().sum().matrix();
  }

  Prediction predict(std::span<const double> row) const { return {first_greatest(scores(row))}; }
};

inline void prepare(GaussianBayes& model) {
  prepare_base(model);
  const auto classes = model.classes.size();
  if (classes == 0) fail("the model has no classes");
  check_parameters("means", model.means, classes, model.features());
  check_parameters("variances", model.variances, classes, model.features());
  check_parameters("priors", model.log_priors, classes, 1);
  if (const double least = model.variances.minCoeff(); least < 1e-100) {
    fail("a variance is ", least, "; train with some variance smoothing");
  }
}

}  // namespace innet::detail
