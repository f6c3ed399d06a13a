#pragma once

#include <map>
#include <optional>
#include <random>
#include <set>
#include <span>
#include <vector>

#include <boost/dynamic_bitset.hpp>

#include <innet/core/watch.hpp>
#include <innet/verify/common/dyadic.hpp>
#include <innet/verify/trees/bundles.hpp>
#include <innet/verify/trees/cells.hpp>

namespace innet::detail {

/// Divides the whole domain into boxes, in each of which some trees and some code tables each do
/// one thing. The boxes are disjoint and leave nothing out, so counts over them are exact.
class Regions {
  using Bits = boost::dynamic_bitset<std::uint64_t>;

  /// The part of a box on one axis that a split sends left, or that an entry accepts.
  struct Condition {
    std::uint32_t axis = 0;
    Bits classes;
  };

  /// An entry, or after them the default.
  struct Rule {
    std::uint32_t table;
    std::uint32_t action;
    std::vector<Condition> conditions;
  };

 public:
  struct Region {
    std::vector<Bits> box;          ///< For each axis, its classes.
    std::vector<const Rule*> live;  ///< The rules that may match in the box, by table and priority.
    std::uint32_t tree = 0;         ///< The trees before this one are settled,
    std::uint32_t node = 0;         ///< and this one has come so far. In the end, its leaf.

    /// In a finished region, what the `table`th table does.
    std::uint32_t action(std::size_t table) const { return live[table]->action; }
  };

  Regions(const Subject& subject, std::vector<const Tree<double>*> trees,
          std::span<const Table* const> tables)
      : subject_(subject), trees_(std::move(trees)) {
    make_axes(tables);
    for (std::uint32_t t = 0; t < tables.size(); ++t) add_rules(t, *tables[t]);
    for (const auto* tree : trees_) splits_.emplace_back(tree->nodes.size());
  }

  /// Calls `visit(region)` for each region, until it returns false. True if it never did.
  template <class Visit>
  bool for_each(const Visit& visit) {
    std::vector<Region> pending(1);
    for (const Axis& axis : axes_) pending[0].box.push_back(~Bits(axis.samples.size()));
    for (const Rule& rule : rules_) pending[0].live.push_back(&rule);
    while (!pending.empty()) {
      Region region = std::move(pending.back());
      pending.pop_back();
      settle_trees(region, pending);
      settle_tables(region, pending);
      if (!visit(region)) return false;
    }
    return true;
  }

  /// The number of inputs in `region`.
  BigInt count(const Region& region) const {
    BigInt inputs = 1;
    for (std::uint32_t f = 0; f < subject_.cells.size(); ++f) {
      if (!axis_of_.contains(f)) inputs *= subject_.keys_before[f].back();
    }
    for (std::size_t a = 0; a < axes_.size(); ++a) {
      const Bits& classes = region.box[a];
      std::uint64_t keys = 0;
      for (auto c = classes.find_first(); c != Bits::npos; c = classes.find_next(c)) {
        keys += axes_[a].counts[c];
      }
      inputs *= keys;
    }
    return inputs;
  }

  /// An input in `region`: the first, or one drawn with `random`.
  std::vector<double> row(const Region& region, std::mt19937_64* random = nullptr) const {
    const auto& features = subject_.model.schema.features;
    const auto draw = [&](std::size_t size) { return random == nullptr ? 0 : (*random)() % size; };
    std::vector<double> values;
    for (std::size_t f = 0; f < features.size(); ++f) {
      const auto& cells = subject_.cells[f];
      values.push_back(features[f].type.value(cells[draw(cells.size())].key));
    }
    for (std::size_t a = 0; a < axes_.size(); ++a) {
      const Bits& classes = region.box[a];
      auto c = classes.find_first();
      for (auto skip = draw(classes.count()); skip > 0; --skip) c = classes.find_next(c);
      values[axes_[a].feature] = features[axes_[a].feature].type.value(axes_[a].samples[c]->key);
    }
    return values;
  }

 private:
  /// A feature that the trees or tables read, with its cells merged where they cannot tell.
  struct Axis {
    std::uint32_t feature;
    std::vector<const Cell*> samples{};  ///< For each class.
    std::vector<std::uint64_t> counts{};
  };

