#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/mapping/trees/feature_tables.hpp>

namespace innet::detail {

/// Restates splits as `value < bound`, and adds the fields that they compare.
///
/// Most compare a feature's key. Where missing values lie among the keys, these are first rotated
/// to bring them all to one end. A set of categories is one bit, from a table on the feature.
class Comparisons {
 public:
  struct Comparison {
    ValueId value;
    std::uint64_t bound;
    bool left_is_less;
  };

  explicit Comparisons(Graph& graph) : graph_(graph) {}

  Comparison of(std::uint32_t feature, const IntervalSet& left, const IntervalSet& right) {
    const FeatureType& type = graph_.schema.features[feature].type;
    const auto all = low_bits(type.width());
    const KeyRange numbers = number_keys(type);
    const std::array<std::uint64_t, 3> turns{0, all - numbers.last, (0 - numbers.first) & all};
    for (std::size_t way = 0; way < turns.size(); ++way) {
      const auto [left_first, left_last] = hull(left, turns[way], all);
      const auto [right_first, right_last] = hull(right, turns[way], all);
      if (left_last < right_first) return {rotated(feature, way, turns[way]), right_first, true};
      if (right_last < left_first) return {rotated(feature, way, turns[way]), left_first, false};
    }
    return {membership(feature, right), 1, true};
  }

  /// Appends the tables for the sets of categories.
  void add_tables(MatchKind match) {
    for (const auto& [feature, codes] : codes_by_feature({&sets_, 1})) {
      graph_.ingress.emplace_back(make_feature_table(concat("feature_", feature), {feature, match},
                                                     graph_.values[feature].width, codes));
    }
  }

 private:
  /// The least and the greatest of `keys` once `turn` is added to each, wrapping after `all`.
  static KeyRange hull(const IntervalSet& keys, std::uint64_t turn, std::uint64_t all) {
    KeyRange ends{all, 0};
    const auto& edges = keys.edges();
    for (std::size_t i = 0; i < edges.size(); i += 2) {
      const auto first = (edges[i] + turn) & all;
      const auto last = (edges[i + 1] - 1 + turn) & all;
      if (last < first) return {0, all};
      ends = {std::min(ends.first, first), std::max(ends.last, last)};
    }
    return ends;
  }

  /// `way` is 0 for the keys as they are, 1 for missing values first, and 2 for them last.
  ValueId rotated(std::uint32_t feature, std::size_t way, std::uint64_t turn) {
    if (way == 0) return feature;
    auto& fields = way == 1 ? missing_first_ : missing_last_;
    if (!fields.contains(feature)) {
      const auto name = concat("f", feature, way == 1 ? "_missing_first" : "_missing_last");
      fields[feature] = graph_.compute(name, graph_.values[feature].width, Alu::Op::add,
                                       Operand::field(feature), Operand::constant(turn));
    }
    return fields[feature];
  }

  /// The bit that says whether the feature is among `keys`.
  ValueId membership(std::uint32_t feature, const IntervalSet& keys) {
    std::vector identity(keys.edges().begin(), keys.edges().end());
    identity.push_back(feature);
    const auto id = set_ids_.id(identity);
    if (id == sets_.codes.size()) {
      const auto name = concat("f", feature, "_set_", set_counts_[feature]++);
      sets_.codes.push_back({graph_.add_value(name, 1), feature, {keys}});
    }
    return sets_.codes[id].field;
  }

  Graph& graph_;
  std::map<std::uint32_t, ValueId> missing_first_;  ///< These three are by feature.
  std::map<std::uint32_t, ValueId> missing_last_;
  std::map<std::uint32_t, std::uint32_t> set_counts_;
  Interner<std::vector<std::uint64_t>> set_ids_;
  CodeTable sets_;  ///< Only its codes are used.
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

  /// In the tables of all the levels.
  std::size_t action_values() const {
    std::size_t values = 0;
    for (const auto& rows : levels_) values += rows.size() * (compared_in(rows).size() + 1);
    return values;
  }

