#pragma once

#include <algorithm>
#include <cmath>
#include <set>
#include <span>
#include <vector>

#include <innet/core/bits.hpp>
#include <innet/io/onnx/node.hpp>

/// ONNX has two ways to list the nodes of trees. This reads both into one.
namespace innet::detail::onnx {

/// As opset 5 numbers them, but for `leaf`.
enum class Mode : std::uint8_t { at_most, below, at_least, above, equal, unequal, member, leaf };

struct Weight {
  std::uint32_t leaf;  ///< Its position among the nodes.
  std::uint32_t score;
  double value;
};

struct ListedNode {
  Mode mode = Mode::leaf;
  bool missing_is_yes = false;
  std::uint32_t column = 0;
  std::uint32_t yes = 0;  ///< The children's positions among the nodes.
  std::uint32_t no = 0;
  std::span<const double> values{};  ///< A threshold, or the members of a set.
};

struct TreeLists {
  std::vector<ListedNode> nodes;
  std::vector<std::uint32_t> roots;
  std::vector<Weight> weights;  ///< In the order of their leaves, and then of their scores.

  std::span<const Weight> weights_of(std::uint32_t leaf) const {
    const auto [first, end] =
        std::equal_range(weights.begin(), weights.end(), Weight{leaf, 0, 0},
                         [](const Weight& a, const Weight& b) { return a.leaf < b.leaf; });
    return {first, end};
  }
};

/// A list of floats, which from opset 3 on may be a tensor of doubles instead.
inline std::span<const double> reals_or_tensor(Node& node, std::string_view name) {
  const auto floats = node.reals(name);
  const auto tensor = node.reals(concat(name, "_as_tensor"));
  if (!floats.empty() && !tensor.empty()) fail("it has both ", name, " and ", name, "_as_tensor");
  return floats.empty() ? tensor : floats;
}

inline std::span<const std::int64_t> wholes_of(Node& node, std::string_view name,
                                               std::size_t count) {
  return sized(name, node.wholes(name), count);
}

/// Sets what both ways list alike, in the nodes that are not leaves.
inline void read_tests(Node& node, std::span<ListedNode> nodes) {
  constexpr std::string_view tracks_name = "nodes_missing_value_tracks_true";
  const auto columns = wholes_of(node, "nodes_featureids", nodes.size());
  const auto tracks = node.wholes(tracks_name);
  if (!tracks.empty()) sized(tracks_name, tracks, nodes.size());
  const auto width = node.columns().all.size();
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].mode == Mode::leaf) continue;
    nodes[i].column = index_in("nodes_featureids", columns[i], width);
    nodes[i].missing_is_yes = !tracks.empty() && index_in(tracks_name, tracks[i], 2) == 1;
  }
}

/// Finds a node by its tree's id and its own.
class NodeIndex {
 public:
  NodeIndex(std::span<const std::int64_t> trees, std::span<const std::int64_t> ids) {
    sorted_.reserve(ids.size());
    for (std::size_t i = 0; i < ids.size(); ++i)
      sorted_.push_back({{trees[i], ids[i]}, to_index(i)});
    std::sort(sorted_.begin(), sorted_.end());
    for (std::size_t i = 1; i < sorted_.size(); ++i) {
      const auto [tree, id] = sorted_[i].first;
      if (sorted_[i - 1].first == sorted_[i].first) fail("tree ", tree, " has node ", id, " twice");
    }
  }

  std::uint32_t at(std::int64_t tree, std::int64_t id) const {
    const auto found = std::lower_bound(sorted_.begin(), sorted_.end(), Entry{{tree, id}, 0});
    if (found == sorted_.end() || found->first != std::pair(tree, id)) {
      fail("tree ", tree, " has no node ", id);
    }
    return found->second;
  }

 private:
  using Entry = std::pair<std::pair<std::int64_t, std::int64_t>, std::uint32_t>;
  std::vector<Entry> sorted_;
};

/// `prefix` is "class_" or "target_".
inline std::vector<Weight> read_weights(Node& node, std::string_view prefix, std::size_t scores,
                                        const NodeIndex& index) {
  const auto values = reals_or_tensor(node, concat(prefix, "weights"));
  const auto trees = wholes_of(node, concat(prefix, "treeids"), values.size());
  const auto leaves = wholes_of(node, concat(prefix, "nodeids"), values.size());
  const auto ids_name = concat(prefix, "ids");
  const auto ids = wholes_of(node, ids_name, values.size());
  std::vector<Weight> weights(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    weights[i] = {index.at(trees[i], leaves[i]), index_in(ids_name, ids[i], scores), values[i]};
  }
  const auto place = [](const Weight& weight) { return std::pair(weight.leaf, weight.score); };
  std::sort(weights.begin(), weights.end(),
            [&](const Weight& a, const Weight& b) { return place(a) < place(b); });
  for (std::size_t i = 1; i < weights.size(); ++i) {
    // ONNX Runtime adds both up if there are several targets, and else takes the first.
    if (place(weights[i - 1]) == place(weights[i])) fail("a leaf has two weights for one score");
  }
  return weights;
}

