#pragma once

#include <algorithm>
#include <vector>

#include <innet/mapping/trees/encode.hpp>
#include <innet/models/model.hpp>
#include <innet/pipeline/nested_ifs.hpp>

namespace innet {
namespace detail {

/// The simplest set of keys below `end` that holds `left` and none of `right`.
/// It leaves out the comparisons that the enclosing `if`s have made.
inline IntervalSet separator(const IntervalSet& left, const IntervalSet& right, std::uint64_t end) {
  const auto first_after = [&](const IntervalSet& keys, std::uint64_t key) {
    const auto next = std::upper_bound(keys.edges().begin(), keys.edges().end(), key);
    return next == keys.edges().end() ? end : *next;
  };
  IntervalSet keys;
  for (std::size_t i = 0; i < left.edges().size(); i += 2) {
    const auto first = left.edges()[i];
    keys = keys |
           IntervalSet(i == 0 && first < right.edges()[0] ? 0 : first, first_after(right, first));
  }
  return keys;
}

inline IfNode branch_at(const Schema& schema, const KeyTree& tree, const TreeResults& labels,
                        std::uint32_t id) {
  const KeyNode& node = tree[id];
  if (node.leaf) return {to_index(labels.of_node[id][0])};
  const auto end = schema.features[node.feature].type.last_key() + 1;
  IfNode branch{0, node.feature, separator(tree[id + 1].keys, tree[node.right].keys, end)};
  for (const auto side : {id + 1, node.right}) {
    branch.sides.push_back(branch_at(schema, tree, labels, side));
  }
  return branch;
}

/// Completes the last node of `tree`, and of `labels`, from `branch`.
inline void restate(const IfNode& branch, const KeyBox& domain, KeyTree& tree,
                    TreeResults& labels) {
  const auto self = to_index(tree.size() - 1);
  labels.of_node.push_back({branch.label});
  if (branch.sides.empty()) {
    tree[self].leaf = self;
    return;
  }
  tree[self].feature = branch.feature;
  tree.push_back({self, branch.keys});
  restate(branch.sides[0], domain, tree, labels);
  tree[self].right = to_index(tree.size());
  tree.push_back({self, domain[branch.feature] - branch.keys});
  restate(branch.sides[1], domain, tree, labels);
}

}  // namespace detail

/// A classifier of one tree with an `if` for each split, which is ML-NIC's P4 baseline.
/// It is exact. Throws Error for any other model.
inline NestedIfs nested_ifs(const Model& model) {
  return detail::ModelAccess::visit(model, [&]<class Form>(const Form& form) -> NestedIfs {
    constexpr std::string_view refusal = "nested ifs take a classifier of one tree, not ";
    if constexpr (detail::TreeForm<Form>) {
      if (form.classes.empty()) detail::fail(refusal, "a regressor");
      if (form.trees.size() != 1) detail::fail(refusal, form.trees.size(), " trees");
      Pipeline frame = detail::start_pipeline(form.schema);
      frame.classes = form.classes;
      const auto tree = std::move(detail::key_trees(form)[0]);
      const auto labels = detail::add_label_results(frame, form, tree);
      return {std::move(frame), detail::branch_at(form.schema, tree, labels, 0)};
    } else {
      detail::fail(refusal, Form::name);
    }
  });
}

/// Tables that test the same keys for the same labels, so that `verify` can check the `if`s.
inline Pipeline as_tables(const NestedIfs& ifs) {
  Pipeline pipeline = ifs.frame;
  detail::KeyTree tree(1);
  detail::TreeResults labels{{pipeline.outputs[0].field}, {}};
  detail::restate(ifs.root, detail::whole_domain(pipeline.schema), tree, labels);
  detail::add_code_tables(pipeline, {tree}, {labels}, MatchKind::range);
  return pipeline;
}

}  // namespace innet
