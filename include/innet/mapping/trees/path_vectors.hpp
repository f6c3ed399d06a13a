#pragma once

#include <map>
#include <string>
#include <vector>

#include <innet/mapping/trees/feature_tables.hpp>
#include <innet/mapping/trees/limits.hpp>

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

/// Adds a field for each feature that can rule out one of up to 64 `leaves`, with a bit for each
/// leaf. Returns the field that `steps` leave their intersection in.
inline FieldId add_path_word(Pipeline& pipeline, const std::string& name, const KeyTree& tree,
                             const std::vector<std::uint32_t>& leaves,
                             std::vector<CodeField>& codes, std::vector<Step>& steps) {
  const auto width = to_index(leaves.size());
  std::map<std::uint32_t, std::vector<IntervalSet>> by_feature;
  for (std::size_t bit = 0; bit < width; ++bit) {
    for (const auto& [feature, keys] : path_to(tree, leaves[bit])) {
      const IntervalSet any(0, keys_end(pipeline.fields[feature].width));
      by_feature.try_emplace(feature, width, any).first->second[bit] = *keys;
    }
  }

  const auto first = codes.size();
  for (auto& [feature, bits] : by_feature) {
    const auto field = add_field(pipeline, concat(name, "_f", feature), width);
    codes.push_back({field, feature, std::move(bits)});
  }
  auto so_far = codes[first].field;
  const auto all = by_feature.size() > 1 ? add_field(pipeline, name, width) : so_far;
  for (auto i = first + 1; i < codes.size(); ++i, so_far = all) {
    steps.emplace_back(
        Alu{Alu::Op::bit_and, all, Operand::field(so_far), Operand::field(codes[i].field)});
  }
  return all;
}

/// A tree as a table from the position of its leaf, with the path vectors that feature tables must
/// fill. Appends to `steps` what finds the position from the vectors.
inline CodeTable make_path_table(Pipeline& pipeline, const std::string& name, const KeyTree& tree,
                                 const TreeResults& results, std::vector<Step>& steps) {
  CodeTable out{{name, {}, results.fields}, {}};
  if (tree.size() == 1) {
    out.table.actions = results.of_node;
    return out;
  }

  const auto leaves = (tree.size() + 1) / 2;
  const auto width = width_for(leaves - 1);
  const auto leaf = add_field(pipeline, concat(name, "_path"), width);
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

  // From the last word to the first, each takes over if it has a survivor.
  const auto first = words.size() > 1 ? add_field(pipeline, concat(name, "_first"), width) : leaf;
  for (auto w = words.size(); w-- > 0;) {
    const auto word = Operand::field(
        add_path_word(pipeline, concat(name, "_paths_", w), tree, words[w], out.codes, steps));
    const auto target = w + 1 == words.size() ? leaf : first;
    const auto found = Operand::field(target);
    steps.emplace_back(Alu{Alu::Op::first_set, target, word});
    if (w > 0) steps.emplace_back(Alu{Alu::Op::add, target, found, Operand::constant(64 * w)});
    if (target == leaf) continue;
    steps.emplace_back(Alu{Alu::Op::select, leaf, word, found, Operand::field(leaf)});
  }
  return out;
}

inline void add_path_tables(Pipeline& pipeline, const std::vector<KeyTree>& trees,
                            const std::vector<TreeResults>& results, MatchKind match) {
  check_conditions(trees);
  std::vector<CodeTable> tables;
  std::vector<Step> searches;
  for (std::size_t t = 0; t < trees.size(); ++t) {
    tables.push_back(make_path_table(pipeline, concat("tree_", t), trees[t], results[t], searches));
  }
  add_tables(pipeline, std::move(tables), match);
  const auto first_tree = pipeline.ingress.end() - static_cast<std::ptrdiff_t>(trees.size());
  pipeline.ingress.insert(first_tree, searches.begin(), searches.end());
}

}  // namespace innet::detail
