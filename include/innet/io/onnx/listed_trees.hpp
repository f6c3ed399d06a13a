#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include <innet/io/onnx/tree_lists.hpp>
#include <innet/models/tree.hpp>

namespace innet::detail::onnx {

/// `values` are what the node compares with. The children are still positions in the lists.
inline Split split_of(const ListedNode& node, std::vector<double> values, const Column& column) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Mode mode = node.mode;
  const bool is_order = mode < Mode::equal;
  // Nothing equals NaN, and it is neither above nor below anything.
  std::erase_if(values, [](double x) { return std::isnan(x); });
  bool left_is_yes = mode == Mode::unequal || (mode <= Mode::below && !values.empty());
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());

  Split split{column.feature};
  for (const double value : values) {
    const bool turns_at_value = !is_order || mode == Mode::below || mode == Mode::at_least;
    const bool turns_after_value = !is_order || !turns_at_value;
    if (turns_at_value && value == -infinity) left_is_yes = !left_is_yes;
    if (turns_at_value && value != -infinity) split.thresholds.push_back(Split::just_below(value));
    if (turns_after_value && value != infinity) split.thresholds.push_back(value);
  }
  split.left = left_is_yes ? node.yes : node.no;
  split.right = left_is_yes ? node.no : node.yes;
  split.missing_left = column.filled
                           ? split.goes_left(column.filled.value())
                           : left_is_yes == (node.missing_is_yes || mode == Mode::unequal);
  return split;
}

/// Makes trees of the lists. A leaf may be reached twice. A split may not, since a small file could
/// then stand for a huge tree.
class ListedTrees {
 public:
  ListedTrees(const TreeLists& lists, const Columns& columns, std::size_t scores)
      : lists_(lists), columns_(columns), reached_(lists.nodes.size()), always_scored_(scores) {}

  Tree<double> build(std::uint32_t root) {
    Tree<double> tree;
    std::vector<std::uint32_t> listed{root};  // For each of the tree's nodes.
    for (std::size_t id = 0; id < listed.size(); ++id) {
      nodes_.add(1);
      limits::tree_nodes.check(listed.size());
      auto& split = tree.nodes.emplace_back().split;
      if (is_leaf(listed[id])) continue;
      split = read_split(listed[id]);
      for (auto* child : {&split.left, &split.right}) {
        listed.push_back(*child);
        *child = to_index(listed.size() - 1);
      }
    }
    fill_leaves(tree, listed);
    return tree;
  }

  /// For each score, whether one of the trees so far has a weight for it in all its leaves.
  const std::vector<bool>& always_scored() const { return always_scored_; }

 private:
  bool is_leaf(std::uint32_t at) const { return lists_.nodes[at].mode == Mode::leaf; }

  const ListedNode& reach(std::uint32_t at) {
    if (reached_[at]) fail("a split is reached twice: there is a cycle or a shared child");
    reached_[at] = true;
    return lists_.nodes[at];
  }

  /// Before opset 5, a set of categories is a chain of tests for equality that share one child.
  Split read_split(std::uint32_t at) {
    ListedNode node = reach(at);
    std::vector<double> values(node.values.begin(), node.values.end());
    const auto continues = [&](const ListedNode& next) {
      return next.mode == Mode::equal && next.column == node.column && next.yes == node.yes;
    };
    while (node.mode == Mode::equal && continues(lists_.nodes[node.no])) {
      const ListedNode& next = reach(node.no);
      values.push_back(next.values[0]);
      node.missing_is_yes = node.missing_is_yes || next.missing_is_yes;
      node.no = next.no;
    }
    if (node.mode >= Mode::equal) categories_.add(values.size());
    return split_of(node, std::move(values), columns_.all[node.column]);
  }

  /// Each leaf gets a value for every score from the tree's first to its last.
  void fill_leaves(Tree<double>& tree, const std::vector<std::uint32_t>& listed) {
    std::size_t leaves = 0;
    std::uint32_t first = std::numeric_limits<std::uint32_t>::max();
    std::uint32_t last = 0;
    for (const auto at : listed) {
      if (!is_leaf(at)) continue;
      ++leaves;
      if (const auto weights = lists_.weights_of(at); !weights.empty()) {
        first = std::min(first, weights.front().score);
        last = std::max(last, weights.back().score);
      }
    }
    tree.first_score = first = std::min(first, last);
    std::vector<std::size_t> counts(last + 1 - first);
    leaf_values_.add(leaves * counts.size());
    for (std::size_t id = 0; id < listed.size(); ++id) {
      if (!is_leaf(listed[id])) continue;
      auto& values = tree.nodes[id].values;
      values.resize(counts.size());
      for (const auto& weight : lists_.weights_of(listed[id])) {
        values[weight.score - first] = weight.value;
        if (++counts[weight.score - first] == leaves) always_scored_[weight.score] = true;
      }
    }
  }

  const TreeLists& lists_;
  const Columns& columns_;
  std::vector<bool> reached_;
  std::vector<bool> always_scored_;
  Tally nodes_{limits::nodes};
  Tally categories_{limits::split_categories};
  Tally leaf_values_{limits::leaf_values};
};

}  // namespace innet::detail::onnx
