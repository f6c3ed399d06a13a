#pragma once

#include <innet/train/trees.hpp>
#include <innet/train/trees/grow.hpp>

namespace innet::train {

INNET_API Model tree(const Dataset& data, const TreeOptions& options, const Run& run,
                     std::vector<double>* importance) {
  return detail::training::grow_trees(data, {1, options}, false, run, importance);
}

INNET_API Model forest(const Dataset& data, ForestOptions options, const Run& run,
                       std::vector<double>* importance) {
  if (auto& tried = options.tree.max_features; tried == 0) {
    tried = static_cast<std::size_t>(std::sqrt(static_cast<double>(data.features())));
  }
  return detail::training::grow_trees(data, options, true, run, importance);
}

}  // namespace innet::train
