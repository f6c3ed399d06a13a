#pragma once

#include <vector>

#include <innet/mapping/common/planter_options.hpp>
#include <innet/mapping/sums/fixed_sums.hpp>
#include <innet/mapping/trees/feature_tables.hpp>
#include <innet/mapping/trees/label_table.hpp>
#include <innet/mapping/trees/limits.hpp>
#include <innet/mapping/trees/votes.hpp>

namespace innet::detail {

/// A lone tree needs no decision: its table writes the label.
template <class Scalar>
TreeResults add_label_results(Pipeline& pipeline, const TreeEnsemble<Scalar>& model,
                              const KeyTree& tree) {
  const auto label = add_field(pipeline, "label", width_for(model.classes.size() - 1));
  pipeline.outputs.push_back({label});
  TreeResults results{{label}, std::vector<std::vector<std::uint64_t>>(tree.size())};
  for_each_leaf(model.trees[0], tree, [&](std::uint32_t node, const auto& values) {
    auto sums = model.bias;
    model.add_leaf(sums, model.trees[0].first_score, values);
    results.of_node[node] = {model.label(sums)};
  });
  return results;
}

inline void add_code_tables(Pipeline& pipeline, const std::vector<KeyTree>& trees,
                            std::vector<TreeResults> results, MatchKind match) {
  check_conditions(trees);
  std::vector<CodeTable> tables;
  for (std::size_t t = 0; t < trees.size(); ++t) {
    tables.push_back(make_code_table(pipeline, concat("tree_", t), trees[t], results[t]));
    results[t] = {};
  }
  add_tables(pipeline, std::move(tables), match);
}

/// `add_leaf_tables` appends the steps that find each tree's leaf and write its results.
template <class Scalar, class Options, class AddLeafTables>
Pipeline decide_on_leaves(const TreeEnsemble<Scalar>& model, const Options& options,
                          const AddLeafTables& add_leaf_tables) {
  Pipeline pipeline = start_pipeline(model.schema);
  pipeline.classes = model.classes;
  pipeline.link = model.link;
  const auto trees = key_trees(model);
  const auto add_tree_tables = [&](std::vector<TreeResults> results) {
    if (options.max_entries) check_least_entries(results, *options.max_entries);
    add_leaf_tables(pipeline, trees, std::move(results), options.match);
  };

  if (trees.size() == 1 && model.rule != TreeRule::values) {
    add_tree_tables({add_label_results(pipeline, model, trees[0])});
  } else if (options.decision == planter::Decision::sum ||
             options.decision == planter::Decision::certainty) {
    FixedSums sums(model, trees, options.epsilon);
    add_tree_tables(sums.add_results(pipeline));
    sums.add_decision(pipeline);
  } else {
    LabelTable table(model, trees);
    if (table.combinations() > options.max_combinations) {
      fail("the decision table would enumerate up to ", rounded(table.combinations()),
           " combinations, past the limit of ", rounded(options.max_combinations),
           "; decide by sum, or raise the limit");
    }
    add_tree_tables(table.add_results(pipeline));
    table.add_decision(pipeline, options.max_combinations);
  }
  return pipeline;
}

template <class Scalar, class Options, class AddLeafTables>
Pipeline map_trees(const TreeEnsemble<Scalar>& model, const Options& options,
                   const AddLeafTables& add_leaf_tables) {
  const bool plain = options.decision == planter::Decision::votes;
  if (!plain && options.decision != planter::Decision::certainty)
    return decide_on_leaves(model, options, add_leaf_tables);
  Pipeline pipeline = decide_on_leaves(plain ? with_votes(model) : with_certain_votes(model),
                                       options, add_leaf_tables);
  pipeline.approximate = true;
  return pipeline;
}

}  // namespace innet::detail
