#pragma once

#include <optional>
#include <string_view>

#include <innet/mapping/common/cascade.hpp>
#include <innet/mapping/common/planter_options.hpp>
#include <innet/mapping/networks/xnor_layers.hpp>
#include <innet/mapping/quadtrees/quadtree.hpp>
#include <innet/mapping/sums/lookup.hpp>
#include <innet/mapping/trees/comparisons.hpp>
#include <innet/mapping/trees/encode.hpp>
#include <innet/mapping/trees/level_tables.hpp>
#include <innet/models/any_model.hpp>

namespace innet::detail {

/// The name of the mapping that suits a model best: an exact one, wherever there is one.
inline std::string_view best_mapping(const Model& model) {
  if (model.is<LinearModel, GaussianBayes, KMeans>()) return "lookup";
  return model.is<BinaryNetwork>() ? "direct" : "encode";
}

[[noreturn]] inline void refuse_mapping(const Model& model, std::string_view mapping) {
  ModelAccess::check_own(model);
  if (as_cascade(model) != nullptr) {
    fail("the mapping \"", mapping,
         "\" cannot take a cascade; henna::map applies it to each model");
  }
  fail("the mapping \"", mapping, "\" cannot take ", model.kind(), "; use \"", best_mapping(model),
       '"');
}

[[noreturn]] inline void refuse_approximation() {
  fail("no tables hold nearest neighbours exactly; to have them approximate, ask for the mapping ",
       "\"encode\" (--mapping encode)");
}

inline Pipeline within_entries(Pipeline pipeline, std::optional<std::size_t> most,
                               std::string_view alternative) {
  if (const auto entries = entry_count(pipeline); most && entries > *most) {
    fail("the tables would take ", entries, " entries, past the limit of ", *most, "; ",
         alternative);
  }
  return pipeline;
}

inline planter::EncodeOptions encode_options(const planter::DirectOptions& options) {
  return {options.match,       options.decision,
          options.epsilon,     options.max_combinations,
          options.max_entries, {},
          options.confidence};
}

/// `model` is of trees. `alternative` is the advice for too many entries.
inline Pipeline map_tree_model(const Model& model, const planter::EncodeOptions& options,
                               LeafTables& add_leaf_tables,
                               std::string_view alternative = "train fewer or shallower trees") {
  Graph graph = map_trees(as_decided(model, options.decision), options, add_leaf_tables);
  Pipeline pipeline = lower(std::move(graph));
  if (options.few_entries) add_comparisons(pipeline);
  return within_entries(std::move(pipeline), options.max_entries, alternative);
}

}  // namespace innet::detail
