#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace innet::detail {

/// A node of a tree that is listed parents first, from the root at 0. Only leaves have a value.
struct OrtcNode {
  std::uint32_t parent;
  std::optional<std::uint32_t> value;
};

/// Keeps one of each value that is most frequent in `bag`, in ascending order.
inline void keep_most_frequent(std::vector<std::uint32_t>& bag) {
  std::sort(bag.begin(), bag.end());
  std::size_t kept = 0;
  std::size_t most = 0;
  for (std::size_t first = 0, end = 0; first < bag.size(); first = end) {
    while (end < bag.size() && bag[end] == bag[first]) ++end;
    if (end - first > most) {
      most = end - first;
      kept = 0;
    }
    if (end - first == most) bag[kept++] = bag[first];
  }
  bag.resize(kept);
}

/// Optimal routing table construction (Draves, King, Venkatachary and Zill), for any fan-out.
///
/// Marks the fewest nodes with values such that each leaf's nearest marked ancestor, itself
/// included, has that leaf's value. The root is always marked, and becomes a table's default.
/// The other marks become its entries, from the last node to the first.
inline std::vector<std::optional<std::uint32_t>> ortc(const std::vector<OrtcNode>& nodes) {
  // Lists of children. The root is nobody's child, so 0 ends a list.
  std::vector<std::uint32_t> first_child(nodes.size());
  std::vector<std::uint32_t> next_sibling(nodes.size());
  for (std::uint32_t i = 1; i < nodes.size(); ++i) {
    next_sibling[i] = std::exchange(first_child[nodes[i].parent], i);
  }

  // Bottom up: the values that cost a subtree the least when it inherits them, in one pool.
  std::vector<std::uint32_t> pool;
  std::vector<std::size_t> ends(nodes.size() + 1);
  const auto best = [&](std::size_t i) {
    return std::span(pool.data() + ends[i + 1], ends[i] - ends[i + 1]);
  };
  std::vector<std::uint32_t> bag;
  for (auto i = nodes.size(); i-- > 0;) {
    bag.clear();
    if (nodes[i].value) bag.push_back(*nodes[i].value);
    for (auto child = first_child[i]; child != 0; child = next_sibling[child]) {
      for (const auto value : best(child)) bag.push_back(value);
    }
    keep_most_frequent(bag);
    pool.insert(pool.end(), bag.begin(), bag.end());
    ends[i] = pool.size();
  }

  // Top down: mark a node only if what it inherits is not among those.
  std::vector<std::optional<std::uint32_t>> marks(nodes.size());
  std::vector<std::uint32_t> in_force(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const auto inherited = in_force[nodes[i].parent];
    const auto own = best(i);
    if (i == 0 || !std::binary_search(own.begin(), own.end(), inherited)) marks[i] = own.front();
    in_force[i] = marks[i].value_or(inherited);
  }
  return marks;
}

}  // namespace innet::detail
