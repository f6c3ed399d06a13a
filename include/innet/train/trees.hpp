#pragma once

#include <vector>

#include <innet/core/api.hpp>
#include <innet/models/dataset.hpp>
#include <innet/models/model.hpp>
#include <innet/train/options.hpp>

namespace innet::train {

/// A CART classifier. Values may be missing or infinite. The seed breaks ties between features.
/// `importance`, if given, gets each feature's share of the decrease in impurity.
INNET_API Model tree(const Dataset& data, const TreeOptions& options = {}, const Run& run = {},
                     std::vector<double>* importance = nullptr);

/// A random forest: the mean of the class shares of trees that each have a bootstrap sample.
/// With one seed, a smaller forest is the first trees of a larger one.
INNET_API Model forest(const Dataset& data, ForestOptions options = {}, const Run& run = {},
                       std::vector<double>* importance = nullptr);

}  // namespace innet::train

#ifndef INNET_COMPILED
#include <innet/train/impl/trees.hpp>
#endif
