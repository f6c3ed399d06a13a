#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include <innet/core/intervals.hpp>
#include <innet/engine/detail/plan.hpp>

namespace innet::detail::engine {

/// Lays out decision trees on keys of up to 32 bits, each from its leaves up.
class WalkBuilder {
 public:
  /// A tree whose root has no place among the nodes yet.
  struct Part {
    Node root;
    std::uint32_t depth = 0;
    double leaves = 1;
    double path_steps = 0;  ///< To each of its leaves, added up.
  };

  static Part leaf(std::uint32_t action) { return {{0, action, 0, 0}}; }

  /// Sends the keys `to_left` one way and `to_right` the other. No other key may get here, and
  /// neither set is empty.
  Part split(std::uint32_t feature, const IntervalSet& to_left, const IntervalSet& to_right,
             const Part& left, const Part& right) {
    find_turns(to_left, to_right, turns_);
    return choose(feature, turns_, left, right);
  }

  void add_tree(const Part& tree) {
    const double mean = tree.path_steps / tree.leaves;
    // A few idle steps cost less than a branch that cannot be predicted.
    const auto sure = tree.depth <= mean + 4 ? tree.depth : static_cast<std::uint32_t>(mean);
    walk_.trees.push_back({place(tree.root), sure});
    walk_.steps += std::min<double>(tree.depth, mean + 4);
  }

  Walk take() { return std::move(walk_); }

  /// The keys at which the side changes, as a Run whose value is 1 for the right.
  static void find_turns(const IntervalSet& to_left, const IntervalSet& to_right,
                         std::vector<Run>& turns) {
    turns.clear();
    const Edges& left = to_left.edges();
    const Edges& right = to_right.edges();
    for (std::size_t l = 0, r = 0; l < left.size() || r < right.size();) {
      const bool is_right = l == left.size() || (r < right.size() && right[r] < left[l]);
      const Run turn{is_right ? right[r] : left[l], is_right ? 1U : 0U};
      if (turns.empty() || turns.back().value != turn.value) turns.push_back(turn);
      (is_right ? r : l) += 2;
    }
  }

 private:
  /// One node tells up to three runs apart, which is enough for a threshold and missing values.
  /// A set of categories takes a binary search.
  Part choose(std::uint32_t feature, std::span<const Run> turns, const Part& left,
              const Part& right) {
    constexpr std::uint64_t end = std::uint64_t{1} << 32U;
    if (turns.size() > 3) {
      const auto half = turns.size() / 2;
      const Part below = choose(feature, turns.first(half), left, right);
      const Part above = choose(feature, turns.subspan(half), left, right);
      Part both = test(feature, turns[half].first, end, below, above);
      both.leaves = left.leaves + right.leaves;  // Both halves lead to the same leaves.
      both.path_steps = (below.path_steps + above.path_steps) / 2 + both.leaves;
      return both;
    }
    const auto last = turns.size() == 3 ? turns[2].first : end;
    return turns[1].value == 1 ? test(feature, turns[1].first, last, left, right)
                               : test(feature, turns[1].first, last, right, left);
  }

  Part test(std::uint32_t feature, std::uint64_t first, std::uint64_t end, const Part& outside,
            const Part& inside) {
    const auto next = place(outside.root);
    place(inside.root);
    const double leaves = outside.leaves + inside.leaves;
    return {{feature, to_index(first), to_index(end - first), next},
            std::max(outside.depth, inside.depth) + 1,
            leaves,
            outside.path_steps + inside.path_steps + leaves};
  }

  std::uint32_t place(Node node) {
    const auto at = to_index(walk_.nodes.size());
    if (node.is_leaf()) node.next = at;
    walk_.nodes.push_back(node);
    return at;
  }

  Walk walk_;
  std::vector<Run> turns_;
};

}  // namespace innet::detail::engine
