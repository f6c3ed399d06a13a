#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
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
  // Bottom up: the values that cost a subtree the least when it inherits them.
  std::vector<std::vector<std::uint32_t>> best(nodes.size());
  for (auto i = nodes.size(); i-- > 0;) {
    if (nodes[i].value) best[i] = {*nodes[i].value};
    keep_most_frequent(best[i]);
    auto& bag = best[nodes[i].parent];
    if (i > 0) bag.insert(bag.end(), best[i].begin(), best[i].end());
  }

  // Top down: mark a node only if what it inherits is not among those.
  std::vector<std::optional<std::uint32_t>> marks(nodes.size());
  std::vector<std::uint32_t> in_force(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const auto inherited = in_force[nodes[i].parent];
    if (i == 0 || !std::binary_search(best[i].begin(), best[i].end(), inherited)) {
      marks[i] = best[i].front();
    }
    in_force[i] = marks[i].value_or(inherited);
  }
  return marks;
}

}  // namespace innet::detail
