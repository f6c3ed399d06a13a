#pragma once

#include <innet/core/api.hpp>
#include <innet/models/dataset.hpp>
#include <innet/models/model.hpp>
#include <innet/train/options.hpp>

namespace innet::train {

/// For `kmeans`.
struct KMeansOptions {
  std::size_t clusters = 8;
  std::size_t restarts = 10;  ///< The one with the least sum of squared distances is kept.
  Scale scale = Scale::none;
};

/// k-means. Its classes are "0", "1", ..., and labels are not used.
INNET_API Model kmeans(const Dataset& data, const KMeansOptions& options = {}, const Run& run = {});

}  // namespace innet::train

#ifndef INNET_COMPILED
#include <innet/train/impl/kmeans.hpp>
#endif
