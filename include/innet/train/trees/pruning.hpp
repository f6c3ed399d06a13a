#pragma once

#include <span>
#include <vector>

#include <innet/train/trees/cart.hpp>

namespace innet::detail::training {

/// A tree from CartGrower. Its first splits, a "top", are the tree that fewer leaves would give.
class GrownTree {
 public:
  struct Top {
    Tree<double> tree;                   ///< Its leaves hold the weight of each class.
    std::vector<std::uint32_t> leaf_of;  ///< From each leaf of the whole tree to its leaf here.
  };

  GrownTree(Tree<double> tree, const Dataset& data, std::span<const Sample> samples,
            std::size_t classes)
      : tree_(std::move(tree)),
        parents_(tree_.nodes.size()),
        weights_(tree_.nodes.size(), std::vector<double>(classes)) {
    for (const auto& [row, label, count] : samples) {
      weights_[tree_.leaf_id(data.row(row))][label] += count;
    }
    for (auto id = to_index(parents_.size()); id-- > 0;) {
      if (tree_.nodes[id].is_leaf()) continue;
      for (const auto child : {tree_.nodes[id].split.left, tree_.nodes[id].split.right}) {
        parents_[child] = id;
        for (std::size_t k = 0; k < classes; ++k) weights_[id][k] += weights_[child][k];
      }
    }
  }

  const Tree<double>& whole() const { return tree_; }

  /// Makes the splits again in their order, which is by gain, within the limits. Depth 0 is any.
  Top top(std::size_t max_depth, std::size_t max_leaves) const {
    Top top;
    top.leaf_of.resize(parents_.size());
    auto& nodes = top.tree.nodes;
    nodes.emplace_back().values = weights_[0];
    std::vector<std::size_t> depths(parents_.size());
    std::vector<bool> kept(parents_.size());
    kept[0] = true;
    for (std::size_t left = 1; left < parents_.size(); left += 2) {
      const auto parent = parents_[left];
      const auto own = top.leaf_of[parent];
      const bool splits = kept[parent] && nodes.size() + 1 < 2 * max_leaves &&
                          (max_depth == 0 || depths[parent] < max_depth);
      for (const auto child : {left, left + 1}) {
        kept[child] = splits;
        depths[child] = depths[parent] + 1;
        top.leaf_of[child] = splits ? to_index(nodes.size()) : own;
        if (splits) nodes.emplace_back().values = weights_[child];
      }
      if (!splits) continue;
      nodes[own].values.clear();
      nodes[own].split = tree_.nodes[parent].split;
      nodes[own].split.left = top.leaf_of[left];
      nodes[own].split.right = top.leaf_of[left + 1];
    }
    return top;
  }

 private:
  Tree<double> tree_;
  std::vector<std::uint32_t> parents_;
  std::vector<std::vector<double>> weights_;  ///< For each node and class.
};

/// Turns a leaf's rows into shares. Where `label` is not the largest, it is averaged with those
/// that are larger and put just ahead of them, so the leaf's confidence shows the doubt.
inline void make_likeliest(std::vector<double>& rows, std::uint32_t label) {
  if (first_greatest(rows) != label) {
    std::vector<double*> pooled;
    double sum = 0;
    for (double& own : rows) {
      if (own < rows[label]) continue;
      pooled.push_back(&own);
      sum += own;
    }
    for (double* own : pooled) *own = sum / static_cast<double>(pooled.size());
  }
  rows[label] += rows[label] * 1e-9;  // No rounding in the division may then make a tie.
  normalise(rows);
}

/// Gives each leaf the one class that raises the macro F1 of the tree's own rows the most, until
/// none changes. Classes that look alike then share their leaves, where the largest would take all.
/// The leaves come with each class's rows times its weight.
inline void label_for_f1(Tree<double>& tree, const std::vector<double>& class_weights) {
  struct Leaf {
    std::vector<double>* rows;
    double size;
    std::uint32_t label;
  };
  const auto classes = class_weights.size();
  std::vector<Leaf> leaves;
  std::vector<double> hits(classes);
  std::vector<double> involved(classes, 1e-9);  // F1's denominator: true plus predicted rows.
  const auto count = [&](const Leaf& leaf, double sign) {
    hits[leaf.label] += sign * (*leaf.rows)[leaf.label];
    involved[leaf.label] += sign * leaf.size;
  };
  for (auto& [split, rows] : tree.nodes) {
    if (rows.empty()) continue;
    for (std::size_t k = 0; k < classes; ++k) involved[k] += rows[k] /= class_weights[k];
    leaves.push_back({&rows, std::accumulate(rows.begin(), rows.end(), 0.0), first_greatest(rows)});
    count(leaves.back(), 1);
  }
  constexpr int most_rounds = 10;
  bool changed = true;
  for (int round = 0; changed && round < most_rounds; ++round) {
    changed = false;
    for (Leaf& leaf : leaves) {
      count(leaf, -1);
      const auto gain = [&](std::size_t k) {
        return (hits[k] + (*leaf.rows)[k]) / (involved[k] + leaf.size) - hits[k] / involved[k];
      };
      for (std::uint32_t k = 0; k < classes; ++k) {
        if ((*leaf.rows)[k] == 0 || gain(k) <= gain(leaf.label)) continue;
        leaf.label = k;
        changed = true;
      }
      count(leaf, 1);
    }
  }
  for (const Leaf& leaf : leaves) make_likeliest(*leaf.rows, leaf.label);
}

}  // namespace innet::detail::training
