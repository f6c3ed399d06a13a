#pragma once

#include <vector>

#include <innet/mapping/common/planter_options.hpp>
#include <innet/mapping/sums/fixed_sums.hpp>
#include <innet/mapping/trees/feature_tables.hpp>
#include <innet/mapping/trees/label_table.hpp>
#include <innet/mapping/trees/votes.hpp>
#include <innet/pipeline/graph.hpp>

namespace innet::detail {

/// For each leaf of a lone tree, its label and any confidence. Such a tree needs no decision.
inline LeafValues leaf_labels(const Forest& model, const KeyTree& tree, bool confidence = false) {
  LeafValues labels(tree.size());
  for_each_leaf(model.trees[0], tree, [&](std::uint32_t node, const auto& values) {
    labels[node] = model.answer_for(model.with_leaf(model.bias, 0, values), confidence);
  });
  return labels;
}

/// A graph with the model's features, classes and link, and no operations.
inline Graph start_graph(const TreeEnsemble<double>& model) {
  Graph graph(model.schema);
  graph.classes = model.classes;
  graph.link = model.link;
  return graph;
}

/// The model that `decision` maps: the model itself, or its trees' votes.
inline Forest as_decided(const Model& model, planter::Decision decision) {
  if (decision == planter::Decision::votes) return {with_votes(forest_of(model))};
  if (decision == planter::Decision::certainty) return {with_certain_votes(forest_of(model))};
  return forest_of(model);
}

inline void check_confident(planter::Decision decision, bool confidence) {
  if (confidence && decision >= planter::Decision::votes)
    fail("votes give no confidence; decide by sum or by labels");
}

inline void add_code_tables(Graph& graph, const std::vector<KeyTree>& trees,
                            std::vector<TreeResults> results, MatchKind match) {
  check_conditions(trees);
  std::vector<CodeTable> tables;
  for (std::size_t t = 0; t < trees.size(); ++t) {
    tables.push_back(make_code_table(graph, concat("tree_", t), trees[t], results[t]));
    results[t] = {};
  }
  add_tables(graph, std::move(tables), match);
}

/// In any mapping, each of a tree's distinct results but one takes an entry.
inline void check_least_entries(const std::vector<TreeResults>& results, std::size_t most) {
  std::size_t least = 0;
  for (const TreeResults& tree : results) {
    Interner<std::vector<std::uint64_t>> distinct;
    for (const auto& values : tree.of_node) {
      if (!values.empty()) distinct.id(values);
    }
    least += std::max<std::size_t>(distinct.size(), 1) - 1;
  }
  if (least <= most) return;
  fail("the tables would take at least ", least, " entries, past the limit of ", most,
       "; try fewer or shallower trees");
}

/// A way to find each tree's leaf and write its results: add_code_tables, add_level_tables or
/// add_path_tables.
using LeafTables = decltype(add_code_tables);

/// `model` is `as_decided` for the options.
inline Graph map_trees(Forest model, const planter::EncodeOptions& options,
                       const auto& add_leaf_tables) {
  check_confident(options.decision, options.confidence);
  Graph graph = start_graph(model);
  graph.approximate = options.decision >= planter::Decision::votes;
  const auto trees = key_trees(model);
  const auto add_tree_tables = [&](std::vector<TreeResults> results) {
    if (options.max_entries) check_least_entries(results, *options.max_entries);
    // The results hold all that is still needed of the nodes, whose memory can go to the tables.
    for (auto& tree : model.trees) tree = {{}, tree.first_score};
    add_leaf_tables(graph, trees, std::move(results), options.match);
  };

  if (trees.size() == 1 && model.rule != TreeRule::values) {
    add_tree_tables({{add_answer(graph, options.confidence),
                      leaf_labels(model, trees[0], options.confidence)}});
  } else if (options.decision == planter::Decision::sum ||
             options.decision == planter::Decision::certainty) {
    FixedSums sums(model, trees, options.epsilon);
    add_tree_tables(sums.add_results(graph));
    const auto totals = sums.add_sums(graph);
    sums.add_decision(graph, totals);
    if (options.confidence) sums.add_confidence(graph, totals, options.match);
  } else {
    LabelTable table(model, trees);
    if (table.combinations() > options.max_combinations) {
      fail("the decision table would enumerate up to ", rounded(table.combinations()),
           " combinations, past the limit of ", rounded(options.max_combinations),
           "; decide by sum, or raise the limit");
    }
    add_tree_tables(table.add_results(graph));
    table.add_decision(graph, options.max_combinations, options.confidence);
  }
  return graph;
}

}  // namespace innet::detail
