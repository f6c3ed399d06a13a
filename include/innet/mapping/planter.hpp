#pragma once

#include <optional>
#include <string_view>

#include <innet/mapping/common/cascade.hpp>
#include <innet/mapping/common/planter_options.hpp>
#include <innet/mapping/networks/xnor_layers.hpp>
#include <innet/mapping/quadtrees/quadtree.hpp>
#include <innet/mapping/sums/lookup.hpp>
#include <innet/mapping/trees/encode.hpp>
#include <innet/mapping/trees/level_tables.hpp>
#include <innet/models/detail/model.hpp>

namespace innet::detail {

/// The name of the mapping that suits a model best: an exact one, wherever there is one.
inline std::string_view best_mapping(const Model& model) {
  if (ModelAccess::holds<LinearModel, GaussianBayes, KMeans>(model)) return "lookup";
  return ModelAccess::holds<BinaryNetwork>(model) ? "direct" : "encode";
}

[[noreturn]] inline void refuse_mapping(const Model& model, std::string_view mapping) {
  if (as_cascade(model) != nullptr) {
    fail("the mapping \"", mapping,
         "\" cannot take a cascade; henna::map applies it to each model");
  }
  fail("the mapping \"", mapping, "\" cannot take ", ModelAccess::kind(model).name, "; use \"",
       best_mapping(model), '"');
}

[[noreturn]] inline void refuse_approximation() {
  fail("no tables hold nearest neighbours exactly; to have them approximate, ask for the mapping ",
       "\"encode\" (--mapping encode)");
}

template <class Options>
void check_options(const Options& options) {
  if (options.match != MatchKind::range && options.match != MatchKind::ternary) {
    fail("feature tables match by range or ternary");
  }
  if (options.epsilon && !(*options.epsilon >= 0)) fail("epsilon must be 0 or more");
}

template <class Options>
void check_no_sums(const Options& options, std::string_view subject) {
  if (options.epsilon || options.decision != planter::Decision::sum) {
    fail(subject, " has no epsilon and no choice of decision");
  }
}

inline Pipeline within_entries(Pipeline pipeline, std::optional<std::size_t> most,
                               std::string_view alternative) {
  if (const auto entries = entry_count(pipeline); most && entries > *most) {
    fail("the tables would take ", entries, " entries, past the limit of ", *most, "; ",
         alternative);
  }
  return pipeline;
}

/// `model` is of trees.
inline Pipeline map_tree_model(const Model& model, const planter::EncodeOptions& options,
                               decltype(add_code_tables)& add_leaf_tables) {
  if (const auto* form = ModelAccess::get<TreeEnsemble<float>>(model)) {
    return map_trees(*form, options, add_leaf_tables);
  }
  return map_trees(*ModelAccess::get<TreeEnsemble<double>>(model), options, add_leaf_tables);
}

}  // namespace innet::detail

/// The mappings of Planter ("Automating In-Network Machine Learning"). Each throws Error if it or
/// its options do not suit the model, or if the tables would pass a limit.
namespace innet::planter {

/// For trees, a table for each feature gives every tree a code, a table for each tree turns its
/// codes into its leaf, and the decision combines the leaves.
/// For k-means and k-nearest neighbours, one ternary table holds a quadtree, which is approximate.
inline Pipeline encode_based(const Model& model, const EncodeOptions& options = {}) {
  detail::check_options(options);
  if (detail::ModelAccess::holds<KMeans, Neighbours>(model)) {
    detail::check_no_sums(options, "a quadtree");
    return detail::map_quadtree(model, options);
  }
  if (!detail::is_of_trees(model)) detail::refuse_mapping(model, "encode");
  return detail::within_entries(detail::map_tree_model(model, options, detail::add_code_tables),
                                options.max_entries, "train fewer or shallower trees");
}

/// For linear models, naive Bayes and k-means: tables on each feature hold its part of every score,
/// and the parts are added. The pipeline's schema gives every float a range.
inline Pipeline lookup_based(const Model& model, const LookupOptions& options = {}) {
  detail::check_options(options);
  if (options.epsilon && options.action_bits)
    detail::fail("give an epsilon or action bits, not both");
  if (const auto bits = options.action_bits.value_or(1); bits < 1 || bits > 60) {
    detail::fail("action bits must be from 1 to 60");
  }
  if (options.slice_bits < 2 || options.slice_bits > 16)
    detail::fail("slice bits must be from 2 to 16");
  const auto view = detail::ModelAccess::view(model);
  if (!view.terms) detail::refuse_mapping(model, "lookup");
  return detail::look_up_terms(*view.terms, options);
}

/// The model's own steps: a table and a comparison for each level of a tree, or XNOR, popcount and
/// sign for each neuron of a binary neural network.
inline Pipeline direct(const Model& model, const DirectOptions& options = {}) {
  detail::check_options(options);
  if (detail::ModelAccess::holds<BinaryNetwork>(model)) {
    detail::check_no_sums(options, detail::ModelAccess::kind(model).name);
    return detail::map_network(model, options);
  }
  if (!detail::is_of_trees(model)) detail::refuse_mapping(model, "direct");
  const EncodeOptions same{options.match, options.decision, options.epsilon,
                           options.max_combinations, options.max_entries};
  return detail::within_entries(detail::map_tree_model(model, same, detail::add_level_tables),
                                options.max_entries,
                                "try the mapping \"encode\", or smaller trees");
}

/// The mapping that suits the model best, with its default options. It is exact, or within epsilon.
/// Nearest neighbours have no such mapping, and are refused.
inline Pipeline map(const Model& model) {
  if (const auto* form = detail::as_cascade(model))
    return detail::map_cascade(*form, [&](std::size_t p) { return map(*form->parts[p]); });
  if (detail::ModelAccess::holds<Neighbours>(model)) detail::refuse_approximation();
  const auto best = detail::best_mapping(model);
  return best == "lookup"   ? lookup_based(model)
         : best == "direct" ? direct(model)
                            : encode_based(model);
}

}  // namespace innet::planter
