#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include <innet/mapping/trees/code_table.hpp>

/// Trees of whole numbers that are to be added can be joined into one, or cut into several, with no
/// change in the sum.
namespace innet::detail {

struct TreePiece {
  KeyTree tree;
  LeafValues of_node;  ///< In each leaf, its addends.

  std::size_t leaves() const { return (tree.size() + 1) / 2; }

  bool is_constant() const {
    return std::all_of(of_node.begin(), of_node.end(), [&](const auto& values) {
      return values.empty() || values == of_node.back();
    });
  }

  /// Makes the last node a leaf.
  void end_with(std::vector<std::uint64_t> values) {
    tree.back().leaf = 0;
    of_node.resize(tree.size());
    of_node.back() = std::move(values);
  }
};

/// Completes the last node of `out` from node `id` of `from`, for the inputs in `box`.
/// `at_leaf(id)` completes it where `from` ends.
template <class AtLeaf>
void graft(const KeyTree& from, std::uint32_t id, KeyBox& box, KeyTree& out,
           const AtLeaf& at_leaf) {
  const auto self = to_index(out.size() - 1);
  while (!from[id].leaf) {
    const KeyNode& node = from[id];
    IntervalSet& scope = box[node.feature];
    // The scope is within the keys that reach the node, which its children divide.
    const bool any_left = scope.intersects(from[id + 1].keys);
    if (!any_left || !scope.intersects(from[node.right].keys)) {
      id = any_left ? id + 1 : node.right;
      continue;
    }
    IntervalSet whole = std::move(scope);
    out[self].feature = node.feature;
    out.push_back({self, scope = whole & from[id + 1].keys});
    graft(from, id + 1, box, out, at_leaf);
    out[self].right = to_index(out.size());
    out.push_back({self, scope = whole & from[node.right].keys});
    graft(from, node.right, box, out, at_leaf);
    scope = std::move(whole);
    return;
  }
  at_leaf(id);
}

/// The sum of two pieces as one, unless it has more than `most` leaves.
inline std::optional<TreePiece> join_pieces(const TreePiece& a, const TreePiece& b,
                                            const KeyBox& domain, std::size_t most) {
  if (std::max(a.leaves(), b.leaves()) > most) return std::nullopt;
  KeyBox box = domain;
  TreePiece sum{KeyTree(1), {}};
  sum.tree.reserve(std::max(a.tree.size(), b.tree.size()) * 3 / 2);
  graft(a.tree, 0, box, sum.tree, [&](std::uint32_t in_a) {
    if (sum.leaves() > most) return;
    graft(b.tree, 0, box, sum.tree, [&](std::uint32_t in_b) {
      auto values = a.of_node[in_a];
      for (std::size_t i = 0; i < values.size(); ++i) values[i] += b.of_node[in_b][i];
      sum.end_with(std::move(values));
    });
  });
  return sum.leaves() > most ? std::nullopt : std::optional(std::move(sum));
}

/// Completes the last node of `out` from node `id`, with a leaf of zeros for what `keeps` refuses.
template <class Keeps>
void copy_piece(const TreePiece& from, std::uint32_t id, const Keeps& keeps, TreePiece& out) {
  const KeyNode& node = from.tree[id];
  if (!keeps(id)) return out.end_with(std::vector<std::uint64_t>(from.of_node.back().size()));
  if (node.leaf) return out.end_with(from.of_node[id]);
  const auto self = to_index(out.tree.size() - 1);
  out.tree[self].feature = node.feature;
  for (const auto child : {id + 1, node.right}) {
    out.tree[self].right = to_index(out.tree.size());
    out.tree.push_back({self, from.tree[child].keys});
    copy_piece(from, child, keeps, out);
  }
}

/// A subtree of about half the nodes, and the rest. Nothing if either would be little smaller.
inline std::optional<std::pair<TreePiece, TreePiece>> cut_piece(const TreePiece& piece) {
  const KeyTree& tree = piece.tree;
  std::vector<std::size_t> sizes(tree.size(), 1);
  for (auto i = tree.size(); i-- > 1;) sizes[tree[i].parent] += sizes[i];
  const auto larger = [&](std::size_t size) { return std::max(size, tree.size() - size); };
  const auto cut = static_cast<std::size_t>(
      std::min_element(sizes.begin(), sizes.end(),
                       [&](auto a, auto b) { return larger(a) < larger(b); }) -
      sizes.begin());

  std::pair parts{TreePiece{KeyTree(1), {}}, TreePiece{KeyTree(1), {}}};
  const auto meets_cut = [&](std::size_t id) {
    return id < cut + sizes[cut] && cut < id + sizes[id];
  };
  copy_piece(piece, 0, meets_cut, parts.first);
  copy_piece(
      piece, 0, [&](std::size_t id) { return id != cut; }, parts.second);
  if (10 * std::max(parts.first.tree.size(), parts.second.tree.size()) > 9 * tree.size())
    return std::nullopt;
  return parts;
}

}  // namespace innet::detail