  void add_steps(Graph& graph, const std::string& name, const TreeResults& results) const {
    if (levels_.empty()) {
      graph.ingress.emplace_back(Table{name, {}, results.fields, {results.of_node[0]}});
      return;
    }
    const auto width = width_for(nodes_.size() - 1);
    auto node = graph.add_value(concat(name, "_node"), width);
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      node = add_level(graph, concat(name, "_level_", level), levels_[level], node);
    }
    StepTable leaves;
    for (std::size_t n = 0; n < nodes_.size(); ++n) {
      if (tree_[nodes_[n]].leaf) leaves.add(n, results.of_node[nodes_[n]]);
    }
    graph.ingress.emplace_back(
        leaves.finish(name, {node, MatchKind::exact}, width, results.fields));
  }

 private:
  struct Row {
    std::uint64_t node;
    std::uint64_t distance;
    Comparisons::Comparison test;
  };

  /// The distinct values that `rows` compare, ascending.
  static std::vector<ValueId> compared_in(const std::vector<Row>& rows) {
    std::vector<ValueId> values;
    values.reserve(rows.size());
    for (const Row& row : rows) values.push_back(row.test.value);
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
    return values;
  }

  /// Returns the node that the level leads to from `node`. The root's table writes `node` itself.
  static ValueId add_level(Graph& graph, const std::string& name, const std::vector<Row>& rows,
                           ValueId node) {
    const auto values = compared_in(rows);
    std::uint64_t furthest = 0;
    std::uint64_t highest = 0;
    for (const Row& row : rows) {
      furthest = std::max(furthest, row.distance);
      highest = std::max(highest, row.test.bound);
    }
    const bool root = rows[0].node == 0;  // It needs no key, and its distance is the node itself.
    Table table{name};
    table.outputs = {root ? node : graph.add_value(concat(name, "_step"), width_for(furthest)),
                     graph.add_value(concat(name, "_bound"), width_for(highest))};
    std::vector<Graph::Guard::Case> others;  // Each value but the first has a bit that chooses it.
    for (std::size_t v = 1; v < values.size(); ++v) {
      table.outputs.push_back(graph.add_value(concat(name, "_takes_", v), 1));
      others.push_back({table.outputs.back(), Operand::field(values[v])});
    }
    if (!root) {
      table.keys = {{node, MatchKind::exact}};
      table.actions.emplace_back(table.outputs.size());
    }
    const auto all = low_bits(graph.values[node].width);
    for (const auto& [own, distance, test] : rows) {
      if (!root) table.entries.push_back({{{0, all, own, own}}, to_index(table.actions.size())});
      auto& action = table.actions.emplace_back(std::vector{distance, test.bound});
      for (std::size_t v = 1; v < values.size(); ++v)
        action.push_back(test.value == values[v] ? 1 : 0);
    }
    const auto outputs = table.outputs;
    graph.ingress.emplace_back(std::move(table));

    const auto move_on = [&](Operand distance) {
      return compute_over(graph, node, Alu::Op::add, Operand::field(node), distance);
    };
    if (!root) node = move_on(Operand::field(outputs[0]));
    auto value = Operand::field(values[0]);
    if (!others.empty()) value = Operand::field(graph.guard(concat(name, "_value"), others, value));
    return move_on(add_step(graph, concat(name, "_less"), 1, Alu::Op::less, value,
                            Operand::field(outputs[1])));
  }

  const KeyTree& tree_;
  std::vector<std::uint32_t> nodes_;  ///< By number: the position in the tree.
  std::vector<std::vector<Row>> levels_;
};

inline void add_level_tables(Graph& graph, const std::vector<KeyTree>& trees,
                             std::vector<TreeResults> results, MatchKind match) {
  Comparisons comparisons(graph);
  std::vector<LevelTables> tables;
  tables.reserve(trees.size());
  std::size_t values = 0;
  for (const KeyTree& tree : trees) {
    Watch::poll();
    limits::action_values.check(values += tables.emplace_back(tree, comparisons).action_values());
  }
  comparisons.add_tables(match);
  for (std::size_t t = 0; t < trees.size(); ++t) {
    tables[t].add_steps(graph, concat("tree_", t), results[t]);
    results[t] = {};
  }
}

}  // namespace innet::detail
