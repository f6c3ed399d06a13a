#pragma once

#include <algorithm>
#include <numbers>
#include <span>

#include <innet/models/detail/eigen.hpp>
#include <innet/models/detail/view.hpp>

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
    return vector_of(classes.size(), [&](std::size_t k) {
      const auto variance = row_at(variances, k);
      const Vector spreads =
          vector_of(features(), [&](std::size_t f) { return 2 * std::numbers::pi * variance[f]; });
      return values_of(log_priors)[k] - 0.5 * spreads.array().log().sum();
    });
  }

  Vector scores(std::span<const double> row) const {
    const auto seen = finite_inputs(row);
    const Vector highest = peaks();
    return vector_of(classes.size(), [&](std::size_t k) {
      const auto mean = row_at(means, k);
      const auto variance = row_at(variances, k);
      const auto term = [&](std::size_t f) { return squared(mean[f] - seen[f]) / variance[f]; };
      return values_of(highest)[k] - 0.5 * vector_of(features(), term).sum();
    });
  }

  Prediction predict(std::span<const double> row) const {
    const Vector own = scores(row);
    return {first_greatest(values_of(own))};
  }
};

inline void prepare(GaussianBayes& model) {
  prepare_base(model);
  const auto classes = model.classes.size();
  if (classes == 0) fail("the model has no classes");
  check_parameters("means", model.means, classes, model.features());
  check_parameters("variances", model.variances, classes, model.features());
  check_parameters("priors", model.log_priors, classes, 1);
  const auto variances = values_of(model.variances);
  if (const double least = *std::min_element(variances.begin(), variances.end()); least < 1e-100) {
    fail("a variance is ", least, "; train with some variance smoothing");
  }
}

inline Additive additive(const GaussianBayes& model) {
  const Vector peaks = model.peaks();
  Additive out{model};
  for (const double peak : values_of(peaks)) out.bias.push_back(peak);
  for (Eigen::Index f = 0; f < model.means.cols(); ++f) {
    auto& terms = out.terms.emplace_back();
    for (Eigen::Index k = 0; k < peaks.size(); ++k) {
      terms.push_back({0, Real{-0.5} / model.variances(k, f), model.means(k, f)});
    }
    // A feature that was constant in training has one term for all classes, and a steep one.
    if (std::all_of(terms.begin(), terms.end(),
                    [&](const Term& term) { return term == terms[0]; })) {
      for (Term& term : terms) term = {};
    }
  }
  return out;
}

inline FormView view_of(const GaussianBayes& model) { return {additive(model)}; }

}  // namespace innet::detail
