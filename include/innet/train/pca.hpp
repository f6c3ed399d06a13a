#pragma once

#include <innet/core/api.hpp>
#include <innet/models/dataset.hpp>
#include <innet/models/model.hpp>
#include <innet/train/options.hpp>

namespace innet::train {

/// For `pca`. `components` is the number of its outputs.
struct PcaOptions {
  std::size_t components = 2;
  Scale scale = Scale::none;
};

/// The projection on the principal components, that of the greatest variance first. As in
/// scikit-learn, each component's greatest weight is positive. Labels are not used.
INNET_API Model pca(const Dataset& data, const PcaOptions& options = {}, const Run& run = {});

}  // namespace innet::train

#ifndef INNET_COMPILED
#include <innet/train/impl/pca.hpp>
#endif
