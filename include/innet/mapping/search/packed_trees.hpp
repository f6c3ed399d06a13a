#pragma once

#include <deque>
#include <map>
#include <utility>
#include <vector>

#include <innet/core/watch.hpp>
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
  std::size_t late_finals = 0;    ///< Whether only those of the finalists do.

  auto operator<=>(const Layout&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// A piece, and the smaller ones that it has been cut into so far.
class Cuts {
 public:
  explicit Cuts(TreePiece piece) : piece_(std::move(piece)) {}

  const TreePiece& whole() const { return piece_; }

  /// The piece whole, or cut until each part's key is narrow enough.
  std::vector<const TreePiece*> within(std::size_t key_bytes) {
    std::vector<const TreePiece*> pieces;
    append(key_bytes, pieces);
    return pieces;
  }

 private:
  void append(std::size_t most, std::vector<const TreePiece*>& pieces) {
    if (!key_bytes_) {
      FeatureCodes codes;
      plan_codes(piece_.tree, piece_.of_node, codes);
      auto& bytes = key_bytes_.emplace();
      for (const auto& [feature, code] : codes) bytes += blocks_for(code.bits().size(), 8);
    }
    const bool is_wide = key_bytes_ > most;
    if (auto parts = is_wide && parts_.empty() ? cut_piece(piece_) : std::nullopt) {
      parts_.emplace_back(std::move(parts->first));
      parts_.emplace_back(std::move(parts->second));
    }
    if (!is_wide || parts_.empty()) return pieces.push_back(&piece_);
    for (Cuts& part : parts_) part.append(most, pieces);
  }

  TreePiece piece_;
  std::optional<std::size_t> key_bytes_;
  std::vector<Cuts> parts_;
};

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
  std::size_t add(Cuts& cuts, std::size_t first_score) {
    const auto pieces = cuts.within(layout_.key_bytes);
    for (const TreePiece* piece : pieces) add_table(*piece, first_score);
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
  void add_table(const TreePiece& piece, std::size_t first_score) {
    Watch::poll();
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
    trees_.push_back(piece.tree);
    results_.push_back(std::move(results));
  }

  Graph& graph_;
  Layout layout_;
  std::vector<KeyTree> trees_;
  std::vector<TreeResults> results_;
  std::vector<std::vector<Operand>> addends_;
};

/// A model's trees with whole numbers in their leaves, to be joined into pieces. They are addends
/// or, in a lone tree that classifies, its answers.
class TreePacker {
 public:
  TreePacker(Forest model, const FitOptions& options)
      : model_(std::move(model)), options_(options), trees_(key_trees(model_)) {
    check_conditions(trees_);
    if (trees_.size() == 1 && model_.rule != TreeRule::values) {
      own_.push_back({trees_[0], leaf_labels(model_, trees_[0], options.confidence)});
      return;
    }
    Graph unused;  // Takes the values of the trees as they are, before they are joined and cut.
    for (TreeResults& results : sums_.emplace(model_, trees_, options.epsilon).add_results(unused))
      own_.push_back({trees_[own_.size()], std::move(results.of_node)});
  }
  TreePacker(const TreePacker&) = delete;
  TreePacker& operator=(const TreePacker&) = delete;

  const Forest& model() const { return model_; }
  const std::vector<KeyTree>& trees() const { return trees_; }

  /// Some trees as one piece.
  struct Joined {
    Cuts cuts;
    std::vector<std::uint32_t> trees;
    std::size_t first_score;
  };

  /// Joins each tree to the last one before it that adds to the same scores, where `most` leaves
  /// allow. Returns the `n`th piece, or null past the last. Each is made when it is first asked
  /// for.
  Joined* joined(std::size_t most, std::size_t n) {
    const auto [place, is_new] = joinings_.try_emplace(most);
    Joining& own = place->second;
    for (std::uint32_t t = 0; is_new && t < own_.size(); ++t)
      own.waiting[scores_of(t)].push_back(t);
    if (is_new && sums_) own.starts = sums_->starts();
    for (; own.pieces.size() <= n && own.next < own_.size(); ++own.next) {
      Watch::poll();
      auto& queue = own.waiting[scores_of(own.next)];
      if (!queue.empty() && queue.front() == own.next)
        own.pieces.push_back(&join_first(queue, most, own.starts));
    }
    return n < own.pieces.size() ? own.pieces[n] : nullptr;
  }

  /// Those that get a table each. Equal pieces of two layouts are the same object.
  std::vector<const TreePiece*> pieces(const Layout& layout) {
    std::vector<const TreePiece*> all;
    for (std::size_t n = 0; Joined* own = joined(layout.joined_leaves, n); ++n) {
      const auto parts = own->cuts.within(layout.key_bytes);
      all.insert(all.end(), parts.begin(), parts.end());
    }
    return all;
  }

  /// Decides by sums, as `map_trees` does and within the same epsilon.
  Graph pack(const Layout& layout) {
    if (!sums_) return pack_lone_tree(layout);
    Graph graph = start_graph(model_);
    auto starts = sums_->starts();
    PieceTables tables(graph, layout, starts.size());
    auto& bundles = graph.outline.bundles;
    while (Joined* own = joined(layout.joined_leaves, bundles.size())) {
      std::fill_n(&starts[own->first_score], own->cuts.whole().of_node.back().size(), 0);
      bundles.push_back({own->trees, tables.add(own->cuts, own->first_score)});
    }
    tables.append_tables();
    std::vector<ValueId> totals(starts.size());
    for (std::size_t k = 0; k < totals.size(); ++k)
      totals[k] = tables.append_sum(concat("sum_", k), k, starts[k]);
    sums_->add_decision(graph, totals);
    if (options_.confidence)
      sums_->add_confidence(graph, totals, options_.match.value_or(MatchKind::range));
    return graph;
  }

 private:
  /// The first score that a tree adds to, and how many.
  using Scores = std::pair<std::uint32_t, std::size_t>;

  struct Joining {
    std::vector<Joined*> pieces;
    std::map<Scores, std::deque<std::uint32_t>> waiting;  ///< The trees that are in no piece yet.
    std::uint32_t next = 0;                               ///< None before this one is waiting.
    std::vector<std::uint64_t> starts;                    ///< Those that are in no piece yet.
  };

  Scores scores_of(std::uint32_t t) const {
    return {model_.trees[t].first_score, own_[t].of_node.back().size()};
  }

  /// Takes as many trees as it can from the front of `queue`.
  Joined& join_first(std::deque<std::uint32_t>& queue, std::size_t most,
                     std::vector<std::uint64_t>& starts) {
    const auto [first, scores] = scores_of(queue.front());
    TreePiece piece = own_[queue.front()];
    std::vector trees{queue.front()};
    for (queue.pop_front(); !queue.empty(); queue.pop_front()) {
      auto sum = join_pieces(piece, own_[queue.front()], domain_, most);
      if (!sum) break;
      piece = *std::move(sum);
      trees.push_back(queue.front());
    }
    const auto first_score = sums_ ? starts.size() - model_.bias.size() + first : 0;
    // A score's start goes into its first table, which saves an addition.
    for (std::size_t i = 0; sums_ && i < scores; ++i) {
      const auto start = std::exchange(starts[first_score + i], 0);
      for (auto& values : piece.of_node) {
        if (!values.empty()) values[i] += start;
      }
    }
    return made_.try_emplace(trees, Joined{Cuts(std::move(piece)), trees, first_score})
        .first->second;
  }

  Graph pack_lone_tree(const Layout& layout) {
    Graph graph = start_graph(model_);
    PieceTables tables(graph, layout, options_.confidence ? 2 : 1);
    tables.add(joined(0, 0)->cuts, 0);
    tables.append_tables();
    const auto label = tables.append_sum("label", 0, 0);
    // It holds every class, even if no leaf has the last ones.
    auto& width = graph.values[label].width;
    width = std::max(width, width_for(model_.classes.size() - 1));
    graph.outputs.push_back({label});
    if (options_.confidence) graph.outputs.push_back({tables.append_percent(1)});
    return graph;
  }

  Forest model_;
  const FitOptions& options_;
  std::vector<KeyTree> trees_;
  KeyBox domain_ = whole_domain(model_.schema);
  std::optional<FixedSums> sums_;                      ///< It refers to the members above.
  std::vector<TreePiece> own_;                         ///< One for each tree.
  std::map<std::vector<std::uint32_t>, Joined> made_;  ///< By their trees.
  std::map<std::size_t, Joining> joinings_;            ///< By the most leaves.
};

/// A TreePacker for each model of a search, which all its layouts share.
class Packers {
 public:
  explicit Packers(const FitOptions& options) : options_(options) {}

  const FitOptions& options() const { return options_; }

  /// `model` is of trees, and outlives this.
  TreePacker& of(const Model& model) {
    if (const auto known = packers_.find(&model); known != packers_.end()) return known->second;
    const auto decision = options_.decision.value_or(planter::Decision::sum);
    return packers_.try_emplace(&model, as_decided(model, decision), options_).first->second;
  }

 private:
  const FitOptions& options_;
  std::map<const Model*, TreePacker> packers_;
};

}  // namespace innet::detail
