#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include <innet/engine/detail/make_plan.hpp>
#include <innet/mapping/trees/encode.hpp>

/// A forest of deep trees takes seconds and a gigabyte to become tables, in which the engine would
/// only find the trees again. So on the host it goes straight to a walk. The splits' keys, the
/// leaves' fixed-point values and the decision are the mapper's own, and so are the answers.
namespace innet::detail {

inline bool is_deep_forest(const Model& model) {
  const auto is_deep = [](const auto* form) {
    if (form == nullptr || form->trees.size() < 2) return false;
    std::size_t nodes = 0;
    for (const auto& tree : form->trees) nodes += tree.nodes.size();
    return nodes >= std::max<std::size_t>(50'000, 1'000 * form->trees.size());
  };
  const auto& features = model.schema().features;
  const auto is_narrow = [](const Feature& feature) { return feature.type.width() <= 32; };
  return std::all_of(features.begin(), features.end(), is_narrow) &&
         (is_deep(ModelAccess::get<TreeEnsemble<double>>(model)) ||
          is_deep(ModelAccess::get<TreeEnsemble<float>>(model)));
}

/// Adds `tree` to `walk`. Returns its table, which has the leaves' actions and no entries.
inline Table add_walked_tree(engine::WalkBuilder& walk, const KeyTree& tree,
                             const TreeResults& results) {
  Interner<std::vector<std::uint64_t>> actions;
  std::vector<engine::WalkBuilder::Part> parts(tree.size());
  for (auto i = tree.size(); i-- > 0;) {
    const KeyNode& node = tree[i];
    parts[i] = node.leaf ? engine::WalkBuilder::leaf(actions.id(results.of_node[i]))
                         : walk.split(node.feature, tree[i + 1].keys, tree[node.right].keys,
                                      parts[i + 1], parts[node.right]);
  }
  walk.add_tree(parts[0]);
  return {"", {}, results.fields, actions.take()};
}

/// A plan that answers as `planter::encode_based` with this epsilon does. There are at least two
/// trees, and no key has more than 32 bits.
inline engine::Plan plan_forest(const TreeEnsemble<double>& model,
                                std::optional<double> epsilon = {}) {
  Graph graph = start_graph(model);
  auto trees = key_trees(model);
  FixedSums fixed(model, trees, epsilon);
  fixed.add_fields(graph);
  fixed.add_decision(graph, fixed.add_sums(graph));

  engine::WalkBuilder walk;
  std::vector<Table> tables;
  for (std::size_t t = 0; t < trees.size(); ++t) {
    tables.push_back(add_walked_tree(walk, trees[t], fixed.results_of(t)));
    trees[t] = KeyTree();  // Its memory can go to the walk.
  }
  Layers layers;
  for (const Table& table : tables) layers.code_tables.push_back(&table);
  layers.rest = identity_order<std::size_t>(steps_of(graph).size());

  const engine::Sums sums(graph, layers);
  engine::Plan plan = sums.start_plan(flat::default_memory);
  // A walk is no larger than the model, whose limits bound it.
  engine::add_walk(plan, walk.take(), graph.schema, sums, layers.code_tables, SIZE_MAX);
  engine::walk_always(plan);
  engine::add_ends(plan, graph);
  return plan;
}

inline engine::Plan plan_forest(const Model& model) {
  const auto* form = ModelAccess::get<TreeEnsemble<double>>(model);
  return form != nullptr ? plan_forest(*form) : plan_forest(forest_of(model));
}

}  // namespace innet::detail
