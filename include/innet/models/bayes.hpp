#pragma once

#include <algorithm>
#include <numbers>
#include <span>

#include <innet/models/detail/eigen.hpp>
#include <innet/models/detail/forms.hpp>

namespace innet {

/// Gaussian naive Bayes. A class's score is the logarithm of its joint likelihood.
/// The other kinds of naive Bayes are linear models.
struct GaussianBayes : ModelBase {
  static constexpr std::string_view name = "naive Bayes";

  detail::Matrix means;  ///< A row for each class.
  detail::Matrix variances;
  detail::Vector log_priors;

  /// Each class's score at its own means.
  detail::Vector peaks() const {
    return detail::vector_of(classes.size(), [&](std::size_t k) {
      const auto variance = detail::row_at(variances, k);
      const detail::Vector spreads = detail::vector_of(
          features(), [&](std::size_t f) { return 2 * std::numbers::pi * variance[f]; });
      return detail::values_of(log_priors)[k] - 0.5 * spreads.array().log().sum();
    });
  }

  detail::Vector scores(std::span<const double> row) const {
    const auto seen = finite_inputs(row);
    const detail::Vector highest = peaks();
    detail::Vector sums = detail::vector_of(classes.size(), [&](std::size_t k) {
      const auto mean = detail::row_at(means, k);
      const auto variance = detail::row_at(variances, k);
      const auto term = [&](std::size_t f) {
        return detail::squared(mean[f] - seen[f]) / variance[f];
      };
      return detail::values_of(highest)[k] - 0.5 * detail::vector_of(features(), term).sum();
    });
    add_stairs(row, sums.data());
    return sums;
  }

  Prediction predict(std::span<const double> row) const {
    return {detail::first_greatest(detail::values_of(scores(row)))};
  }

  std::vector<double> probabilities(std::span<const double> row) const {
    const detail::Vector likelihoods = scores(row);
    std::vector<double> own(likelihoods.data(), likelihoods.data() + likelihoods.size());
    detail::Calibration{Probability::softmax}.apply(own);
    return own;
  }
};

namespace detail {

template <>
inline void prepare(GaussianBayes& model) {
  const auto classes = model.classes.size();
  prepare_base(model, classes);
  if (classes == 0) fail("the model has no classes");
  check_parameters("means", model.means, classes, model.features());
  check_parameters("variances", model.variances, classes, model.features());
  check_parameters("priors", model.log_priors, classes, 1);
  const auto variances = values_of(model.variances);
  if (const double least = *std::min_element(variances.begin(), variances.end()); least < 1e-100) {
    fail("a variance is ", least, "; train with some variance smoothing");
  }
}

template <>
inline FormView view_of(const GaussianBayes& model) {
  const Vector peaks = model.peaks();
  Additive out{model, {peaks.data(), peaks.data() + peaks.size()}};
  out.calibration.rule = Probability::softmax;
  for (Eigen::Index f = 0; f < model.means.cols(); ++f) {
    auto& terms = out.terms.emplace_back();
    for (Eigen::Index k = 0; k < peaks.size(); ++k) {
      terms.push_back({0, Real{-0.5} / model.variances(k, f), model.means(k, f)});
    }
    // A feature that was constant in training has one term for all classes, and a steep one.
    // It changes no answer, so it is left out.
    const bool all_equal = std::equal(terms.begin() + 1, terms.end(), terms.begin());
    if (all_equal) std::fill(terms.begin(), terms.end(), Term{});
  }
  restate_stairs(out);
  return {std::move(out)};
}

}  // namespace detail
}  // namespace innet
