#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include <innet/mapping/detail/decision.hpp>
#include <innet/mapping/detail/feature_tables.hpp>

namespace innet::detail {

/// Restates splits as `value < bound`, and adds the fields that they compare.
///
/// Most compare a feature's key. An f32 has missing values at both ends of its keys, so it is first
/// rotated to bring them together. A set of categories is one bit, from a table on the feature.
class Comparisons {
 public:
  struct Comparison {
    FieldId value;
    std::uint64_t bound;
    bool left_is_less;
  };

  explicit Comparisons(Pipeline& pipeline) : pipeline_(pipeline) {}

  Comparison of(std::uint32_t feature, const IntervalSet& left, const IntervalSet& right) {
    const bool is_float = pipeline_.schema.features[feature].type.is_float();
    for (const std::uint32_t turn : {0U, nans, 0U - nans}) {
      if (turn != 0 && !is_float) break;
      const auto [left_first, left_last] = hull(left, turn);
      const auto [right_first, right_last] = hull(right, turn);
      if (left_last < right_first) return {rotated(feature, turn), right_first, true};
      if (right_last < left_first) return {rotated(feature, turn), left_first, false};
    }
    const auto [set, added] = members_.try_emplace({feature, right.edges()});
    if (added) {
      set->second = add_field(pipeline_, concat("f", feature, "_set_", sets_[feature].size()), 1);
      sets_[feature].push_back({set->second, feature, {right}});
    }
    return {set->second, 1, true};
  }

  /// Appends the tables for the sets of categories.
  void add_tables(MatchKind match) {
    for (const auto& [feature, sets] : sets_) {
      std::vector<const CodeField*> codes;
      for (const CodeField& set : sets) codes.push_back(&set);
      pipeline_.ingress.emplace_back(make_feature_table(
          concat("feature_", feature), {feature, match}, pipeline_.fields[feature].width, codes));
    }
  }

 private:
  static constexpr std::uint32_t nans = (1U << 23U) - 1;  ///< At each end.

  /// The least and the greatest of `keys` once `turn` is added to each.
  static std::pair<std::uint32_t, std::uint32_t> hull(const IntervalSet& keys, std::uint32_t turn) {
    std::pair<std::uint32_t, std::uint32_t> ends{~0U, 0};
    const auto& edges = keys.edges();
    for (std::size_t i = 0; i < edges.size(); i += 2) {
      const auto first = to_index(edges[i] + turn);
      const auto last = to_index(edges[i + 1] - 1 + turn);
      if (last < first) return {0, ~0U};
      ends = {std::min(ends.first, first), std::max(ends.second, last)};
    }
    return ends;
  }

  FieldId rotated(std::uint32_t feature, std::uint32_t turn) {
    if (turn == 0) return feature;
    const auto [field, added] = rotations_.try_emplace({feature, turn});
    if (added) {
      const auto name = concat("f", feature, turn == nans ? "_missing_first" : "_missing_last");
      field->second = to_index(add_step(pipeline_, name, 32, Alu::Op::add, Operand::field(feature),
                                        Operand::constant(turn))
                                   .value);
    }
    return field->second;
  }

  Pipeline& pipeline_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, FieldId> rotations_;
  std::map<std::pair<std::uint32_t, std::vector<std::uint64_t>>, FieldId> members_;
  std::map<std::uint32_t, std::vector<CodeField>> sets_;
};

/// One tree as a table for each level, and a last one from the leaf to its results.
///
/// Nodes are numbered level by level, with the child for "less" just after its sibling. A level's
/// table gives the distance to the first child, the value to compare and the bound. A leaf has no
/// entry, and the default leaves it where it is.
class LevelTables {
 public:
  LevelTables(const KeyTree& tree, Comparisons& comparisons) : tree_(tree), nodes_{0} {
    for (std::size_t first = 0; first < nodes_.size();) {
      std::vector<Row> rows;
      for (const auto end = nodes_.size(); first < end; ++first) {
        const auto id = nodes_[first];
        if (tree[id].leaf) continue;
        const auto right = tree[id].right;
        const auto test = comparisons.of(tree[id].feature, tree[id + 1].keys, tree[right].keys);
        rows.push_back({first, nodes_.size() - first, test});
        nodes_.push_back(test.left_is_less ? right : id + 1);
        nodes_.push_back(test.left_is_less ? id + 1 : right);
      }
      if (!rows.empty()) levels_.push_back(std::move(rows));
    }
  }

