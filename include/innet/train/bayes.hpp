#pragma once

#include <innet/core/api.hpp>
#include <innet/models/dataset.hpp>
#include <innet/models/model.hpp>
#include <innet/train/options.hpp>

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
INNET_API Model gaussian_bayes(const Dataset& data, const GaussianBayesOptions& options = {});

/// Naive Bayes on binarised features, as scikit-learn's BernoulliNB.
INNET_API Model bernoulli_bayes(const Dataset& data, const BernoulliBayesOptions& options = {});

}  // namespace innet::train

#ifndef INNET_COMPILED
#include <innet/train/impl/bayes.hpp>
#endif
