#pragma once

#include <algorithm>
#include <bit>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <innet/pipeline/analysis/runs.hpp>
#include <innet/pipeline/pipeline.hpp>

namespace innet::detail {

/// Why a pipeline could not be proved right. It may be right all the same.
struct NoProof {
  std::string reason;
};

/// A pipeline's steps run on symbols, to learn what they compute. Every write makes a new value.
/// A member throws NoProof on finding anything else than it is asked for.
class Dataflow {
 public:
  using Id = std::uint32_t;  ///< Of a value. It is greater than those that it is computed from.

  enum class Kind { constant, feature, output, alu };

  struct Value {
    Kind kind;
    std::uint64_t largest;  ///< A constant's own value.
    FieldId field = 0;      ///< The one that it was written to, or the feature.
    Alu::Op op{};
    Id a = 0;  ///< In a table's output: the lookup,
    Id b = 0;  ///< and the position among its outputs.
    Id c = 0;
    bool cut = false;  ///< It may not fit its field.

    bool is(Alu::Op other) const { return kind == Kind::alu && op == other; }
  };

  struct Lookup {
    const Table* table;
    std::vector<Id> keys;
  };

  /// A constant plus some values, with no overflow on the way.
  struct Sum {
    std::uint64_t constant = 0;
    std::vector<Id> terms;  ///< Ascending.
  };

  /// With `spare` tables, it leaves out the trees and classes that a model does not use of a
  /// program with headroom. It trusts only what the entries hold: a spare table that writes nothing
  /// but zeros is a constant, and nothing is less than zero.
  explicit Dataflow(const Pipeline& pipeline, std::optional<std::set<const Table*>> spare = {})
      : pipeline_(pipeline), spare_(std::move(spare)), holds_(pipeline.fields.size()) {
    for (FieldId f = 0; f < pipeline.schema.features.size(); ++f) {
      holds_[f] = add({Kind::feature, low_bits(pipeline.fields[f].width), f});
    }
    for (const Step* step : steps_of(pipeline))
      std::visit([&](const auto& own) { run(own); }, *step);
    for (const Output& output : pipeline.outputs) outputs_.push_back(holds_[output.field]);
  }

  const Pipeline& pipeline() const { return pipeline_; }
  const Value& operator[](Id id) const { return values_[id]; }
  Id size() const { return to_index(values_.size()); }
  const Lookup& lookup(std::uint32_t n) const { return lookups_[n]; }
  unsigned width(Id id) const { return pipeline_.fields[values_[id].field].width; }
  const std::vector<Id>& outputs() const { return outputs_; }

  /// Whether the lookup is keyed on one feature alone.
  bool reads_feature(const Lookup& lookup) const {
    return lookup.keys.size() == 1 && values_[lookup.keys[0]].kind == Kind::feature;
  }

  /// `roots` and all that they are computed from, ascending.
  std::vector<Id> cone(std::vector<Id> roots) const {
    std::set<Id> found;
    while (!roots.empty()) {
      const Value& value = values_[roots.back()];
      const bool added = found.insert(roots.back()).second;
      roots.pop_back();
      if (added && value.kind == Kind::alu) roots.insert(roots.end(), {value.a, value.b, value.c});
      if (added && value.kind == Kind::output) {
        roots.insert(roots.end(), lookups_[value.a].keys.begin(), lookups_[value.a].keys.end());
      }
    }
    return {found.begin(), found.end()};
  }

  /// The value, which must fit its field.
  const Value& whole(Id id) const {
    const Value& value = values_[id];
    if (!value.cut) return value;
    const auto& [name, width] = pipeline_.fields[value.field];
    throw NoProof{concat("field ", name, " can overflow its ", width, " bits")};
  }

  Sum sum_of(Id root) const {
    Sum sum;
    std::size_t additions = 0;
    for (std::vector<Id> pending{root}; !pending.empty();) {
      const Id id = pending.back();
      const Value& value = whole(id);
      pending.pop_back();
      if (value.is(Alu::Op::add)) {
        if (++additions > values_.size()) throw NoProof{"a sum adds one value twice"};
        pending.insert(pending.end(), {value.a, value.b});
      } else if (value.kind == Kind::constant) {
        sum.constant += value.largest;
      } else {
        sum.terms.push_back(id);
      }
    }
    std::sort(sum.terms.begin(), sum.terms.end());
    return sum;
  }

  /// The lookups that the terms come from, ascending. Every term must come from one.
  std::vector<std::uint32_t> lookups_in(const std::vector<Sum>& sums) const {
    std::set<std::uint32_t> found;
    for (const Sum& sum : sums) {
      for (const Id term : sum.terms) {
        if (values_[term].kind != Kind::output) throw NoProof{"a score is not a sum"};
        found.insert(values_[term].a);
      }
    }
    return {found.begin(), found.end()};
  }

 private:
  Id add(Value value) {
    values_.push_back(value);
    return size() - 1;
  }

  Id constant(std::uint64_t value) {
    const auto [known, added] = constants_.try_emplace(value, size());
    return added ? add({Kind::constant, value}) : known->second;
  }

  void run(const Table& table) {
    Lookup& lookup = lookups_.emplace_back(Lookup{&table, {}});
    for (const Key& key : table.keys) lookup.keys.push_back(holds_[key.field]);
    const auto largest = largest_outputs(table);
    const bool is_unused =
        spare_ && spare_->contains(&table) && largest == std::vector<std::uint64_t>(largest.size());
    for (std::uint32_t i = 0; i < largest.size(); ++i) {
      const FieldId field = table.outputs[i];
      holds_[field] =
          is_unused ? constant(0)
                    : add({Kind::output, largest[i], field, {}, to_index(lookups_.size() - 1), i});
    }
  }

