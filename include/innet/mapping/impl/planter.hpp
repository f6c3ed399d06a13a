#pragma once

#include <innet/mapping/common/dispatch.hpp>
#include <innet/mapping/planter.hpp>

namespace innet::planter {

INNET_API Pipeline encode_based(const Model& model, const EncodeOptions& options) {
  detail::check_options(options);
  if (options.confidence) detail::check_confidence(model);
  if (model.is<KMeans, Neighbours>()) return lower(detail::map_quadtree(model, options));
  if (!detail::is_of_trees(model)) detail::refuse_mapping(model, "encode");
  return detail::map_tree_model(model, options, detail::add_code_tables);
}

INNET_API Pipeline lookup_based(const Model& model, const LookupOptions& options) {
  detail::check_options(options);
  if (options.confidence) detail::check_confidence(model);
  if (options.epsilon && options.action_bits)
    detail::fail("give an epsilon or action bits, not both");
  if (const auto bits = options.action_bits.value_or(1); bits < 1 || bits > 60) {
    detail::fail("action bits must be from 1 to 60");
  }
  if (options.slice_bits < 2 || options.slice_bits > 16)
    detail::fail("slice bits must be from 2 to 16");
  const auto view = detail::ModelAccess::view(model);
  if (!view.terms) detail::refuse_mapping(model, "lookup");
  return lower(detail::look_up_terms(*view.terms, options));
}

INNET_API Pipeline direct(const Model& model, const DirectOptions& options) {
  detail::check_options(options);
  if (options.confidence) detail::check_confidence(model);
  if (model.is<BinaryNetwork>()) {
    return lower(detail::map_network(model, detail::encode_options(options)));
  }
  if (!detail::is_of_trees(model)) detail::refuse_mapping(model, "direct");
  return detail::map_tree_model(model, detail::encode_options(options), detail::add_level_tables,
                                "try the mapping \"encode\", or smaller trees");
}

INNET_API Pipeline map(const Model& model) {
  if (const auto* form = detail::as_cascade(model))
    return detail::map_cascade(*form, [&](std::size_t p) { return map(*form->parts[p]); });
  if (model.is<Neighbours>()) detail::refuse_approximation();
  const auto best = detail::best_mapping(model);
  return best == "lookup"   ? lookup_based(model)
         : best == "direct" ? direct(model)
                            : encode_based(model);
}

}  // namespace innet::planter
