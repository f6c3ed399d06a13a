#pragma once

#include <map>
#include <vector>

#include <innet/pipeline/stages/header_vector.hpp>
#include <innet/pipeline/stages/lower_steps.hpp>

namespace innet::detail::stages {

inline bool is_arithmetic(const Alu& alu) {
  return alu.op == Op::add || alu.op == Op::less || alu.op == Op::bit_and || alu.op == Op::xnor;
}

class Widener {
 public:
  explicit Widener(Graph& graph)
      : graph_(graph), parent_(identity_order(graph.values.size())), is_fixed_(parent_.size()) {
    for (const Graph::Value& value : graph.values) declared_.push_back(value.width);
    needed_ = declared_;
  }

  void run() {
    for (const Operation* step : steps_of(graph_)) {
      const auto* alu = std::get_if<Alu>(step);
      if (alu == nullptr) continue;
      is_fixed_[alu->target] = alu->op == Op::less || is_cut_slice(*alu);
      if (is_arithmetic(*alu)) join(*alu);
    }
    for (ValueId id = 0; id < declared_.size(); ++id) {
      if (can_grow(id)) graph_.values[id].width = needed_[root(id)];
    }
    passes::replace_each<Alu>(graph_, [&](const Alu& alu) { rewrite(alu); });
    passes::replace_each<Table>(graph_, [&](Table& table) {
      for (Key& key : table.keys) key.field = as_declared(key.field);
      graph_.ingress.emplace_back(std::move(table));
    });
  }

 private:
  bool is_cut_slice(const Alu& alu) const {
    return alu.op == Op::shift_right && graph_.uncut_range(alu) > low_bits(declared_[alu.target]);
  }

  bool can_grow(std::uint64_t field) const {
    return field >= graph_.schema.features.size() && !is_fixed_[field];
  }

  ValueId root(ValueId field) {
    while (parent_[field] != field) field = parent_[field] = parent_[parent_[field]];
    return field;
  }

  /// The width of a step is that of its target's group, even where the target is a sign bit.
  void join(const Alu& alu) {
    for (const Operand& x : {alu.a, alu.b}) {
      const auto own = root(alu.target);
      const auto group = x.is_field && can_grow(x.value) ? root(to_index(x.value)) : own;
      const auto with_sign = alu.op == Op::less ? width_for(graph_.largest(x)) + 1 : 0;
      needed_[group] = std::max({needed_[group], needed_[own], with_sign});
      if (alu.op == Op::add || alu.op == Op::less) needed_[group] = container_bits(needed_[group]);
      parent_[own] = group;
    }
  }

  /// A table has no need to look at the new bits, which are 0.
  ValueId as_declared(ValueId field) {
    if (graph_.values[field].width == declared_[field]) return field;
    const auto slice = add_like(field, "as_key", declared_[field]);
    graph_.ingress.emplace_back(Alu{Op::shift_right, slice, Operand::field(field)});
    return slice;
  }

  void rewrite(Alu alu) {
    const auto target = alu.target;
    const auto width = is_arithmetic(alu) ? needed_[root(target)] : graph_.values[target].width;
    const auto mask = low_bits(declared_[target]);
    const bool cuts = width > declared_[target] && graph_.uncut_range(alu) > mask;
    if (is_arithmetic(alu)) {
      alu.a = with_width(alu.a, width);
      alu.b = with_width(alu.b, width);
    } else if (alu.op == Op::select && graph_.values[alu.a.value].width > gateway_bits) {
      alu.a = with_width(alu.a, declared_[alu.a.value]);
    }
    if (cuts) alu.target = add_like(target, "uncut", width);
    graph_.ingress.emplace_back(alu);
    if (!cuts) return;
    graph_.ingress.emplace_back(
        Alu{Op::bit_and, target, Operand::field(alu.target), Operand::constant(mask)});
  }

  Operand with_width(Operand x, unsigned width) {
    if (!x.is_field) return Operand::constant(x.value & low_bits(width));
    if (graph_.values[x.value].width == width) return x;
    const auto [copy, is_new] = copies_.try_emplace(x.value * 64 + width - 1);
    if (is_new) {
      copy->second = add_like(x.value, concat("as_", width), width);
      graph_.ingress.emplace_back(Alu{Op::shift_right, copy->second, x});
    }
    return Operand::field(copy->second);
  }

  ValueId add_like(std::uint64_t field, std::string_view role, unsigned width) {
    return graph_.add_value(concat(graph_.values[field].name, "_", role), width);
  }

  Graph& graph_;
  std::vector<unsigned> declared_;
  std::vector<ValueId> parent_;   ///< Groups of fields, as a forest.
  std::vector<unsigned> needed_;  ///< By the root of each group.
  std::vector<bool> is_fixed_;
  std::map<std::uint64_t, ValueId> copies_;  ///< By value and width.
};

/// Gives the fields that meet in arithmetic one width: the greatest that any of them needs, in
/// whole containers. That costs a step only to keep a cut that can happen, or to copy a field that
/// cannot grow: a feature's key, a slice, or the sign bit that a less leaves.
///
///     before: s:8 = a:3 + b:7;  w:1 = s < c:5
///     after:  s:16 = a:16 + b:16;  w:1 = s < c:16, with the top bit free for the sign
inline void match_widths(Graph& graph) { Widener(graph).run(); }

}  // namespace innet::detail::stages