  void run(const Alu& alu) {
    const auto read = [&](const Operand& x) {
      return x.is_field ? holds_[x.value] : constant(x.value);
    };
    Value value{Kind::alu, 0, alu.target, alu.op, read(alu.a), read(alu.b), read(alu.c)};
    const auto all = low_bits(pipeline_.fields[alu.target].width);
    const auto a = values_[value.a].largest;
    const auto b = values_[value.b].largest;
    if (spare_ && alu.op == Alu::Op::less && b == 0) {
      holds_[alu.target] = constant(0);
      return;
    }
    if (spare_ && alu.op == Alu::Op::select && a == 0 && values_[value.c].largest <= all) {
      holds_[alu.target] = value.c;
      return;
    }
    const bool adds = alu.op == Alu::Op::add;
    if (adds && values_[value.a].kind == Kind::constant &&
        values_[value.b].kind == Kind::constant) {
      holds_[alu.target] = constant((a + b) & all);
      return;
    }
    value.largest = adds                          ? a + b
                    : alu.op == Alu::Op::less     ? 1
                    : alu.op == Alu::Op::select   ? std::max(b, values_[value.c].largest)
                    : alu.op == Alu::Op::popcount ? width_for(a)
                                                  : ~std::uint64_t{0};
    value.cut = value.largest > all || (adds && a + b < a);
    if (value.cut) value.largest = all;
    holds_[alu.target] = add(value);
  }

  const Pipeline& pipeline_;
  std::optional<std::set<const Table*>> spare_;
  std::vector<Value> values_;
  std::vector<Lookup> lookups_;
  std::map<std::uint64_t, Id> constants_;
  std::vector<Id> holds_;  ///< For each field, its current value.
  std::vector<Id> outputs_;
};

/// Where `id` is among ascending `ids`.
inline std::size_t place_in(const std::vector<std::uint32_t>& ids, std::uint32_t id) {
  return static_cast<std::size_t>(std::lower_bound(ids.begin(), ids.end(), id) - ids.begin());
}

/// The values of some of a table's keys, by position.
using KnownKeys = std::map<std::uint32_t, std::uint64_t>;

[[noreturn]] inline void refuse_open_key(const Table& table) {
  throw NoProof{concat("table ", table.name, " depends on a key that it should not")};
}

/// As `settled_action`, for an exact table. It spells out each value of the other keys, so all
/// those entries must agree, and the default too unless they leave none out.
inline const std::vector<std::uint64_t>& settled_exact_action(const Table& table,
                                                              const KnownKeys& known) {
  const std::vector<std::uint64_t>* settled = nullptr;
  std::set<std::vector<std::uint64_t>> spelt;
  int open_bits = 0;
  for (const auto& [matches, action] : table.entries) {
    std::vector<std::uint64_t> others;
    bool misses = false;
    open_bits = 0;
    for (const Match& match : matches) {
      if (const auto value = known.find(match.key); value != known.end()) {
        misses = misses || !match.holds(value->second);
      } else {
        others.push_back(match.low);
        open_bits += std::popcount(match.mask);
      }
    }
    if (misses || !spelt.insert(std::move(others)).second) continue;
    if (settled != nullptr && *settled != table.actions[action]) refuse_open_key(table);
    settled = &table.actions[action];
  }
  const auto& otherwise = table.actions[table.default_action];
  if (settled == nullptr) return otherwise;
  const bool is_complete = open_bits < 64 && spelt.size() == std::uint64_t{1} << open_bits;
  if (!is_complete && *settled != otherwise) refuse_open_key(table);
  return *settled;
}

/// What `table` writes for the `known` keys. Throws NoProof if that may depend on the others.
inline const std::vector<std::uint64_t>& settled_action(const Table& table,
                                                        const KnownKeys& known) {
  const auto is_exact = [](const Key& key) { return key.kind == MatchKind::exact; };
  if (std::all_of(table.keys.begin(), table.keys.end(), is_exact))
    return settled_exact_action(table, known);
  for (const auto& [matches, action] : table.entries) {
    bool misses = false;
    bool open = false;
    for (const Match& match : matches) {
      const auto value = known.find(match.key);
      open = open || value == known.end();
      misses = misses || (value != known.end() && !match.holds(value->second));
    }
    if (misses) continue;
    if (open) refuse_open_key(table);
    return table.actions[action];
  }
  return table.actions[table.default_action];
}

/// A lookup that is keyed on a feature alone, as the action for each run of the feature's keys.
inline std::vector<Run> feature_runs(const Dataflow& flow, const Dataflow::Lookup& lookup) {
  auto runs = flow.reads_feature(lookup) ? runs_of(*lookup.table, flow.width(lookup.keys[0]))
                                         : std::nullopt;
  if (!runs)
    throw NoProof{concat("table ", lookup.table->name, " is not intervals of one feature")};
  return *std::move(runs);
}

/// The keys of its feature for which a table's `output` passes `test`. `runs` are the table's.
template <class Test>
IntervalSet keys_where(const Dataflow& flow, const Dataflow::Value& output,
                       const std::vector<Run>& runs, const Test& test) {
  const auto& lookup = flow.lookup(output.a);
  const auto end = keys_end(flow.width(lookup.keys[0]));
  IntervalSet keys;
  for (std::size_t r = 0; r < runs.size(); ++r) {
    if (test(lookup.table->actions[runs[r].value][output.b]))
      keys.append(runs[r].first, r + 1 < runs.size() ? runs[r + 1].first : end);
  }
  return keys;
}

}  // namespace innet::detail