  void make_axes(std::span<const Table* const> tables) {
    std::map<std::uint32_t, std::vector<double>> thresholds;
    std::map<std::uint32_t, std::vector<Layers::Source>> codes;
    for (const auto* tree : trees_) gather_thresholds(*tree, thresholds);
    for (const Table* table : tables) {
      for (const Key& key : table->keys) {
        const auto source = *subject_.layers.sources[key.field];
        codes[source.feature].push_back(source);
        thresholds[source.feature];
      }
    }
    for (auto& [feature, own] : thresholds) {
      std::sort(own.begin(), own.end());
      axis_of_[feature] = to_index(axes_.size());
      axes_.push_back(make_axis(feature, own, codes[feature]));
    }
  }

  /// The cells at which a rank or a code changes, with both ends.
  std::vector<std::size_t> breaks(std::uint32_t feature, const std::vector<double>& thresholds,
                                  const std::vector<Layers::Source>& codes) const {
    const auto& cells = subject_.cells[feature];
    const auto first_above = [&](double threshold) {
      const auto not_above = [&](const Cell& cell) { return cell.input <= threshold; };
      return static_cast<std::size_t>(std::partition_point(cells.begin(), cells.end(), not_above) -
                                      cells.begin());
    };
    std::vector<std::size_t> breaks{0, first_above(INFINITY), cells.size()};
    for (const double threshold : thresholds) breaks.push_back(first_above(threshold));
    for (const auto& source : codes) {
      const auto& changes = subject_.changes[feature][source.table][source.output];
      breaks.insert(breaks.end(), changes.begin(), changes.end());
    }
    std::sort(breaks.begin(), breaks.end());
    breaks.erase(std::unique(breaks.begin(), breaks.end()), breaks.end());
    return breaks;
  }

  Axis make_axis(std::uint32_t feature, const std::vector<double>& thresholds,
                 const std::vector<Layers::Source>& codes) const {
    Axis axis{feature};
    Interner<std::vector<std::uint64_t>> classes;
    const auto& keys_before = subject_.keys_before[feature];
    const auto at = breaks(feature, thresholds, codes);
    for (std::size_t i = 0; i + 1 < at.size(); ++i) {
      const Cell& cell = subject_.cells[feature][at[i]];
      std::vector<std::uint64_t> signature{rank_among(thresholds, cell.input)};
      for (const auto& source : codes) signature.push_back(subject_.code(source, cell));
      const auto id = classes.id(signature);
      if (id == axis.samples.size()) {
        axis.samples.push_back(&cell);
        axis.counts.push_back(0);
      }
      axis.counts[id] += keys_before[at[i + 1]] - keys_before[at[i]];
    }
    return axis;
  }

  template <class Test>
  Condition condition(std::uint32_t feature, const Test& test) const {
    const auto axis = axis_of_.at(feature);
    const auto& samples = axes_[axis].samples;
    Bits classes(samples.size());
    for (std::size_t c = 0; c < samples.size(); ++c) classes[c] = test(*samples[c]);
    return {axis, std::move(classes)};
  }

  /// The classes whose code meets `match`. `planes` has those that set each bit of the code.
  Condition condition(const Layers::Source& source, const std::vector<Bits>& planes,
                      const Match& match) const {
    if (match.low != match.high) {
      return condition(source.feature,
                       [&](const Cell& cell) { return match.holds(subject_.code(source, cell)); });
    }
    Bits classes = ~Bits(planes[0].size());
    for (auto rest = match.mask; rest != 0; rest &= rest - 1) {
      const auto bit = static_cast<unsigned>(std::countr_zero(rest));
      ((match.low >> bit) & 1U) != 0 ? classes &= planes[bit] : classes -= planes[bit];
    }
    return {axis_of_.at(source.feature), std::move(classes)};
  }

  void add_rules(std::uint32_t t, const Table& table) {
    std::vector<Layers::Source> sources;
    std::vector<std::vector<Bits>> planes;
    for (const Key& key : table.keys) {
      const auto source = sources.emplace_back(*subject_.layers.sources[key.field]);
      auto& own = planes.emplace_back();
      while (own.size() < subject_.pipeline.fields[key.field].width) {
        const auto sets_bit = [&](const Cell& cell) {
          return ((subject_.code(source, cell) >> own.size()) & 1U) != 0;
        };
        own.push_back(condition(source.feature, sets_bit).classes);
      }
    }
    for (const auto& [matches, action] : table.entries) {
      Rule rule{t, action, {}};
      for (const Match& match : matches)
        rule.conditions.push_back(condition(sources[match.key], planes[match.key], match));
      rules_.push_back(std::move(rule));
    }
    rules_.push_back({t, table.default_action, {}});
  }

