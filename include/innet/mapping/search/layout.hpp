#pragma once

#include <optional>
#include <string>
#include <vector>

#include <innet/mapping/common/dispatch.hpp>
#include <innet/mapping/henna.hpp>
#include <innet/mapping/search/options.hpp>
#include <innet/mapping/search/packed_trees.hpp>
#include <innet/mapping/search/repack.hpp>
#include <innet/models/model.hpp>

namespace innet {

namespace detail {

/// One way to map a model. Every member is a number, so that the search treats them alike.
struct Layout {
  std::size_t joined_leaves = 0;
  std::size_t key_bytes = 0;
  std::size_t shared_codes = 0;
  std::size_t combinations = 0;  ///< Trees with no more than this decide by a table of labels.
  std::size_t levels = 0;        ///< Whether trees are mapped level by level.
  std::size_t slice_bits = 8;
  std::size_t finalists = 6;
  std::size_t code_bytes = 0;     ///< The most action data in a feature table.
  std::size_t late_decision = 0;  ///< Whether the comparisons move to egress.

  auto operator<=>(const Layout&) const = default;  // NOLINT(modernize-use-nullptr)
};

inline Graph lay_out_trees(const Model& model, const Layout& layout, const FitOptions& options) {
  using planter::Decision;
  auto decision = options.decision.value_or(Decision::sum);
  const Forest forest = as_decided(model, decision);
  if (!options.decision && layout.combinations > 0 && forest.rule != TreeRule::values &&
      LabelTable(forest, key_trees(forest)).combinations() <=
          static_cast<double>(layout.combinations)) {
    decision = Decision::labels;
  }
  const planter::EncodeOptions plain{MatchKind::range, decision, options.epsilon};
  if (layout.levels != 0) return map_trees(forest, plain, add_level_tables);
  if (decision == Decision::labels || decision == Decision::votes)
    return map_trees(forest, plain, add_code_tables);

  const TreeLayout packing{layout.joined_leaves, layout.key_bytes, layout.shared_codes != 0};
  Graph graph = pack_trees(forest, packing, options.epsilon);
  graph.approximate = decision == Decision::certainty;
  return graph;
}

/// Lowers a mapper's graph. If that ends in an argmax, it becomes the layout's bracket, and may
/// move to egress: that begins at the first stage again, so a long chain of steps can go on there.
inline Pipeline lower_for_stages(Graph graph, const Layout& layout = {}) {
  auto* argmax = graph.egress.empty() ? std::get_if<Graph::Argmax>(&graph.ingress.back()) : nullptr;
  if (argmax != nullptr) {
    argmax->finalists = layout.finalists;
    if (layout.late_decision != 0 && argmax->scores.size() > 1) {
      graph.egress = {*argmax};
      graph.ingress.pop_back();
    }
  }
  return lower(std::move(graph));
}

inline Graph lay_out_one(const Model& model, const Layout& layout, const FitOptions& options) {
  const auto match = options.match.value_or(MatchKind::range);
  const planter::EncodeOptions plain{match, planter::Decision::sum, options.epsilon};
  if (is_of_trees(model)) return lay_out_trees(model, layout, options);
  if (const auto terms = ModelAccess::view(model).terms) {
    return look_up_terms(*terms,
                         {match, options.epsilon, std::nullopt, to_index(layout.slice_bits)});
  }
  if (model.is<BinaryNetwork>()) return map_network(model, plain);
  if (!options.approximate) refuse_approximation();
  return map_quadtree(model, plain);
}

inline Pipeline lay_out(const Model& model, const Profile& profile, const Layout& layout,
                        const FitOptions& options) {
  Pipeline pipeline = henna::map(model, [&](const Model& one) {
    return lower_for_stages(lay_out_one(one, layout, options), layout);
  });
  const FeatureRepacker repacker(pipeline, profile, layout.code_bytes, options.match);
  repacker.repack(pipeline.ingress, "");
  repacker.repack(pipeline.egress, "egress_");
  return pipeline;
}

}  // namespace detail
}  // namespace innet
