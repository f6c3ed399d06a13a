#pragma once

#include <map>
#include <utility>
#include <vector>

#include <innet/mapping/search/options.hpp>
#include <innet/mapping/search/tree_pieces.hpp>
#include <innet/mapping/trees/encode.hpp>
#include <innet/pipeline/stages/table_cost.hpp>

/// The encode-based mapping, with tables that are sized for a stage and not for a tree.
namespace innet::detail {

/// One way to map a model. Every member is a number, so that the search treats them alike.
struct Layout {
  std::size_t joined_leaves = 0;  ///< Trees are joined into one table up to this many leaves.
  std::size_t key_bytes = 0;      ///< A table with a wider key is cut.
  std::size_t shared_codes = 0;   ///< Whether all tables share one code for each feature.
  std::size_t combinations = 0;   ///< Trees with no more than this decide by a table of labels.
  std::size_t levels = 0;         ///< Whether trees are mapped level by level.
  std::size_t slice_bits = 8;
  std::size_t finalists = 6;
  std::size_t code_bytes = 0;     ///< The most action data in a feature table.
  std::size_t late_decision = 0;  ///< Whether the comparisons move to egress.

  auto operator<=>(const Layout&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// Appends `piece` to `pieces`, whole or cut until each part's key is narrow enough.
inline void cut_to_width(TreePiece piece, std::size_t key_bytes, std::vector<TreePiece>& pieces) {
  FeatureCodes codes;
  plan_codes(piece.tree, piece.of_node, codes);
  std::size_t bytes = 0;
  for (const auto& [feature, code] : codes) bytes += blocks_for(code.bits().size(), 8);
  if (auto parts = bytes > key_bytes ? cut_piece(piece) : std::nullopt) {
    cut_to_width(std::move(parts->first), key_bytes, pieces);
    cut_to_width(std::move(parts->second), key_bytes, pieces);
  } else {
    pieces.push_back(std::move(piece));
  }
}

/// Leaves out the keys that no entry looks at.
inline void drop_unread_keys(Table& table) {
  std::map<std::uint32_t, std::uint32_t> places;
  for (const Entry& entry : table.entries) {
    for (const Match& match : entry.matches) places[match.key];
  }
  std::vector<Key> keys;
  for (auto& [key, place] : places) {
    place = to_index(keys.size());
    keys.push_back(table.keys[key]);
  }
  table.keys = std::move(keys);
  for (Entry& entry : table.entries) {
    for (Match& match : entry.matches) match.key = places[match.key];
  }
}

/// As add_code_tables, with one code for each feature. It is cut into bytes, and each table is
/// keyed on those that it needs.
inline void add_tables_on_shared_codes(Graph& graph, const std::vector<KeyTree>& trees,
                                       const std::vector<TreeResults>& results) {
  FeatureCodes codes;
  std::vector<CodePlan> plans;
  plans.reserve(trees.size());
  for (std::size_t t = 0; t < trees.size(); ++t)
    plans.push_back(plan_codes(trees[t], results[t].of_node, codes));
  CodeTable all{{"code"}, {}};
  const auto first_key = add_code_keys(graph, codes, all, 8);
  std::vector<CodeTable> tables;
  for (std::size_t t = 0; t < trees.size(); ++t) {
    Table table{concat("tree_", t), all.table.keys, results[t].fields};
    add_entries(table, trees[t], std::move(plans[t]), first_key, 8);
    drop_unread_keys(table);
    tables.push_back({std::move(table), std::exchange(all.codes, {})});
  }
  add_tables(graph, std::move(tables), MatchKind::range);
}

/// Gathers the tables of pieces, and for each score what they add to it.
class PieceTables {
 public:
  PieceTables(Graph& graph, const Layout& layout, std::size_t scores)
      : graph_(graph), layout_(layout), addends_(scores) {}

  /// The leaves' values are for the scores from `first_score` on. Returns the tables that it takes.
  std::size_t add(TreePiece whole, std::size_t first_score) {
    std::vector<TreePiece> pieces;
    cut_to_width(std::move(whole), layout_.key_bytes, pieces);
    for (TreePiece& piece : pieces) add_table(std::move(piece), first_score);
    return pieces.size();
  }

  void append_tables() {
    if (layout_.shared_codes != 0) return add_tables_on_shared_codes(graph_, trees_, results_);
    add_code_tables(graph_, trees_, std::move(results_), MatchKind::range);
  }

  ValueId append_sum(const std::string& name, std::size_t score, std::uint64_t start) {
    auto& own = addends_[score];
    if (own.size() == 1 && start == 0) return to_index(own[0].value);
    own.push_back(Operand::constant(start));
    return graph_.sum(name, std::move(own));
  }

  /// The confidence of a lone tree. All but one of its pieces add 0, which their sum's width does
  /// not show.
  ValueId append_percent(std::size_t score) {
    const auto sum = append_sum("confidence_sum", score, 0);
    if (graph_.values[sum].width <= 8) return sum;
    return graph_.compute("confidence", 8, Alu::Op::shift_right, Operand::field(sum));
  }

 private:
  /// An output that is always 0 is left out, unless its table or its score has no other.
  void add_table(TreePiece piece, std::size_t first_score) {
    TreeResults results{{}, LeafValues(piece.tree.size())};
    const auto width = piece.of_node.back().size();
    for (std::size_t i = 0; i < width; ++i) {
      std::uint64_t largest = 0;
      for (const auto& values : piece.of_node) {
        if (!values.empty()) largest = std::max(largest, values[i]);
      }
      auto& addends = addends_[first_score + i];
      if (largest == 0 && !addends.empty() && (i + 1 < width || !results.fields.empty())) continue;
      const auto name = concat("tree_", trees_.size(), "_score_", first_score + i);
      results.fields.push_back(graph_.add_value(name, width_for(largest), largest));
      addends.push_back(Operand::field(results.fields.back()));
      for (std::size_t node = 0; node < piece.tree.size(); ++node) {
        if (piece.tree[node].leaf) results.of_node[node].push_back(piece.of_node[node][i]);
      }
    }
    trees_.push_back(std::move(piece.tree));
    results_.push_back(std::move(results));
  }

  Graph& graph_;
  Layout layout_;
  std::vector<KeyTree> trees_;
  std::vector<TreeResults> results_;
  std::vector<std::vector<Operand>> addends_;
};

/// Joins each tree to the last one before it that adds to the same scores, where `most` leaves
/// allow. Returns the pieces, and notes the trees of each in the graph's outline.
inline std::vector<TreePiece> join_trees(const Forest& model, std::vector<TreePiece> trees,
                                         std::size_t most, Graph& graph) {
  const auto domain = whole_domain(model.schema);
  auto& bundles = graph.outline.bundles;
  std::vector<TreePiece> pieces;
  std::map<std::pair<std::uint32_t, std::size_t>, std::size_t> open;
  for (std::uint32_t t = 0; t < trees.size(); ++t) {
    const std::pair scores(model.trees[t].first_score, trees[t].of_node.back().size());
    const auto last = open.find(scores);
    auto joined = last == open.end() ? std::nullopt
                                     : join_pieces(pieces[last->second], trees[t], domain, most);
    if (joined) {
      pieces[last->second] = *std::move(joined);
      bundles[last->second].trees.push_back(t);
    } else {
      open[scores] = pieces.size();
      pieces.push_back(std::move(trees[t]));
      bundles.push_back({{t}});
    }
  }
  return pieces;
}

/// Decides by sums, as `map_trees` does and within the same epsilon.
inline Graph pack_trees(const Forest& model, const Layout& layout, const FitOptions& options) {
  Graph graph = start_graph(model);
  const auto trees = key_trees(model);
  check_conditions(trees);
  if (trees.size() == 1 && model.rule != TreeRule::values) {
    PieceTables tables(graph, layout, options.confidence ? 2 : 1);
    tables.add({trees[0], leaf_labels(model, trees[0], options.confidence)}, 0);
    tables.append_tables();
    const auto label = tables.append_sum("label", 0, 0);
    // It holds every class, even if no leaf has the last ones.
    auto& width = graph.values[label].width;
    width = std::max(width, width_for(model.classes.size() - 1));
    graph.outputs.push_back({label});
    if (options.confidence) graph.outputs.push_back({tables.append_percent(1)});
    return graph;
  }

  FixedSums sums(model, trees, options.epsilon);
  Graph unused;  // Takes the values of the trees as they are, before they are joined and cut.
  std::vector<TreePiece> pieces;
  for (TreeResults& results : sums.add_results(unused))
    pieces.push_back({trees[pieces.size()], std::move(results.of_node)});
  pieces = join_trees(model, std::move(pieces), layout.joined_leaves, graph);

  // A score's start goes into its first table, which saves an addition.
  auto starts = sums.starts();
  PieceTables tables(graph, layout, starts.size());
  for (std::size_t p = 0; p < pieces.size(); ++p) {
    auto& bundle = graph.outline.bundles[p];
    const auto first = starts.size() - model.bias.size() + model.trees[bundle.trees[0]].first_score;
    for (auto& values : pieces[p].of_node) {
      for (std::size_t i = 0; i < values.size(); ++i) values[i] += starts[first + i];
    }
    std::fill_n(&starts[first], pieces[p].of_node.back().size(), 0);
    bundle.tables = tables.add(std::move(pieces[p]), first);
  }
  tables.append_tables();
  std::vector<ValueId> totals(starts.size());
  for (std::size_t k = 0; k < totals.size(); ++k)
    totals[k] = tables.append_sum(concat("sum_", k), k, starts[k]);
  sums.add_decision(graph, totals);
  if (options.confidence)
    sums.add_confidence(graph, totals, options.match.value_or(MatchKind::range));
  return graph;
}

}  // namespace innet::detail
