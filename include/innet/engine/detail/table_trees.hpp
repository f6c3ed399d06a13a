#pragma once

#include <bit>
#include <optional>
#include <utility>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/engine/detail/walk_builder.hpp>
#include <innet/pipeline/analysis/layers.hpp>
#include <innet/pipeline/analysis/runs.hpp>

namespace innet::detail::engine {

/// Finds the decision tree, on the features' keys, that a code table stands for.
///
/// It splits the entries on a bit that all of them test, again and again. Entries that were made
/// from a tree always have one, and it relies on nothing else about them.
class TableTrees {
 public:
  TableTrees(const Schema& schema, const Layers& layers, WalkBuilder& out)
      : layers_(layers), out_(out), ones_(layers.sources.size()) {
    for (const Feature& feature : schema.features) {
      widths_.push_back(feature.type.width());
      box_.emplace_back(0, keys_end(feature.type.width()));
    }
  }

  /// Call it first. False if a key is wider than 32 bits, or a table is not made of intervals.
  bool read_feature_tables() {
    for (std::size_t f = 0; f < widths_.size(); ++f) {
      if (widths_[f] > 32) return false;
      for (const Table* table : layers_.feature_tables[f]) {
        const auto runs = runs_of(*table, widths_[f]);
        if (!runs) return false;
        read_codes(*table, *runs, keys_end(widths_[f]));
      }
    }
    return true;
  }

  /// False if the table is no such tree. Nothing more may then be added.
  bool add(const Table& table) {
    Watch::poll();
    const auto is_ternary = [](const Key& key) { return key.kind == MatchKind::ternary; };
    if (!std::all_of(table.keys.begin(), table.keys.end(), is_ternary)) return false;
    table_ = &table;
    settled_.assign(table.keys.size(), 0);
    const auto tree = grow(identity_order(table.entries.size()), table.default_action, 0);
    if (tree) out_.add_tree(*tree);
    return tree.has_value();
  }

 private:
  using Part = WalkBuilder::Part;
  using Entries = std::vector<std::uint32_t>;

  /// A bit of one of the table's keys, with the feature's keys that clear it and that set it.
  struct Cut {
    std::uint32_t key;
    std::uint64_t bit;
    std::uint32_t feature;
    std::array<IntervalSet, 2> sides;
  };

  void read_codes(const Table& table, const std::vector<Run>& runs, std::uint64_t end) {
    Watch::poll();
    for (std::size_t r = 0; r < runs.size(); ++r) {
      const auto next = r + 1 < runs.size() ? runs[r + 1].first : end;
      for (std::size_t i = 0; i < table.outputs.size(); ++i) {
        auto code = table.actions[runs[r].value][i];
        auto& own = ones_[table.outputs[i]];
        own.resize(std::max<std::size_t>(own.size(), width_for(code)));
        for (; code != 0; code &= code - 1) own[lowest_bit(code)].append(runs[r].first, next);
      }
    }
  }

  bool is_settled(std::uint32_t entry) const {
    const auto& matches = table_->entries[entry].matches;
    return std::all_of(matches.begin(), matches.end(), [&](const Match& match) {
      return (match.mask & ~settled_[match.key]) == 0;
    });
  }

  /// Null if the entry takes any value of that key.
  const Match* match_on(std::uint32_t entry, std::uint32_t key) const {
    const auto& matches = table_->entries[entry].matches;
    const auto found = std::partition_point(matches.begin(), matches.end(),
                                            [&](const Match& match) { return match.key < key; });
    return found != matches.end() && found->key == key ? &*found : nullptr;
  }

  /// Of the bits that every entry tests, the one that takes the fewest comparisons.
  std::optional<Cut> best_cut(const Entries& entries) {
    std::optional<Cut> best;
    std::size_t fewest = SIZE_MAX;
    for (const Match& match : table_->entries[entries.back()].matches) {
      auto bits = match.mask & ~settled_[match.key];
      for (std::size_t e = 0; bits != 0 && e < entries.size(); ++e) {
        const Match* own = match_on(entries[e], match.key);
        bits &= own == nullptr ? 0 : own->mask;
      }
      const auto field = table_->keys[match.key].field;
      const auto feature = layers_.sources[field]->feature;
      for (; bits != 0; bits &= bits - 1) {
        const auto bit = lowest_bit(bits);
        const auto set =
            bit < ones_[field].size() ? box_[feature] & ones_[field][bit] : IntervalSet();
        Cut cut{match.key, std::uint64_t{1} << bit, feature, {box_[feature] - set, set}};
        WalkBuilder::find_turns(cut.sides[0], cut.sides[1], turns_);
        if (turns_.size() >= fewest) continue;
        fewest = turns_.size();
        best = std::move(cut);
      }
    }
    return best;
  }

  /// The tree for the keys in `box_`, where only `entries` can match.
  std::optional<Part> grow(Entries entries, std::uint32_t otherwise, std::size_t depth) {
    const auto sure = std::find_if(entries.begin(), entries.end(),
                                   [&](std::uint32_t entry) { return is_settled(entry); });
    if (sure != entries.end()) otherwise = table_->entries[*sure].action;
    entries.erase(sure, entries.end());
    if (entries.empty()) return WalkBuilder::leaf(otherwise);
    const auto cut = depth < most_depth ? best_cut(entries) : std::nullopt;
    if (!cut) return std::nullopt;

    std::array<Entries, 2> parted;
    for (const auto entry : entries)
      parted[(match_on(entry, cut->key)->low & cut->bit) != 0 ? 1 : 0].push_back(entry);
    std::array<std::optional<Part>, 2> parts;
    settled_[cut->key] ^= cut->bit;
    for (const unsigned side : {0U, 1U}) {
      if (cut->sides[side].empty()) continue;
      box_[cut->feature] = cut->sides[side];
      parts[side] = grow(std::move(parted[side]), otherwise, depth + 1);
      if (!parts[side]) return std::nullopt;
    }
    settled_[cut->key] ^= cut->bit;
    box_[cut->feature] = cut->sides[0] | cut->sides[1];
    if (!parts[0] || !parts[1]) return parts[0] ? parts[0] : parts[1];
    return out_.split(cut->feature, cut->sides[0], cut->sides[1], *parts[0], *parts[1]);
  }

  static constexpr std::size_t most_depth = 128;  ///< Bit vectors suit a deeper tree better.

  const Layers& layers_;
  WalkBuilder& out_;
  std::vector<std::vector<IntervalSet>> ones_;  ///< By code and bit: the keys that set it.
  std::vector<unsigned> widths_;
  std::vector<IntervalSet> box_;  ///< For each feature, the keys that can get here.
  const Table* table_ = nullptr;
  std::vector<std::uint64_t> settled_;  ///< For each key, the bits that were cut on the way here.
  std::vector<Run> turns_;
};

}  // namespace innet::detail::engine
