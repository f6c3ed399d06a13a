#pragma once

#include <optional>
#include <vector>

#include <innet/mapping/trees/code_table.hpp>

/// Refusals that come before any table is made.
namespace innet::detail {

/// In any mapping, each of a tree's distinct results but one takes an entry.
inline void check_least_entries(const std::vector<TreeResults>& results, std::size_t most) {
  std::size_t least = 0;
  for (const TreeResults& tree : results) {
    Interner<std::vector<std::uint64_t>> distinct;
    for (const auto& values : tree.of_node) {
      if (!values.empty()) distinct.id(values);
    }
    least += std::max<std::size_t>(distinct.size(), 1) - 1;
  }
  if (least <= most) return;
  fail("the tables would take at least ", least, " entries, past the limit of ", most,
       "; try fewer or shallower trees");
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
