#pragma once

#include <innet/mapping/common/dispatch.hpp>
#include <innet/mapping/mlnic.hpp>
#include <innet/mapping/trees/path_vectors.hpp>

namespace innet::mlnic {

INNET_API Pipeline paths(const Model& model, const PathOptions& options) {
  detail::check_options(options);
  if (options.confidence) detail::check_confidence(model);
  if (!detail::is_of_trees(model)) detail::refuse_mapping(model, "paths");
  return detail::map_tree_model(model, detail::encode_options(options), detail::add_path_tables);
}

}  // namespace innet::mlnic
