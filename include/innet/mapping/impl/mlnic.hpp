#pragma once

#include <innet/mapping/common/dispatch.hpp>
#include <innet/mapping/mlnic.hpp>
#include <innet/mapping/trees/path_vectors.hpp>

namespace innet::mlnic {

INNET_API Pipeline paths(const Model& model, const PathOptions& options) {
  detail::check_options(options);
  return detail::ModelAccess::visit(model, [&]<class Form>(const Form& form) -> Pipeline {
    if constexpr (detail::TreeForm<Form>) {
      return detail::within_entries(detail::map_trees(form, options, detail::add_path_tables),
                                    options.max_entries, "train fewer or shallower trees");
    } else {
      detail::refuse_mapping(model, "paths");
    }
  });
}

}  // namespace innet::mlnic
