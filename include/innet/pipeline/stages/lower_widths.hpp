#pragma once

#include <numeric>
#include <unordered_map>
#include <vector>

#include <innet/pipeline/stages/lower_steps.hpp>

namespace innet::detail::lower {

/// Gives the fields that meet in arithmetic one width, the greatest that any of them needs.
/// That costs a step only to keep a cut that can happen, or to copy a field that cannot grow: a
/// feature's key, or the sign bit that a less leaves.
class Widener {
 public:
  explicit Widener(Draft draft)
      : draft_(std::move(draft)),
        declared_(draft_.uncut.size()),
        parent_(declared_.size()),
        is_sign_(declared_.size()) {
    std::iota(parent_.begin(), parent_.end(), 0);
    for (FieldId f = 0; f < declared_.size(); ++f) declared_[f] = draft_.width(f);
    needed_ = declared_;
    for (const Step* step : steps_of(draft_.pipeline)) {
      if (const auto* alu = std::get_if<Alu>(step); alu != nullptr && is_arithmetic(*alu))
        join(*alu);
    }
    for (FieldId f = 0; f < declared_.size(); ++f) {
      if (can_grow(f)) draft_.pipeline.fields[f].width = needed_[root(f)];
    }
    rewrite(draft_.pipeline.ingress);
    rewrite(draft_.pipeline.egress);
  }

  Pipeline take() { return std::move(draft_.pipeline); }

 private:
  static bool is_arithmetic(const Alu& alu) {
    return alu.op == Op::add || alu.op == Op::less || alu.op == Op::bit_and || alu.op == Op::xnor;
  }

  bool can_grow(std::uint64_t field) const {
    return field >= draft_.pipeline.schema.features.size() && !is_sign_[field];
  }

  FieldId root(FieldId field) {
    while (parent_[field] != field) field = parent_[field] = parent_[parent_[field]];
    return field;
  }

  /// The width of a step is that of its target's group, even where the target is a sign bit.
  void join(const Alu& alu) {
    is_sign_[alu.target] = alu.op == Op::less;
    for (const Operand& x : {alu.a, alu.b}) {
      const auto own = root(alu.target);
      const auto group = x.is_field && can_grow(x.value) ? root(to_index(x.value)) : own;
      const auto with_sign = alu.op == Op::less ? width_for(draft_.largest(x)) + 1 : 0;
      needed_[group] = std::max({needed_[group], needed_[own], with_sign});
      parent_[own] = group;
    }
  }

  void rewrite(std::vector<Step>& steps) {
    std::vector<Step> out;
    out.reserve(steps.size());
    for (Step& step : steps) {
      if (auto* table = std::get_if<Table>(&step)) {
        widen_keys(*table);
        out.push_back(std::move(step));
      } else {
        rewrite(std::get<Alu>(step), out);
      }
    }
    steps = std::move(out);
  }

  /// A ternary match has no need to look at the new bits, which are 0.
  void widen_keys(Table& table) const {
    const auto grew = [&](const Key& key) {
      return draft_.width(key.field) > declared_[key.field];
    };
    if (std::none_of(table.keys.begin(), table.keys.end(), grew)) return;
    for (Entry& entry : table.entries) {
      for (Match& match : entry.matches) {
        const auto [field, kind] = table.keys[match.key];
        if (kind == MatchKind::ternary) continue;
        match.mask |= low_bits(draft_.width(field)) ^ low_bits(declared_[field]);
      }
    }
  }

  void rewrite(Alu alu, std::vector<Step>& out) {
    const auto target = alu.target;
    const auto width = needed_[root(target)];
    if (is_arithmetic(alu)) {
      alu.a = with_width(alu.a, width, out);
      alu.b = with_width(alu.b, width, out);
    } else if (alu.op == Op::select && draft_.width(alu.a.value) > gateway_bits) {
      alu.a = with_width(alu.a, declared_[alu.a.value], out);
    }
    const auto mask = low_bits(declared_[target]);
    const bool cuts = width > declared_[target] && draft_.uncut[target] > mask;
    if (cuts) alu.target = add_like(target, "uncut", width);
    out.emplace_back(alu);
    if (!cuts) return;
    out.emplace_back(Alu{Op::bit_and, target, Operand::field(alu.target), Operand::constant(mask)});
  }

  Operand with_width(Operand x, unsigned width, std::vector<Step>& out) {
    if (!x.is_field) return Operand::constant(x.value & low_bits(width));
    if (draft_.width(x.value) == width) return x;
    const auto [copy, is_new] = copies_.try_emplace(x.value * 64 + width - 1);
    if (is_new) {
      copy->second = add_like(x.value, concat("as_", width), width);
      out.emplace_back(Alu{Op::shift_right, copy->second, x});
    }
    return Operand::field(copy->second);
  }

  FieldId add_like(std::uint64_t field, std::string_view role, unsigned width) {
    return draft_.add(concat(draft_.pipeline.fields[field].name, "_", role), width, low_bits(64));
  }

  Draft draft_;
  std::vector<unsigned> declared_;
  std::vector<FieldId> parent_;   ///< Groups of fields, as a forest.
  std::vector<unsigned> needed_;  ///< By the root of each group.
  std::vector<bool> is_sign_;
  std::unordered_map<std::uint64_t, FieldId> copies_;  ///< By field and width.
};

}  // namespace innet::detail::lower
