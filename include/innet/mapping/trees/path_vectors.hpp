#pragma once

#include <map>
#include <string>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/mapping/trees/feature_tables.hpp>

namespace innet::detail {

/// One conjunction of a tree's disjunctive normal form: the keys that each feature on the way to
/// `leaf` must have.
inline std::map<std::uint32_t, const IntervalSet*> path_to(const KeyTree& tree,
                                                           std::uint32_t leaf) {
  std::map<std::uint32_t, const IntervalSet*> path;
  // A node's keys lie within those of any above it, so the deepest says all.
  for (auto node = leaf; node != 0; node = tree[node].parent) {
    path.emplace(tree[tree[node].parent].feature, &tree[node].keys);
  }
  return path;
}

/// Adds a vector for each feature that can rule out one of up to 64 `leaves`, with a bit for each
/// leaf, and returns the vectors.
inline std::vector<ValueId> add_path_word(Graph& graph, const std::string& name,
                                          const KeyTree& tree,
                                          const std::vector<std::uint32_t>& leaves,
                                          std::vector<CodeField>& codes) {
  const auto width = to_index(leaves.size());
  std::map<std::uint32_t, std::vector<IntervalSet>> by_feature;
  for (std::size_t bit = 0; bit < width; ++bit) {
    for (const auto& [feature, keys] : path_to(tree, leaves[bit])) {
      const IntervalSet any(0, keys_end(graph.values[feature].width));
      by_feature.try_emplace(feature, width, any).first->second[bit] = *keys;
    }
  }

  std::vector<ValueId> vectors;
  for (auto& [feature, bits] : by_feature) {
    vectors.push_back(graph.add_value(concat(name, "_f", feature), width));
    codes.push_back({vectors.back(), feature, std::move(bits)});
  }
  return vectors;
}

/// A tree as a table from the position of its leaf, with the path vectors that feature tables must
/// fill. Appends to `searches` the operation that finds the position from the vectors.
inline CodeTable make_path_table(Graph& graph, const std::string& name, const KeyTree& tree,
                                 const TreeResults& results, std::vector<Operation>& searches) {
  CodeTable out{{name, {}, results.fields}, {}};
  if (tree.size() == 1) {
    out.table.actions = results.of_node;
    return out;
  }

  const auto leaves = (tree.size() + 1) / 2;
  const auto width = width_for(leaves - 1);
  const auto leaf = graph.add_value(concat(name, "_path"), width);
  out.table.keys = {{leaf, MatchKind::exact}};
  Interner<std::vector<std::uint64_t>> actions;
  std::vector<std::vector<std::uint32_t>> words(round_up(leaves, 64) / 64);
  for (std::uint32_t node = 0; node < tree.size(); ++node) {
    if (!tree[node].leaf) continue;
    const auto position = out.table.entries.size();
    words[position / 64].push_back(node);
    out.table.entries.push_back(
        {{{0, low_bits(width), position, position}}, actions.id(results.of_node[node])});
  }
  out.table.actions = actions.take();

  Graph::Survivor search{leaf, std::vector<std::vector<ValueId>>(words.size()), name};
  for (auto w = words.size(); w-- > 0;) {
    search.words[w] = add_path_word(graph, concat(name, "_paths_", w), tree, words[w], out.codes);
  }
  searches.emplace_back(std::move(search));
  return out;
}

inline void add_path_tables(Graph& graph, const std::vector<KeyTree>& trees,
                            std::vector<TreeResults> results, MatchKind match) {
  check_conditions(trees);
  std::vector<CodeTable> tables;
  std::vector<Operation> searches;
  for (std::size_t t = 0; t < trees.size(); ++t) {
    Watch::poll();
    tables.push_back(make_path_table(graph, concat("tree_", t), trees[t], results[t], searches));
    results[t] = {};
  }
  add_tables(graph, std::move(tables), match);
  const auto first_tree = graph.ingress.end() - static_cast<std::ptrdiff_t>(trees.size());
  graph.ingress.insert(first_tree, searches.begin(), searches.end());
}

}  // namespace innet::detail
