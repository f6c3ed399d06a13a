#pragma once

#include <cmath>
#include <optional>

#include <innet/core/watch.hpp>
#include <innet/mapping/common/dispatch.hpp>
#include <innet/mapping/henna.hpp>
#include <innet/mapping/search/options.hpp>
#include <innet/mapping/search/packed_trees.hpp>
#include <innet/mapping/search/repack.hpp>

namespace innet::detail {

/// What a table of labels would enumerate for `model`, which is of trees.
inline double combinations_of(const Model& model) {
  const Forest forest = forest_of(model);
  if (forest.rule == TreeRule::values) return HUGE_VAL;
  return LabelTable(forest, key_trees(forest)).combinations();
}

inline Graph lay_out_trees(const Model& model, const Layout& layout, Packers& packers) {
  using planter::Decision;
  const FitOptions& options = packers.options();
  auto decision = options.decision.value_or(Decision::sum);
  if (!options.decision && layout.combinations > 0 &&
      combinations_of(model) <= static_cast<double>(layout.combinations)) {
    decision = Decision::labels;
  }
  check_confident(decision, options.confidence);
  planter::EncodeOptions plain{MatchKind::range, decision, options.epsilon};
  plain.confidence = options.confidence;
  if (layout.levels != 0) return map_trees(as_decided(model, decision), plain, add_level_tables);
  if (decision == Decision::labels || decision == Decision::votes)
    return map_trees(as_decided(model, decision), plain, add_code_tables);

  Graph graph = packers.of(model).pack(layout);
  graph.approximate = decision == Decision::certainty;
  return graph;
}

/// Moves a bracket to egress from its finals on. No instruction in ingress then links one
/// finalist's classes to another's, so each lot can have a group of containers to itself.
inline void move_finals(Pipeline& pipeline, std::size_t finalists) {
  auto& steps = pipeline.ingress;
  const auto label = std::find_if(steps.begin(), steps.end(), [&](const Step& step) {
    const auto* table = std::get_if<Table>(&step);
    return table != nullptr && table->name == "argmax";
  });
  if (label == steps.end() || pipeline.classes.size() <= finalists) return;
  const auto first = label - static_cast<std::ptrdiff_t>(finalists * (finalists - 1) / 2);
  pipeline.egress.assign(first, steps.end());
  steps.erase(first, steps.end());
}

/// Lowers a mapper's graph. If its label is an argmax, that becomes the layout's bracket. It may
/// move to egress, with any steps for the confidence: egress begins at the first stage again, so a
/// long chain of steps can go on there.
inline Pipeline lower_for_stages(Graph graph, const Layout& layout = {}) {
  auto& steps = graph.ingress;
  const auto decision = std::find_if(steps.begin(), steps.end(), [&](const Operation& step) {
    const auto* argmax = std::get_if<Graph::Argmax>(&step);
    return argmax != nullptr && argmax->target == graph.outputs[0].field;
  });
  if (graph.egress.empty() && decision != steps.end()) {
    auto& argmax = std::get<Graph::Argmax>(*decision);
    argmax.finalists = layout.finalists;
    if (layout.late_decision != 0 && argmax.scores.size() > 1) {
      graph.egress.assign(decision, steps.end());
      steps.erase(decision, steps.end());
    }
  }
  Pipeline pipeline = lower(std::move(graph));
  if (layout.late_finals != 0 && pipeline.egress.empty()) move_finals(pipeline, layout.finalists);
  return pipeline;
}

inline Graph lay_out_one(const Model& model, const Layout& layout, Packers& packers) {
  Watch::poll();
  const FitOptions& options = packers.options();
  const auto match = options.match.value_or(MatchKind::range);
  const planter::EncodeOptions plain{match, planter::Decision::sum, options.epsilon};
  if (is_of_trees(model)) return lay_out_trees(model, layout, packers);
  if (const auto terms = ModelAccess::view(model).terms) {
    return look_up_terms(*terms, {match,
                                  options.epsilon,
                                  std::nullopt,
                                  to_index(layout.slice_bits),
                                  {},
                                  options.confidence});
  }
  if (model.is<BinaryNetwork>()) return map_network(model, plain);
  if (!options.approximate) refuse_approximation();
  return map_quadtree(model, plain);
}

inline Pipeline lay_out(const Model& model, const Profile& profile, const Layout& layout,
                        Packers& packers) {
  Pipeline pipeline = henna::map(model, [&](const Model& one) {
    return lower_for_stages(lay_out_one(one, layout, packers), layout);
  });
  const FeatureRepacker repacker(pipeline, profile, layout.code_bytes, packers.options().match);
  repacker.repack(pipeline.ingress, "");
  repacker.repack(pipeline.egress, "egress_");
  if (saves_tcam(profile)) spell_out_narrow_tables(pipeline);
  return pipeline;
}

inline Pipeline lay_out(const Model& model, const Profile& profile, const Layout& layout,
                        const FitOptions& options) {
  Packers packers(options);
  return lay_out(model, profile, layout, packers);
}

}  // namespace innet::detail
