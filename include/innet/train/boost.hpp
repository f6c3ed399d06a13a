#pragma once

#include <innet/core/api.hpp>
#include <innet/models/dataset.hpp>
#include <innet/models/model.hpp>
#include <innet/train/options.hpp>

namespace innet::train {

/// A classifier of gradient-boosted trees, whose leaves each add to every class's score. Values may
/// be missing or infinite. With one seed, a smaller model is the first trees of a larger one.
INNET_API Model boosting(const Dataset& data, const BoostOptions& options = {},
                         const Run& run = {});

}  // namespace innet::train

#ifndef INNET_COMPILED
#include <innet/train/impl/boost.hpp>
#endif
