#pragma once

#include <optional>
#include <vector>

#include <innet/core/intervals.hpp>
#include <innet/core/watch.hpp>
#include <innet/models/detail/forest.hpp>

namespace innet::detail {

/// A node of a tree restated over keys, with the branches that no input takes removed.
/// A parent comes before its children, and its left child comes next.
struct KeyNode {
  std::uint32_t parent = 0;
  IntervalSet keys{};  ///< The keys of the parent's feature that can get here.
  std::uint32_t feature = 0;
  std::uint32_t right = 0;
  std::optional<std::uint32_t> leaf{};  ///< In a leaf, the model's node.
};

using KeyTree = std::vector<KeyNode>;

/// For each feature, a set of keys.
using KeyBox = std::vector<IntervalSet>;

inline KeyBox whole_domain(const Schema& schema) {
  KeyBox box;
  for (const Feature& feature : schema.features) {
    box.emplace_back(0, feature.type.last_key() + 1);
  }
  return box;
}

/// The keys that `split` sends left. Each edge comes from a binary search on the library's own
/// comparison, casts and scaler included, since no formula for it is right at every magnitude.
inline IntervalSet left_keys(const ModelBase& model, const Split& split) {
  const FeatureType& type = model.schema.features[split.feature].type;
  const std::uint64_t all_end = type.last_key() + 1;
  const std::uint64_t numbers = number_keys(type).first;
  const std::uint64_t numbers_end = number_keys(type).end();

  IntervalSet keys;
  if (split.missing_left) keys.append(0, numbers);
  bool left = true;
  auto first = numbers;
  for (const double threshold : split.thresholds) {
    const auto edge = first_key_where(first, numbers_end, [&](std::uint64_t key) {
      return model.input(split.feature, key) > threshold;
    });
    if (left) keys.append(first, edge);
    first = edge;
    left = !left;
  }
  if (left) keys.append(first, numbers_end);
  if (split.missing_left) keys.append(numbers_end, all_end);
  return keys;
}

/// Completes the last node of `out` from the model's node `id`, for the inputs in `box`.
inline void grow_key_tree(const ModelBase& model, const Tree<double>& tree, std::uint32_t id,
                          KeyBox& box, KeyTree& out) {
  const auto self = to_index(out.size() - 1);
  while (!tree.nodes[id].is_leaf()) {
    const Split& split = tree.nodes[id].split;
    IntervalSet& scope = box[split.feature];
    const auto left = scope & left_keys(model, split);
    const auto right = scope - left;
    if (left.empty() || right.empty()) {
      id = left.empty() ? split.right : split.left;
      continue;
    }
    out[self].feature = split.feature;
    out.push_back({self, scope = left});
    grow_key_tree(model, tree, split.left, box, out);
    out[self].right = to_index(out.size());
    out.push_back({self, scope = right});
    grow_key_tree(model, tree, split.right, box, out);
    scope = left | right;
    return;
  }
  out[self].leaf = id;
}

inline std::vector<KeyTree> key_trees(const TreeEnsemble<double>& model) {
  auto box = whole_domain(model.schema);
  std::vector<KeyTree> trees;
  for (const auto& tree : model.trees) {
    Watch::poll();
    KeyTree& own = trees.emplace_back(1);
    own.reserve(tree.nodes.size());
    grow_key_tree(model, tree, 0, box, own);
  }
  return trees;
}

/// Calls `visit(node, values)` for each leaf that some input reaches.
template <class Visit>
void for_each_leaf(const Tree<double>& tree, const KeyTree& keyed, const Visit& visit) {
  for (std::uint32_t node = 0; node < keyed.size(); ++node) {
    if (keyed[node].leaf) visit(node, tree.nodes[*keyed[node].leaf].values);
  }
}

/// A leaf's entry, or its path, has a condition for each feature that is tested on the way to it.
inline void check_conditions(const std::vector<KeyTree>& trees) {
  Tally conditions(limits::conditions);
  std::vector<std::uint32_t> tests(limits::features.most);  // Of each feature, on the path.
  std::vector<std::uint32_t> path;
  std::size_t features = 0;
  for (const KeyTree& tree : trees) {
    const auto climb = [&] {
      if (--tests[tree[path.back()].feature] == 0) --features;
      path.pop_back();
    };
    for (std::uint32_t id = 0; id < tree.size(); ++id) {
      while (id > 0 && path.back() != tree[id].parent) climb();
      if (tree[id].leaf) {
        conditions.add(features);
        continue;
      }
      path.push_back(id);
      if (tests[tree[id].feature]++ == 0) ++features;
    }
    while (!path.empty()) climb();
  }
}

}  // namespace innet::detail
