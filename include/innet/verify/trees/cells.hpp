#pragma once

#include <bit>
#include <cmath>
#include <vector>

#include <innet/core/interner.hpp>
#include <innet/models/detail/forest.hpp>
#include <innet/pipeline/analysis/layers.hpp>

namespace innet::detail {

/// Keys of one feature that neither the model nor the feature's tables can tell apart.
struct Cell {
  std::uint64_t key;                   ///< One of them.
  std::uint64_t count;                 ///< How many there are.
  double input;                        ///< What the trees see of `key`.
  std::vector<std::uint32_t> actions;  ///< What each of the feature's tables does with them.
};

/// Where `input` falls among ascending thresholds. NaN has a place of its own.
inline std::uint32_t rank_among(const std::vector<double>& thresholds, double input) {
  if (std::isnan(input)) return to_index(thresholds.size() + 1);
  return static_cast<std::uint32_t>(std::lower_bound(thresholds.begin(), thresholds.end(), input) -
                                    thresholds.begin());
}

/// Adds the thresholds of `tree` to those of each feature, which are left unsorted.
template <class ByFeature>
void gather_thresholds(const Tree<double>& tree, ByFeature& thresholds) {
  for (const auto& [split, values] : tree.nodes) {
    if (split.left == split.right) continue;  // A leaf, or a pruned node.
    auto& own = thresholds[split.feature];
    own.insert(own.end(), split.thresholds.begin(), split.thresholds.end());
  }
}

/// Divides the keys in one feature's range into cells.
///
/// It fixes one bit of the key after another until the model and every table treat all remaining
/// keys alike. So it inverts no comparison, and takes any mask, not only a prefix.
class CellFinder {
 public:
  CellFinder(const Forest& model, std::size_t feature, const std::vector<double>& thresholds,
             const std::vector<const Table*>& tables)
      : model_(model), feature_(feature), thresholds_(thresholds), tables_(tables.size()) {
    for (std::uint32_t t = 0; t < tables.size(); ++t) {
      for (const auto& [matches, action] : tables[t]->entries) {
        rules_.push_back({matches.empty() ? Match{} : matches[0], t, action});
      }
      rules_.push_back({{}, t, tables[t]->default_action});
    }
  }

  /// The cells by ascending input, with NaNs last.
  std::vector<Cell> run() {
    divide({0, low_bits(width())}, 0);
    std::stable_sort(cells_.begin(), cells_.end(), [](const Cell& a, const Cell& b) {
      return a.input < b.input || (!std::isnan(a.input) && std::isnan(b.input));
    });
    return std::move(cells_);
  }

 private:
  /// The keys that equal `fixed` outside the bits of `free`.
  struct Cube {
    std::uint64_t fixed;
    std::uint64_t free;
  };

  struct Rule {
    Match match;
    std::uint32_t table;
    std::uint32_t action;
  };

  unsigned width() const { return model_.schema.features[feature_].type.width(); }

  /// Nothing if no key of the cube matches. Otherwise the free bits that the match depends on.
  static std::optional<std::uint64_t> open_bits(const Match& match, Cube cube) {
    const std::uint64_t open = cube.free & match.mask;
    const std::uint64_t least = cube.fixed & match.mask;
    if (match.low == match.high) {
      return (match.low & ~open) == least ? std::optional(open) : std::nullopt;
    }
    if (least > match.high || (least | open) < match.low) return std::nullopt;
    return least >= match.low && (least | open) <= match.high ? 0 : open;
  }