  /// Keeps in `region` the part that meets `condition`, and returns the rest. Neither is empty.
  static Region divide(Region& region, const Condition& condition) {
    Region rest = region;
    region.box[condition.axis] &= condition.classes;
    rest.box[condition.axis] -= condition.classes;
    for (Region* part : {&region, &rest}) {
      const auto misses = [&](const Condition& own) {
        return own.axis == condition.axis && !own.classes.intersects(part->box[own.axis]);
      };
      std::erase_if(part->live, [&](const Rule* rule) {
        return std::any_of(rule->conditions.begin(), rule->conditions.end(), misses);
      });
    }
    return rest;
  }

  void settle_trees(Region& region, std::vector<Region>& pending) {
    Watch::poll();
    while (region.tree < trees_.size()) {
      const auto& node = trees_[region.tree]->nodes[region.node];
      if (node.is_leaf()) {
        if (++region.tree < trees_.size()) region.node = 0;
        continue;
      }
      const Split& split = node.split;
      Condition& left = splits_[region.tree][region.node];
      if (left.classes.empty()) {
        left = condition(split.feature, [&](const Cell& c) { return split.goes_left(c.input); });
      }
      const bool any_left = region.box[left.axis].intersects(left.classes);
      if (any_left && !region.box[left.axis].is_subset_of(left.classes)) {
        pending.push_back(divide(region, left));
        pending.back().node = split.right;
      }
      region.node = any_left ? split.left : split.right;
    }
  }

  /// Narrows the region until the first live rule of each table matches all of it.
  static void settle_tables(Region& region, std::vector<Region>& pending) {
    auto& live = region.live;
    for (std::size_t table = 0; table < live.size();) {
      const auto& conditions = live[table]->conditions;
      const auto open = std::find_if(conditions.begin(), conditions.end(), [&](const auto& own) {
        return !region.box[own.axis].is_subset_of(own.classes);
      });
      const auto first = live.begin() + static_cast<std::ptrdiff_t>(table);
      if (open == conditions.end()) {
        const auto in_next_table = [&](const Rule* rule) { return rule->table != table; };
        live.erase(first + 1, std::find_if(first, live.end(), in_next_table));
        ++table;
      } else if (region.box[open->axis].intersects(open->classes)) {
        pending.push_back(divide(region, *open));
      } else {
        live.erase(first);
      }
    }
  }

  const Subject& subject_;
  std::vector<const Tree<double>*> trees_;
  std::vector<Axis> axes_;
  std::map<std::uint32_t, std::uint32_t> axis_of_;
  std::vector<Rule> rules_;
  std::vector<std::vector<Condition>> splits_;  ///< By tree and node; each made on first use.
};

/// Trees, and a pipeline of feature tables, code tables and a decision.
class LayeredTrees : public Subject {
 public:
  LayeredTrees(const Forest& ensemble, const Pipeline& tables, Layers layered,
               const Dataflow& dataflow)
      : Subject(ensemble, tables, std::move(layered)),
        flow(dataflow),
        code_tables_(layers.code_tables.begin(), layers.code_tables.end()) {}

  Regions regions(const Bundle& bundle) const {
    std::vector<const Tree<double>*> trees;
    trees.reserve(bundle.trees.size());
    for (const auto t : bundle.trees) trees.push_back(&model.trees[t]);
    std::vector<const Table*> tables;
    for (const auto lookup : bundle.lookups) {
      tables.push_back(flow.lookup(lookup).table);
      if (!code_tables_.contains(tables.back())) throw NoProof{"a table decides, not a sum"};
    }
    return {*this, std::move(trees), tables};
  }

  /// Nothing if they would not fit in memory: Regions holds a bit for each cell of a feature, in
  /// each condition of each entry.
  std::optional<Regions> all_regions() const {
    std::size_t bits = 0;
    for (const Table* table : code_tables_) {
      for (const Entry& entry : table->entries) {
        for (const Match& match : entry.matches) {
          bits += cells[layers.sources[table->keys[match.key].field]->feature].size();
        }
      }
    }
    if (bits >= std::size_t{1} << 32U) return std::nullopt;
    std::vector<const Tree<double>*> trees;
    trees.reserve(model.trees.size());
    for (const auto& tree : model.trees) trees.push_back(&tree);
    return Regions(*this, std::move(trees), layers.code_tables);
  }

  std::uint64_t random_key(std::size_t feature, std::mt19937_64& random) const {
    const auto& own = cells[feature];
    return own[random() % own.size()].key;
  }

  const Dataflow& flow;

 private:
  std::set<const Table*> code_tables_;
};

}  // namespace innet::detail