  void add_steps(Pipeline& pipeline, const std::string& name, const TreeResults& results) const {
    if (levels_.empty()) {
      pipeline.ingress.emplace_back(Table{name, {}, results.fields, {results.of_node[0]}});
      return;
    }
    const auto width = width_for(nodes_.size() - 1);
    const auto node = add_field(pipeline, concat(name, "_node"), width);
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      add_level(pipeline, concat(name, "_level_", level), levels_[level], node);
    }
    StepTable leaves;
    for (std::size_t n = 0; n < nodes_.size(); ++n) {
      if (tree_[nodes_[n]].leaf) leaves.add(n, results.of_node[nodes_[n]]);
    }
    pipeline.ingress.emplace_back(
        leaves.finish(name, {node, MatchKind::exact}, width, results.fields));
  }

 private:
  struct Row {
    std::uint64_t node;
    std::uint64_t distance;
    Comparisons::Comparison test;
  };

  static void add_level(Pipeline& pipeline, const std::string& name, const std::vector<Row>& rows,
                        FieldId node) {
    std::set<FieldId> distinct;
    std::uint64_t furthest = 0;
    std::uint64_t highest = 0;
    for (const Row& row : rows) {
      distinct.insert(row.test.value);
      furthest = std::max(furthest, row.distance);
      highest = std::max(highest, row.test.bound);
    }
    const std::vector values(distinct.begin(), distinct.end());
    const bool root = rows[0].node == 0;  // It needs no key, and its distance is the node itself.
    Table table{name};
    table.outputs = {root ? node : add_field(pipeline, concat(name, "_step"), width_for(furthest)),
                     add_field(pipeline, concat(name, "_bound"), width_for(highest))};
    for (std::size_t v = 1; v < values.size(); ++v) {
      table.outputs.push_back(add_field(pipeline, concat(name, "_takes_", v), 1));
    }
    if (!root) {
      table.keys = {{node, MatchKind::exact}};
      table.actions.emplace_back(table.outputs.size());
    }
    const auto all = low_bits(pipeline.fields[node].width);
    for (const auto& [own, distance, test] : rows) {
      if (!root) table.entries.push_back({{{0, all, own, own}}, to_index(table.actions.size())});
      auto& action = table.actions.emplace_back(std::vector{distance, test.bound});
      for (std::size_t v = 1; v < values.size(); ++v)
        action.push_back(test.value == values[v] ? 1 : 0);
    }
    const auto outputs = table.outputs;
    pipeline.ingress.emplace_back(std::move(table));

    const auto move_on = [&](Operand distance) {
      pipeline.ingress.emplace_back(Alu{Alu::Op::add, node, Operand::field(node), distance});
    };
    if (!root) move_on(Operand::field(outputs[0]));
    const auto value = add_choice(pipeline, name, values, std::span(outputs).subspan(2));
    move_on(add_step(pipeline, concat(name, "_less"), 1, Alu::Op::less, value,
                     Operand::field(outputs[1])));
  }

  /// The first of `values`, or the one whose flag is set.
  static Operand add_choice(Pipeline& pipeline, const std::string& name,
                            const std::vector<FieldId>& values, std::span<const FieldId> flags) {
    auto chosen = Operand::field(values[0]);
    if (flags.empty()) return chosen;
    unsigned width = 1;
    for (const FieldId value : values) width = std::max(width, pipeline.fields[value].width);
    const auto target = add_field(pipeline, concat(name, "_value"), width);
    for (std::size_t v = 1; v < values.size(); ++v) {
      pipeline.ingress.emplace_back(Alu{Alu::Op::select, target, Operand::field(flags[v - 1]),
                                        Operand::field(values[v]), chosen});
      chosen = Operand::field(target);
    }
    return chosen;
  }

  const KeyTree& tree_;
  std::vector<std::uint32_t> nodes_;  ///< By number: the position in the tree.
  std::vector<std::vector<Row>> levels_;
};

inline void add_level_tables(Pipeline& pipeline, const std::vector<KeyTree>& trees,
                             const std::vector<TreeResults>& results, MatchKind match) {
  Comparisons comparisons(pipeline);
  std::vector<LevelTables> tables;
  tables.reserve(trees.size());
  for (const KeyTree& tree : trees) tables.emplace_back(tree, comparisons);
  comparisons.add_tables(match);
  for (std::size_t t = 0; t < trees.size(); ++t) {
    tables[t].add_steps(pipeline, concat("tree_", t), results[t]);
  }
}

}  // namespace innet::detail