/// For TreeEnsembleClassifier and TreeEnsembleRegressor, whose nodes have ids. The first node that
/// is listed for a tree is its root.
inline TreeLists read_lists_by_id(Node& node, std::string_view prefix, std::size_t scores) {
  const auto modes = node.texts("nodes_modes");
  const auto count = modes.size();
  limits::nodes.check(count);
  const auto trees = wholes_of(node, "nodes_treeids", count);
  const NodeIndex index(trees, wholes_of(node, "nodes_nodeids", count));
  const auto yes = wholes_of(node, "nodes_truenodeids", count);
  const auto no = wholes_of(node, "nodes_falsenodeids", count);
  const auto values = sized("nodes_values", reals_or_tensor(node, "nodes_values"), count);
  reals_or_tensor(node, "nodes_hitrates");  // A hint for speed.

  TreeLists out{std::vector<ListedNode>(count), {}, read_weights(node, prefix, scores, index)};
  std::set<std::int64_t> begun;
  for (std::size_t i = 0; i < count; ++i) {
    if (i == 0 || trees[i] != trees[i - 1]) {
      if (!begun.insert(trees[i]).second) fail("the nodes of tree ", trees[i], " are not together");
      limits::trees.check(begun.size());
      out.roots.push_back(to_index(i));
    }
    if (modes[i] == "LEAF") continue;
    const auto mode = position_of(
        "the mode", modes[i],
        {"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"});
    out.nodes[i] = {.mode = static_cast<Mode>(mode),
                    .yes = index.at(trees[i], yes[i]),
                    .no = index.at(trees[i], no[i]),
                    .values = values.subspan(i, 1)};
  }
  read_tests(node, out.nodes);
  return out;
}

/// For TreeEnsemble, which lists splits and leaves apart. Here the leaves follow the splits.
inline TreeLists read_lists_by_position(Node& node, std::size_t scores) {
  const auto modes = node.wholes("nodes_modes");
  const auto weights = node.reals("leaf_weights");
  const auto splits = modes.size();
  limits::nodes.check(splits + weights.size());
  const auto values = sized("nodes_splits", node.reals("nodes_splits"), splits);
  node.reals("nodes_hitrates");  // A hint for speed.

  TreeLists out{std::vector<ListedNode>(splits + weights.size()), {}, {}};
  auto members = node.reals("membership_values");  // NaN ends each set.
  for (std::size_t i = 0; i < splits; ++i) {
    auto& own = out.nodes[i];
    own.mode = static_cast<Mode>(index_in("nodes_modes", modes[i], 7));
    own.values = values.subspan(i, 1);
    if (own.mode != Mode::member) continue;
    const auto end =
        std::find_if(members.begin(), members.end(), [](double x) { return std::isnan(x); });
    own.values = {members.begin(), end};
    if (own.values.empty()) fail("membership_values has no members for node ", i);
    members = members.subspan(std::min(own.values.size() + 1, members.size()));
  }
  const auto read_children = [&](std::string_view side, std::uint32_t ListedNode::*child) {
    const auto name = concat("nodes_", side, "nodeids");
    const auto ids = wholes_of(node, name, splits);
    const auto is_leaf = wholes_of(node, concat("nodes_", side, "leafs"), splits);
    for (std::size_t i = 0; i < splits; ++i) {
      out.nodes[i].*child = is_leaf[i] != 0
                                ? to_index(splits + index_in(name, ids[i], weights.size()))
                                : index_in(name, ids[i], splits);
    }
  };
  read_children("true", &ListedNode::yes);
  read_children("false", &ListedNode::no);
  read_tests(node, std::span(out.nodes).first(splits));

  const auto targets = wholes_of(node, "leaf_targetids", weights.size());
  out.weights.resize(weights.size());
  for (std::size_t i = 0; i < weights.size(); ++i) {
    out.weights[i] = {to_index(splits + i), index_in("leaf_targetids", targets[i], scores),
                      weights[i]};
  }
  const auto roots = node.wholes("tree_roots");
  limits::trees.check(roots.size());
  out.roots.resize(roots.size());
  for (std::size_t t = 0; t < roots.size(); ++t)
    out.roots[t] = index_in("tree_roots", roots[t], splits);
  return out;
}

}  // namespace innet::detail::onnx
