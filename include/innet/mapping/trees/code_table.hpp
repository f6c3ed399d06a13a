#pragma once

#include <map>
#include <vector>

#include <innet/core/covers.hpp>
#include <innet/core/interner.hpp>
#include <innet/core/watch.hpp>
#include <innet/mapping/trees/key_tree.hpp>
#include <innet/pipeline/graph/operations.hpp>

namespace innet::detail {

/// For each node of a KeyTree: if it is a leaf, what the tree's table writes there.
using LeafValues = std::vector<std::vector<std::uint64_t>>;

/// What a tree's table is to write, and where.
struct TreeResults {
  std::vector<ValueId> fields;
  LeafValues of_node;
};

/// A field that a feature table must fill, and for each of its bits the keys that set it.
struct CodeField {
  ValueId field;
  std::uint32_t feature;
  std::vector<IntervalSet> bits;
};

/// The bits that tell one tree which way a feature goes at each of its splits.
///
/// A split's bit means something only for keys that can reach the split. So splits share a bit
/// wherever they do not contradict each other, and a code is far narrower than one bit a split.
class FeatureCode {
 public:
  struct Place {
    std::uint32_t bit;
    bool set_for_left;
  };

  Place add_split(const IntervalSet& left, const IntervalSet& right) {
    for (std::uint32_t bit = 0;; ++bit) {
      if (bit == ones_.size()) {
        ones_.emplace_back();
        zeros_.emplace_back();
      }
      if (claim(bit, right, left)) return {bit, false};
      if (claim(bit, left, right)) return {bit, true};
    }
  }

  const std::vector<IntervalSet>& bits() const { return ones_; }

 private:
  bool claim(std::uint32_t bit, const IntervalSet& ones, const IntervalSet& zeros) {
    if (ones.intersects(zeros_[bit]) || zeros.intersects(ones_[bit])) return false;
    ones_[bit] = ones_[bit] | ones;
    zeros_[bit] = zeros_[bit] | zeros;
    return true;
  }

  std::vector<IntervalSet> ones_;
  std::vector<IntervalSet> zeros_;
};

using FeatureCodes = std::map<std::uint32_t, FeatureCode>;

/// One tree as a ternary table, with the codes that it is keyed on.
struct CodeTable {
  Table table;
  std::vector<CodeField> codes;
};

/// Adds the fields for `codes`, `most` bits at most in each. Returns each feature's first key.
inline std::map<std::uint32_t, std::uint32_t> add_code_keys(Graph& graph, const FeatureCodes& codes,
                                                            CodeTable& out,
                                                            std::uint32_t most = 64) {
  std::map<std::uint32_t, std::uint32_t> first_key;
  for (const auto& [feature, code] : codes) {
    first_key[feature] = to_index(out.codes.size());
    const auto& bits = code.bits();
    for (std::size_t first = 0; first < bits.size(); first += most) {
      const auto width = std::min<std::size_t>(most, bits.size() - first);
      auto name = concat(out.table.name, "_f", feature);
      if (first > 0) name += concat("_", first / most);
      const auto field = graph.add_value(name, to_index(width));
      out.codes.push_back({field, feature, {bits.data() + first, bits.data() + first + width}});
      out.table.keys.push_back({field, MatchKind::ternary});
    }
  }
  return first_key;
}

/// Requires one bit of a key to have `value`.
inline void match_bit(Entry& entry, std::uint32_t key, unsigned bit, bool value) {
  auto& matches = entry.matches;
  auto match = std::find_if(matches.begin(), matches.end(),
                            [&](const Match& other) { return other.key >= key; });
  if (match == matches.end() || match->key != key) match = matches.insert(match, {key, 0, 0, 0});
  match->mask |= std::uint64_t{1} << bit;
  match->high = match->low |= std::uint64_t{value ? 1U : 0U} << bit;
}

/// A tree's entries, before their codes have fields.
struct CodePlan {
  std::vector<std::vector<std::uint64_t>> actions;
  std::vector<std::optional<std::uint32_t>> marks;  ///< The action of each node that has an entry.
  std::vector<FeatureCode::Place> places;           ///< Of each split.
};

/// Finds the nodes that need entries, and adds the splits above them to `codes`.
inline CodePlan plan_codes(const KeyTree& tree, const LeafValues& of_node, FeatureCodes& codes) {
  Interner<std::vector<std::uint64_t>> actions;
  std::vector<OrtcNode> shape;
  for (std::size_t i = 0; i < tree.size(); ++i) {
    shape.push_back({tree[i].parent, {}});
    if (tree[i].leaf) shape.back().value = actions.id(of_node[i]);
  }
  CodePlan plan{actions.take(), ortc(shape), std::vector<FeatureCode::Place>(tree.size())};

  // A split with no entry beneath it changes nothing, and needs no bit.
  std::vector<bool> needed(tree.size());
  for (auto i = tree.size(); i-- > 1;) {
    if (plan.marks[i] || needed[i]) needed[tree[i].parent] = true;
  }
  for (std::size_t i = 0; i < tree.size(); ++i) {
    if (!needed[i]) continue;
    plan.places[i] = codes[tree[i].feature].add_split(tree[i + 1].keys, tree[tree[i].right].keys);
  }
  return plan;
}

/// An entry stands for a whole subtree, and the entries for exceptions to it come first.
/// `first_key` and `most` are those of add_code_keys.
inline void add_entries(Table& table, const KeyTree& tree, CodePlan plan,
                        const std::map<std::uint32_t, std::uint32_t>& first_key,
                        std::uint32_t most = 64) {
  table.actions = std::move(plan.actions);
  table.default_action = *plan.marks[0];
  Entry entry{};  // Reused, so that each copy of it is allocated once and has no spare room.
  for (auto i = tree.size(); i-- > 1;) {
    if (!plan.marks[i]) continue;
    entry.matches.clear();
    entry.action = *plan.marks[i];
    for (auto node = i; node != 0; node = tree[node].parent) {
      const auto split = tree[node].parent;
      const auto [bit, set_for_left] = plan.places[split];
      match_bit(entry, first_key.at(tree[split].feature) + bit / most, bit % most,
                set_for_left == (node != tree[split].right));
    }
    table.entries.push_back(entry);
  }
}

inline CodeTable make_code_table(Graph& graph, std::string name, const KeyTree& tree,
                                 const TreeResults& results) {
  Watch::poll();
  FeatureCodes codes;
  auto plan = plan_codes(tree, results.of_node, codes);
  CodeTable out{{std::move(name), {}, results.fields}, {}};
  const auto first_key = add_code_keys(graph, codes, out);
  add_entries(out.table, tree, std::move(plan), first_key);
  return out;
}

}  // namespace innet::detail
