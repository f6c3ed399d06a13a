#pragma once

#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include <innet/core/limits.hpp>
#include <innet/pipeline/pipeline.hpp>

/// The passes of `lower_to_stages`.
namespace innet::detail::lower {

using Op = Alu::Op;

/// Of the field that one `if` tests.
inline constexpr unsigned gateway_bits = 32;

class Names {
 public:
  void reserve(const std::string& name) { taken_.insert(name); }

  /// `name` if it is free. No two callers pass the same `number`.
  std::string fresh(std::string name, std::size_t number) {
    while (!taken_.insert(name).second) name += concat("_", number);
    return name;
  }

 private:
  std::unordered_set<std::string> taken_;
};

/// A pipeline in which each field is written once.
struct Draft {
  Pipeline pipeline;
  /// For each field, the most that its step can give before the cut to the field's width.
  std::vector<std::uint64_t> uncut;
  Names names;

  unsigned width(std::uint64_t field) const { return pipeline.fields[field].width; }

  std::uint64_t largest(const Operand& x) const {
    return x.is_field ? std::min(uncut[x.value], low_bits(width(x.value))) : x.value;
  }

  FieldId add(std::string name, unsigned bits, std::uint64_t most) {
    uncut.push_back(most);
    return add_field(pipeline, names.fresh(std::move(name), uncut.size()), bits);
  }
};

/// Gives each write a field of its own, and splits the steps that are no one instruction.
class Splitter {
 public:
  explicit Splitter(Pipeline source)
      : fields_(std::exchange(source.fields, {})), latest_(fields_.size()) {
    for (const Table* table : tables_of(source)) table_names_.reserve(table->name);
    auto ingress = std::exchange(source.ingress, {});
    auto egress = std::exchange(source.egress, {});
    out_.pipeline = std::move(source);
    for (FieldId f = 0; f < out_.pipeline.schema.features.size(); ++f) {
      const auto& [name, width] = fields_[f];
      latest_[f] = out_.add(name, width, low_bits(width));
    }
    split(ingress, out_.pipeline.ingress);
    split(egress, out_.pipeline.egress);
    for (Output& output : out_.pipeline.outputs) output.field = latest_[output.field];
  }

  Draft take() { return std::move(out_); }

 private:
  static constexpr unsigned counted_bits = 8;  ///< By one table of a popcount.

  void split(std::vector<Step>& steps, std::vector<Step>& into) {
    steps_ = &into;
    const auto read = [&](Operand x) { return x.is_field ? Operand::field(latest_[x.value]) : x; };
    for (Step& step : steps) {
      if (auto* table = std::get_if<Table>(&step)) {
        add_table(std::move(*table));
      } else {
        const auto& [op, target, a, b, c] = std::get<Alu>(step);
        latest_[target] = to_index(split(fields_[target], op, read(a), read(b), read(c)).value);
      }
    }
  }

  void add_table(Table table) {
    for (Key& key : table.keys) key.field = latest_[key.field];
    std::vector<std::uint64_t> largest(table.outputs.size());
    for (const auto& action : table.actions) {
      for (std::size_t i = 0; i < action.size(); ++i) largest[i] = std::max(largest[i], action[i]);
    }
    for (std::size_t i = 0; i < largest.size(); ++i) {
      const auto& [name, width] = fields_[table.outputs[i]];
      table.outputs[i] = latest_[table.outputs[i]] = out_.add(name, width, largest[i]);
    }
    steps_->emplace_back(std::move(table));
  }

  /// These all return a new field like `to`.
  Operand split(const Field& to, Op op, Operand a, Operand b, Operand c) {
    const bool unary = op >= Op::popcount;
    if (op == Op::select && !a.is_field) return copy(to, a.value != 0 ? b : c);
    if (op != Op::select && !a.is_field && (unary || !b.is_field)) {
      return copy(to, Operand::constant(evaluate(op, a.value, b.value, 0)));
    }
    const auto x = out_.largest(a);
    const auto y = out_.largest(b);
    const auto all = low_bits(64);
    switch (op) {
      case Op::add:
        if (x == 0 || y == 0) return copy(to, x == 0 ? b : a);
        return step(to, x > all - y ? all : x + y, op, a, b);
      case Op::less:
        return std::max(x, y) >> 63U != 0 ? wide_less(to, a, b)
               : to.width == 1            ? step(to, 1, op, a, b)
                                          : copy(to, step(part(to, "less", 1), 1, op, a, b));
      case Op::select:
        if (out_.width(a.value) > gateway_bits) a = is_set(part(to, "if", 1), a);
        return step(to, std::max(y, out_.largest(c)), op, a, b, c);
      case Op::bit_and:
        return step(to, std::min(x, y), op, a, b);
      case Op::xnor:
        return step(to, all, op, a, b);
      case Op::shift_left:
        return step(to, x > all >> y ? all : x << y, op, a, b);
      case Op::shift_right:
        return step(to, x >> y, op, a, b);
      case Op::popcount:
        return popcount(to, a);
      case Op::first_set:
        break;
    }
    return first_set(to, a);
  }

