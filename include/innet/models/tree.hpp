#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include <innet/core/error.hpp>
#include <innet/core/limits.hpp>

namespace innet {

/// A test on one feature, in the one form that every library's splits take.
///
/// Values up to and including the first threshold go left, and each threshold changes the side.
/// An ordinary split has one threshold. A set of categories has two for each member.
struct Split {
  std::uint32_t feature = 0;
  std::vector<double> thresholds{};
  bool missing_left = false;
  std::uint32_t left = 0;
  std::uint32_t right = 0;

  bool goes_left(double x) const {
    if (std::isnan(x)) return missing_left;
    const auto passed = std::lower_bound(thresholds.begin(), thresholds.end(), x);
    return (passed - thresholds.begin()) % 2 == 0;
  }

  /// Makes the values from `first` to `last` change sides.
  void toggle(double first, double last) {
    for (const double edge : {just_below(first), last}) {
      thresholds.insert(std::upper_bound(thresholds.begin(), thresholds.end(), edge), edge);
    }
  }

  /// Exchanges the children. Missing values still reach the same child.
  void swap_sides() {
    std::swap(left, right);
    missing_left = !missing_left;
  }

  static double just_below(double x) {
    return std::nextafter(x, -std::numeric_limits<double>::infinity());
  }
};

template <std::floating_point Scalar>
struct TreeNode {
  Split split{};
  std::vector<Scalar> values{};  ///< What a leaf adds to the scores. Empty in other nodes.

  bool is_leaf() const { return !values.empty(); }
};

/// The root is node 0. Nodes that it does not lead to are ignored: XGBoost keeps pruned ones.
template <std::floating_point Scalar>
struct Tree {
  std::vector<TreeNode<Scalar>> nodes;
  std::uint32_t first_score = 0;  ///< The score that a leaf's first value adds to.

  /// Where `inputs` end, which have been through their input steps.
  std::uint32_t leaf_id(std::span<const double> inputs) const {
    std::uint32_t id = 0;
    while (!nodes[id].is_leaf()) {
      const Split& split = nodes[id].split;
      id = split.goes_left(inputs[split.feature]) ? split.left : split.right;
    }
    return id;
  }

  const TreeNode<Scalar>& leaf(std::span<const double> inputs) const {
    return nodes[leaf_id(inputs)];
  }
};

namespace detail {

inline void validate(const Split& split, std::size_t node, std::size_t features) {
  const auto& thresholds = split.thresholds;
  if (split.feature >= features) {
    fail("node ", node, " tests feature ", split.feature, ", but there are only ", features);
  }
  if (std::any_of(thresholds.begin(), thresholds.end(), [](double x) { return std::isnan(x); })) {
    fail("node ", node, " has a threshold that is not a number");
  }
  if (!std::is_sorted(thresholds.begin(), thresholds.end())) {
    fail("node ", node, " has thresholds out of order");
  }
}

/// Checks that `tree` is a tree within the limits, and empties the nodes that nothing leads to.
template <class Scalar>
void validate_and_prune(Tree<Scalar>& tree, std::size_t features, std::size_t scores) {
  auto& nodes = tree.nodes;
  if (nodes.empty()) fail("it has no nodes");
  limits::tree_nodes.check(nodes.size());

  std::vector<bool> reached(nodes.size());
  std::vector<std::pair<std::uint32_t, std::size_t>> pending{{0, 0}};
  std::size_t width = 0;
  while (!pending.empty()) {
    const auto [id, depth] = pending.back();
    pending.pop_back();
    limits::depth.check(depth);
    if (id >= nodes.size()) fail("it refers to node ", id, ", but has only ", nodes.size());
    if (reached[id]) fail("node ", id, " is reached twice: there is a cycle or a shared child");
    reached[id] = true;

    const auto& [split, values] = nodes[id];
    if (values.empty()) {
      validate(split, id, features);
      for (const auto child : {split.right, split.left}) pending.push_back({child, depth + 1});
      continue;
    }
    if (width == 0) width = values.size();
    if (values.size() != width || tree.first_score + width > scores) {
      fail("the values of leaf ", id, " do not match the model's ", scores, " scores");
    }
    for (const double value : values) {
      if (!(std::abs(value) < 1e100)) fail("leaf ", id, " has the value ", value);
    }
  }
  for (std::size_t id = 0; id < nodes.size(); ++id) {
    if (!reached[id]) nodes[id] = {};
  }
}

}  // namespace detail
}  // namespace innet
