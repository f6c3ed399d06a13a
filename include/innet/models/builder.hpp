#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include <innet/models/any_model.hpp>

namespace innet {

/// The comparison with a threshold that sends a value to the left child.
enum class LeftIf { at_most, below };

/// Where a split sends a row. The children are nodes of the same tree, added before or after it.
struct Children {
  std::uint32_t left;
  std::uint32_t right;
  bool missing_left = false;
};

/// Builds a TreeEnsemble node by node, in the terms in which a training library gives its trees.
///
/// The nodes of a tree are numbered from 0, which is the root, and may come in any order and with
/// gaps. A mistake throws an Error that names the tree and the node, at the latest from `build`.
template <std::floating_point Scalar>
class TreeBuilder {
 public:
  /// `model` has the schema, the classes, the bias and the rule. Any trees that it has come first.
  explicit TreeBuilder(TreeEnsemble<Scalar> model) : model_(std::move(model)) {}

  /// Later nodes go into a new tree, whose leaves add to the scores from `first_score` on.
  void start_tree(std::uint32_t first_score = 0) {
    finish_tree();
    model_.trees.push_back({{}, first_score});
    is_started_ = true;
  }

  void split(std::uint32_t node, std::uint32_t feature, LeftIf test, double threshold,
             Children children) {
    Split split{feature, {threshold}, children.missing_left, children.left, children.right};
    if (test == LeftIf::below) split.thresholds[0] = Split::just_below(threshold);
    if (test == LeftIf::below && threshold == -HUGE_VAL) {  // Every number goes right.
      split.thresholds.clear();
      split.swap_sides();
    }
    add(node, {std::move(split)});
  }

  /// A value goes left if it equals one of `categories`.
  void category_split(std::uint32_t node, std::uint32_t feature, std::vector<double> categories,
                      Children children) {
    for (const double category : categories) {
      if (!std::isfinite(category)) refuse(node, "has a category that is not finite");
    }
    std::sort(categories.begin(), categories.end());
    categories.erase(std::unique(categories.begin(), categories.end()), categories.end());
    Split split{feature, {}, children.missing_left, children.left, children.right};
    for (const double category : categories) split.toggle(category, category);
    split.swap_sides();
    add(node, {std::move(split)});
  }

  /// All the leaves of a tree have the same number of values.
  void leaf(std::uint32_t node, std::vector<Scalar> values) {
    if (values.empty()) refuse(node, "is a leaf with no values");
    add(node, {{}, std::move(values)});
  }

  /// Checks the model as a loader's is checked. The builder may go on to add more trees.
  Model build() {
    finish_tree();
    return Model(model_);
  }

 private:
  [[noreturn]] void refuse(std::size_t node, std::string_view cause) const {
    if (!is_started_) detail::fail("node ", node, " comes before start_tree");
    detail::fail("tree ", model_.trees.size() - 1, ": node ", node, " ", cause);
  }

  bool has(std::size_t node) const { return node < added_.size() && added_[node]; }

  void add(std::uint32_t id, TreeNode<Scalar> node) {
    if (!is_started_ || has(id)) refuse(id, "is added twice");
    if (id >= detail::limits::tree_nodes.most) refuse(id, "is past the limit of nodes in one tree");
    auto& nodes = model_.trees.back().nodes;
    if (id >= nodes.size()) nodes.resize(id + 1);
    added_.resize(nodes.size());
    nodes[id] = std::move(node);
    added_[id] = true;
  }

  /// Model's own validation cannot tell a node that was never added from a split, and it ignores
  /// nodes that nothing leads to. Here both are mistakes.
  void finish_tree() {
    if (!is_started_) return;
    if (!has(0)) refuse(0, "is the root, and was not added");
    const auto& nodes = model_.trees.back().nodes;
    auto unreached = added_;
    for (std::vector<std::uint32_t> pending{0}; !pending.empty();) {
      const auto id = pending.back();
      pending.pop_back();
      if (!unreached[id]) refuse(id, "is reached twice: there is a cycle or a shared child");
      unreached[id] = false;
      if (nodes[id].is_leaf()) continue;
      for (const auto child : {nodes[id].split.left, nodes[id].split.right}) {
        if (!has(child))
          refuse(id, detail::concat("has the child ", child, ", which was not added"));
        pending.push_back(child);
      }
    }
    for (std::size_t id = 0; id < nodes.size(); ++id) {
      if (unreached[id]) refuse(id, "is not reached from the root");
    }
    added_.clear();
    is_started_ = false;
  }

  TreeEnsemble<Scalar> model_;
  std::vector<bool> added_;  ///< By node, for the tree that is started.
  bool is_started_ = false;
};

}  // namespace innet