  static Field part(const Field& of, std::string_view role, unsigned width) {
    return {concat(of.name, "_", role), width};
  }

  Operand step(const Field& to, std::uint64_t most, Op op, Operand a, Operand b = {},
               Operand c = {}) {
    const auto target = out_.add(to.name, to.width, most);
    steps_->emplace_back(Alu{op, target, a, b, c});
    return Operand::field(target);
  }

  Operand copy(const Field& to, Operand x) {
    if (!x.is_field) x.value &= low_bits(to.width);
    return step(to, out_.largest(x), Op::shift_right, x);
  }

  Operand slice(const Field& to, Operand x, unsigned first) {
    if (!x.is_field) return Operand::constant(x.value >> first & low_bits(to.width));
    return step(to, out_.largest(x) >> first, Op::shift_right, x, Operand::constant(first));
  }

  /// A table that writes `values[action]`, and by default the first.
  Operand table(const Field& to, std::vector<Key> keys, std::vector<Entry> entries,
                const std::vector<std::uint64_t>& values) {
    limits::entries.check(entries_ += entries.size());
    Table out{table_names_.fresh(to.name, out_.uncut.size()), std::move(keys)};
    std::uint64_t most = 0;
    for (const auto value : values) {
      out.actions.push_back({value & low_bits(to.width)});
      most = std::max(most, out.actions.back()[0]);
    }
    const auto target = out_.add(to.name, to.width, most);
    out.outputs = {target};
    out.entries = std::move(entries);
    steps_->emplace_back(std::move(out));
    return Operand::field(target);
  }

  static Key key(Operand x, MatchKind kind = MatchKind::ternary) {
    return {to_index(x.value), kind};
  }

  Operand is_set(const Field& to, Operand x) {
    return table(to, {key(x)}, {{{{0, low_bits(out_.width(x.value)), 0, 0}}, 1}}, {1, 0});
  }

  /// 64 bits leave none to spare, so the halves are compared.
  Operand wide_less(const Field& to, Operand a, Operand b) {
    const auto a_high = slice(part(to, "a_high", 32), a, 32);
    const auto b_high = slice(part(to, "b_high", 32), b, 32);
    const auto a_low = slice(part(to, "a_low", 32), a, 0);
    const auto b_low = slice(part(to, "b_low", 32), b, 0);
    std::vector<Key> keys{key(step(part(to, "below", 1), 1, Op::less, a_high, b_high)),
                          key(step(part(to, "above", 1), 1, Op::less, b_high, a_high)),
                          key(step(part(to, "low", 1), 1, Op::less, a_low, b_low))};
    return table(to, std::move(keys), {{{{0, 1, 1, 1}}, 1}, {{{1, 1, 0, 0}, {2, 1, 1, 1}}, 1}},
                 {0, 1});
  }

  Operand first_set(const Field& to, Operand x) {
    std::vector<Entry> entries;
    std::vector<std::uint64_t> values{low_bits(64)};
    for (unsigned bit = 0; bit < width_for(out_.largest(x)); ++bit) {
      const auto one = std::uint64_t{1} << bit;
      entries.push_back({{{0, one, one, one}}, bit + 1});
      values.push_back(bit);
    }
    return table(to, {key(x)}, std::move(entries), values);
  }

  Operand popcount(const Field& to, Operand x) {
    const auto bits = width_for(out_.largest(x));
    return bits <= counted_bits ? count(to, x) : popcount(to, x, 0, bits);
  }

  /// Of `bits` bits from `first`: a table for each byte, and a tree of adds.
  Operand popcount(const Field& to, Operand x, unsigned first, unsigned bits) {
    if (bits <= counted_bits) return count(to, slice(part(to, "bits", bits), x, first));
    const auto half = to_index(round_up((bits + 1) / 2, counted_bits));
    const auto low = popcount(part(to, "0", width_for(half)), x, first, half);
    const auto high = popcount(part(to, "1", width_for(half)), x, first + half, bits - half);
    return step(to, bits, Op::add, low, high);
  }

  Operand count(const Field& to, Operand x) {
    std::vector<Entry> entries;
    std::vector<std::uint64_t> values{0};
    for (std::uint64_t value = 1; value <= out_.largest(x); ++value) {
      const auto ones = static_cast<std::uint32_t>(std::popcount(value));
      entries.push_back({{{0, low_bits(out_.width(x.value)), value, value}}, ones});
      if (ones == values.size()) values.push_back(ones);
    }
    return table(to, {key(x, MatchKind::exact)}, std::move(entries), values);
  }

  std::vector<Field> fields_;    ///< The source's.
  std::vector<FieldId> latest_;  ///< For each of those, the one with its value now.
  Draft out_;
  Names table_names_;
  std::vector<Step>* steps_ = nullptr;
  std::size_t entries_ = 0;
};

}  // namespace innet::detail::lower
