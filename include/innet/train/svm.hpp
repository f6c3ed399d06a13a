#pragma once

#include <innet/core/api.hpp>
#include <innet/models/dataset.hpp>
#include <innet/models/model.hpp>
#include <innet/train/options.hpp>

namespace innet::train {

/// For `linear_svm`.
struct SvmOptions {
  double c = 1;  ///< The cost of a row within the margin. Less regularises more.
  Scale scale = Scale::none;
};

/// A linear SVM for each class against the rest, with the squared hinge loss and a regularised
/// bias, as in scikit-learn's LinearSVC. The model has a note if it did not converge.
INNET_API Model linear_svm(const Dataset& data, const SvmOptions& options = {},
                           const Run& run = {});

}  // namespace innet::train

#ifndef INNET_COMPILED
#include <innet/train/impl/svm.hpp>
#endif
