#pragma once

#include <innet/train/common/scaler.hpp>

namespace innet::detail::training {

/// A row for each class: the sum of its rows.
inline Matrix class_sums(const Dataset& data, const Matrix& rows) {
  Matrix sums = Matrix::Zero(signed_index(data.classes().size()), rows.cols());
  for (std::size_t r = 0; r < data.size(); ++r) {
    sums.row(data.labels()[r]) += rows.row(signed_index(r));
  }
  return sums;
}

inline Matrix class_means(const Dataset& data, const Matrix& rows) {
  Matrix means = class_sums(data, rows);
  Eigen::Index k = 0;
  for (const double size : class_sizes(data)) means.row(k++) /= size;
  return means;
}

inline Vector log_priors(const Dataset& data) {
  Vector logs(data.classes().size());
  Eigen::Index k = 0;
  for (const double size : class_sizes(data)) logs[k++] = portable_log(share(size, data.size()));
  return logs;
}

}  // namespace innet::detail::training

namespace innet::train {

/// For `gaussian_bayes`.
struct GaussianBayesOptions {
  double smoothing = 1e-9;  ///< This share of the greatest variance is added to every variance.
  Scale scale = Scale::none;
};

/// For `bernoulli_bayes`.
struct BernoulliBayesOptions {
  double smoothing = 1;  ///< Added to every count.
  double binarize = 0;   ///< A feature is 1 where its scaled value is above this.
  Scale scale = Scale::none;
};

/// Naive Bayes with a normal distribution for each class and feature, as scikit-learn's GaussianNB.
inline Model gaussian_bayes(const Dataset& data, const GaussianBayesOptions& options = {}) {
  using namespace detail;
  using namespace detail::training;
  check_positive("the smoothing", options.smoothing);
  auto model = start_classifier<GaussianBayes>(data);
  Matrix rows = scaled_rows(model, data, options.scale);
  const double widest = column_variances(rows).maxCoeff();
  if (widest == 0) fail("every feature is constant");

  model.log_priors = log_priors(data);
  model.means = class_means(data, rows);
  for (std::size_t r = 0; r < data.size(); ++r) {
    rows.row(signed_index(r)) -= model.means.row(data.labels()[r]);
  }
  model.variances = class_means(data, rows.cwiseAbs2()).array() + options.smoothing * widest;
  return Model(std::move(model));
}

/// Naive Bayes on binarised features, as scikit-learn's BernoulliNB.
inline Model bernoulli_bayes(const Dataset& data, const BernoulliBayesOptions& options = {}) {
  using namespace detail;
  using namespace detail::training;
  check_positive("the smoothing", options.smoothing);
  if (!std::isfinite(options.binarize)) fail("the threshold to binarize at is ", options.binarize);
  auto model = start_classifier<LinearModel>(data);
  model.probability = Probability::softmax;
  fit_scaler(model, data, options.scale);
  for (auto& steps : model.input_steps) steps.push_back({InputStep::Op::above, options.binarize});

  const Matrix ones = class_sums(data, seen_rows(model, data));
  const auto sizes = class_sizes(data);
  model.weights.resizeLike(ones);
  model.bias = log_priors(data);
  for (Eigen::Index k = 0; k < ones.rows(); ++k) {
    const double size = sizes[unsigned_index(k)];
    const auto log_chance = [&](double count) {
      return portable_log((count + options.smoothing) / (size + 2 * options.smoothing));
    };
    for (Eigen::Index f = 0; f < ones.cols(); ++f) {
      const double if_zero = log_chance(size - ones(k, f));
      model.weights(k, f) = log_chance(ones(k, f)) - if_zero;
      model.bias[k] += if_zero;
    }
  }
  return Model(std::move(model));
}

}  // namespace innet::train
