#pragma once

#include <algorithm>

#include <innet/mapping/trees/encode.hpp>
#include <innet/pipeline/nested_ifs.hpp>

namespace innet {
namespace detail {

/// The simplest set of keys below `end` that holds `left` and none of `right`.
/// It leaves out the comparisons that the enclosing `if`s have made.
inline IntervalSet separator(const IntervalSet& left, const IntervalSet& right, std::uint64_t end) {
  const auto first_after = [&](const IntervalSet& keys, std::uint64_t key) {
    const auto* next = std::upper_bound(keys.edges().begin(), keys.edges().end(), key);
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

inline IfNode branch_at(const Schema& schema, const KeyTree& tree, const LeafValues& labels,
                        std::uint32_t id) {
  const KeyNode& node = tree[id];
  if (node.leaf) return {to_index(labels[id][0])};
  const auto end = schema.features[node.feature].type.last_key() + 1;
  IfNode branch{0, node.feature, separator(tree[id + 1].keys, tree[node.right].keys, end)};
  for (const auto side : {id + 1, node.right}) {
    branch.sides.push_back(branch_at(schema, tree, labels, side));
  }
  return branch;
}

/// Completes the last node of `tree`, and of `labels`, from `branch`.
inline void restate(const IfNode& branch, const KeyBox& domain, KeyTree& tree, LeafValues& labels) {
  const auto self = to_index(tree.size() - 1);
  labels.push_back({branch.label});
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
  using namespace detail;
  constexpr std::string_view refusal = "nested ifs take a classifier of one tree, not ";
  if (!is_of_trees(model)) fail(refusal, model.kind());
  const Forest form = forest_of(model);
  if (form.classes.empty()) fail(refusal, "a regressor");
  if (form.trees.size() != 1) fail(refusal, form.trees.size(), " trees");
  Pipeline frame = start_pipeline(form.schema);
  frame.classes = form.classes;
  frame.outputs = {{add_field(frame, "label", width_for(form.classes.size() - 1))}};
  const auto tree = std::move(key_trees(form)[0]);
  return {std::move(frame), branch_at(form.schema, tree, leaf_labels(form, tree), 0)};
}

/// Tables that test the same keys for the same labels, so that `verify` can check the `if`s.
inline Pipeline as_tables(const NestedIfs& ifs) {
  Graph graph(ifs.frame.schema);
  graph.classes = ifs.frame.classes;
  const auto& [name, width] = ifs.frame.fields[ifs.frame.outputs[0].field];
  graph.outputs = {{graph.add_value(name, width)}};
  detail::KeyTree tree(1);
  detail::TreeResults labels{{graph.outputs[0].field}, {}};
  detail::restate(ifs.root, detail::whole_domain(graph.schema), tree, labels.of_node);
  detail::add_code_tables(graph, {tree}, {labels}, MatchKind::range);
  return lower(std::move(graph));
}

}  // namespace innet
