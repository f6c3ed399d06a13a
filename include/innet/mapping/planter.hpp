#pragma once

#include <optional>

#include <innet/mapping/detail/feature_tables.hpp>
#include <innet/mapping/detail/fixed_sums.hpp>
#include <innet/mapping/detail/label_table.hpp>
#include <innet/models/model.hpp>

/// The mappings of Planter ("Automating In-Network Machine Learning").
namespace innet::planter {

/// How the trees' results become the answer.
enum class Decision {
  sum,     ///< Fixed-point sums and an argmax. Right within epsilon, and linear in the trees.
  labels,  ///< One table from every tree's leaf to the label. Exact, but it can be huge.
  votes,   ///< One table from every tree's vote to the majority. It changes some answers.
};

struct EncodeOptions {
  MatchKind match = MatchKind::range;  ///< Of the feature tables: range or ternary.
  Decision decision = Decision::sum;
  std::optional<double> epsilon{};  ///< For sums: the error allowed in scores.
  double max_combinations = 1e6;    ///< For labels and votes: more are refused.
};

}  // namespace innet::planter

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

template <class Scalar>
Pipeline encode_trees(const TreeEnsemble<Scalar>& model, const planter::EncodeOptions& options) {
  Pipeline pipeline = start_pipeline(model.schema);
  pipeline.classes = model.classes;
  pipeline.link = model.link;
  const auto trees = key_trees(model);
  const auto add_tree_tables = [&](std::vector<TreeResults> results) {
    std::vector<CodeTable> tables;
    for (std::size_t t = 0; t < trees.size(); ++t) {
      tables.push_back(make_code_table(pipeline, concat("tree_", t), trees[t], results[t]));
      results[t] = {};
    }
    add_tables(pipeline, std::move(tables), options.match);
  };

  if (trees.size() == 1 && model.rule != Rule::values) {
    add_tree_tables({add_label_results(pipeline, model, trees[0])});
  } else if (options.decision == planter::Decision::sum) {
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

}  // namespace innet::detail

namespace innet::planter {

/// The encode-based mapping: a table for each feature gives every tree a code, a table for each
/// tree turns its codes into its leaf, and the decision combines the leaves.
/// Throws Error if the options do not suit the model, or if the tables would pass a limit.
inline Pipeline encode_based(const Model& model, const EncodeOptions& options = {}) {
  if (options.match != MatchKind::range && options.match != MatchKind::ternary) {
    detail::fail("feature tables match by range or ternary");
  }
  if (options.epsilon && !(*options.epsilon >= 0)) detail::fail("epsilon must be 0 or more");
  return detail::ModelAccess::visit(model, [&]<class Form>(const Form& form) -> Pipeline {
    if constexpr (detail::TreeForm<Form>) {
      return options.decision == Decision::votes
                 ? detail::encode_trees(detail::with_votes(form), options)
                 : detail::encode_trees(form, options);
    } else {
      detail::fail("the encode-based mapping cannot take ", Form::name);
    }
  });
}

}  // namespace innet::planter