  /// The rules from `first` to the end of the list are those that may still match.
  void divide(Cube cube, std::size_t first) {
    const auto [lowest, highest] = key_range(model_.schema.features[feature_]);
    if ((cube.fixed | cube.free) < lowest || cube.fixed > highest) return;
    const auto end = rules_.size();
    std::uint64_t open = cube.fixed < lowest || (cube.fixed | cube.free) > highest ? cube.free : 0;
    auto settled = tables_;  // The table in which a rule has matched the whole cube.
    for (auto i = first; i < end; ++i) {
      const Rule rule = rules_[i];
      const auto bits = rule.table == settled ? std::nullopt : open_bits(rule.match, cube);
      if (!bits) continue;
      rules_.push_back(rule);
      if (*bits == 0) settled = rule.table;
      if (open == 0) open = *bits;
    }

    // Inputs ascend with keys, and NaNs lie at both ends, where they differ in the top bit.
    const double least = model_.input(feature_, cube.fixed);
    const auto rank = rank_among(thresholds_, least);
    const bool one_rank =
        rank == rank_among(thresholds_, model_.input(feature_, cube.fixed | cube.free));
    if (open == 0 && (!one_rank || (std::isnan(least) && cube.free >> (width() - 1) != 0)))
      open = cube.free;

    if (open != 0) {
      const auto bit = std::bit_floor(open);
      divide({cube.fixed, cube.free ^ bit}, end);
      divide({cube.fixed | bit, cube.free ^ bit}, end);
    } else {
      signature_.assign(1, rank);
      for (auto i = end; i < rules_.size(); ++i) signature_.push_back(rules_[i].action);
      record(cube, least);
    }
    rules_.resize(end);
  }

  void record(Cube cube, double input) {
    if (signature_ != last_signature_) last_cell_ = ids_.id(last_signature_ = signature_);
    if (last_cell_ == cells_.size()) {
      cells_.push_back({cube.fixed, 0, input, {signature_.begin() + 1, signature_.end()}});
    }
    cells_[last_cell_].count += std::uint64_t{1} << std::popcount(cube.free);
  }

  const Forest& model_;
  std::size_t feature_;
  const std::vector<double>& thresholds_;
  std::size_t tables_;
  std::vector<Rule> rules_;
  std::vector<Cell> cells_;
  Interner<std::vector<std::uint64_t>> ids_;
  std::vector<std::uint64_t> signature_;  ///< A cube's rank, and then each table's action.
  std::vector<std::uint64_t> last_signature_;
  std::uint32_t last_cell_ = 0;
};

/// A model and a pipeline over the same features, with each feature's cells.
struct Subject {
  Subject(const Forest& ensemble, const Pipeline& tables, Layers layered)
      : model(ensemble), pipeline(tables), layers(std::move(layered)) {
    std::vector<std::vector<double>> thresholds(model.schema.features.size());
    for (const auto& tree : model.trees) gather_thresholds(tree, thresholds);
    for (std::size_t f = 0; f < thresholds.size(); ++f) {
      std::sort(thresholds[f].begin(), thresholds[f].end());
      cells.push_back(CellFinder(model, f, thresholds[f], layers.feature_tables[f]).run());
      index_cells(f);
    }
  }

  /// The value of a feature table's output for the keys of `cell`.
  std::uint64_t code(const Layers::Source& source, const Cell& cell) const {
    const Table& table = *layers.feature_tables[source.feature][source.table];
    return table.actions[cell.actions[source.table]][source.output];
  }

  const Forest& model;
  const Pipeline& pipeline;
  Layers layers;
  std::vector<std::vector<Cell>> cells;
  /// For each feature, the keys in the cells before each, and in all.
  std::vector<std::vector<std::uint64_t>> keys_before;
  /// By feature, table and output: the cells whose code is not the previous cell's.
  std::vector<std::vector<std::vector<std::vector<std::uint32_t>>>> changes;

 private:
  void index_cells(std::size_t f) {
    auto& before = keys_before.emplace_back(1);
    for (const Cell& cell : cells[f]) before.push_back(before.back() + cell.count);
    auto& tables = changes.emplace_back();
    for (const Table* table : layers.feature_tables[f]) {
      const auto t = tables.size();
      auto& outputs = tables.emplace_back(table->outputs.size());
      for (std::uint32_t c = 1; c < cells[f].size(); ++c) {
        const auto& was = table->actions[cells[f][c - 1].actions[t]];
        const auto& now = table->actions[cells[f][c].actions[t]];
        for (std::size_t i = 0; &was != &now && i < outputs.size(); ++i) {
          if (was[i] != now[i]) outputs[i].push_back(c);
        }
      }
    }
  }
};

}  // namespace innet::detail
