#pragma once

#include <innet/core/api.hpp>
#include <innet/models/dataset.hpp>
#include <innet/models/model.hpp>
#include <innet/train/options.hpp>

namespace innet::train {

/// For `isolation_forest`.
struct IsolationOptions {
  std::size_t trees = 100;
  std::size_t samples = 256;  ///< The rows that each tree draws, or all if there are fewer.
  /// The share of the rows to call outliers, up to 0.5. With 0, an outlier is a row whose paths are
  /// shorter than a random row's are expected to be.
  double contamination = 0;
};

/// Liu, Ting and Zhou's isolation forest. Its classes are "-1" for an outlier and "1" for an
/// inlier. Labels are not used, and values may be missing or infinite.
INNET_API Model isolation_forest(const Dataset& data, const IsolationOptions& options = {},
                                 const Run& run = {});

}  // namespace innet::train

#ifndef INNET_COMPILED
#include <innet/train/impl/isolation.hpp>
#endif
