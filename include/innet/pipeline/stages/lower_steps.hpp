#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include <innet/core/limits.hpp>
#include <innet/pipeline/graph/expand.hpp>

/// The passes of `lower_to_stages`.
namespace innet::detail::stages {

using Op = Alu::Op;

/// The widest field that one `if` can test.
inline constexpr unsigned gateway_bits = 32;

class Splitter {
 public:
  explicit Splitter(Graph& graph) : graph_(graph) {
    for (const Table* table : tables_of(graph)) table_names_.reserve(table->name);
  }

  /// Appends the instructions for `alu`. The last of them writes its target.
  void replace(Alu alu) {
    for (Operand* x : {&alu.a, &alu.b, &alu.c}) {
      if (x->is_field && constants_.contains(x->value)) *x = constants_[x->value];
    }
    const Field to{graph_.values[alu.target].name, width(alu.target)};
    const auto largest = graph_.largest(split(to, alu.op, alu.a, alu.b, alu.c));
    graph_.values[alu.target].largest = largest;
    for_each_id(
        graph_.ingress.back(), [](auto /*read*/) {}, [&](ValueId& id) { id = alu.target; });
    const auto* last = std::get_if<Alu>(&graph_.ingress.back());
    if (last != nullptr && last->op == Op::shift_right && !last->a.is_field)
      constants_[alu.target] = last->a;
  }

 private:
  static constexpr unsigned counted_bits = 8;  ///< By one table of a popcount.

  unsigned width(std::uint64_t value) const { return graph_.values[value].width; }

  /// This and the functions below append steps, and return a new value named and sized like `to`.
  Operand split(const Field& to, Op op, Operand a, Operand b, Operand c) {
    const bool unary = op >= Op::popcount;
    if (op == Op::select && !a.is_field) return copy(to, a.value != 0 ? b : c);
    if (op == Op::select && width(a.value) == 1 && b == Operand::constant(1) &&
        c == Operand::constant(0))
      return copy(to, a);
    if (op != Op::select && !a.is_field && (unary || !b.is_field)) {
      return copy(to, Operand::constant(evaluate(op, a.value, b.value, 0)));
    }
    const auto x = graph_.largest(a);
    const auto y = graph_.largest(b);
    if (op == Op::popcount && width_for(x) <= counted_bits) return count(to, a);
    if (op == Op::popcount) return popcount(to, a, 0, width_for(x));
    if (op == Op::first_set) return first_set(to, a);
    if (op == Op::add && (x == 0 || y == 0)) return copy(to, x == 0 ? b : a);
    if (op == Op::less && std::max(x, y) >> 63U != 0) return wide_less(to, a, b);
    if (op == Op::less && to.width > 1) return copy(to, step(part(to, "less", 1), op, a, b));
    if (op == Op::select && width(a.value) > gateway_bits) a = is_set(part(to, "if", 1), a);
    return step(to, op, a, b, op == Op::select ? c : Operand{});
  }

  static Field part(const Field& of, std::string_view role, unsigned width) {
    return {concat(of.name, "_", role), width};
  }

  Operand step(const Field& to, Op op, Operand a, Operand b = {}, Operand c = {}) {
    return add_step(graph_, to.name, to.width, op, a, b, c);
  }

  Operand copy(const Field& to, Operand x) {
    if (!x.is_field) x.value &= low_bits(to.width);
    return step(to, Op::shift_right, x);
  }

  Operand slice(const Field& to, Operand x, unsigned first) {
    if (!x.is_field) return Operand::constant(x.value >> first & low_bits(to.width));
    return step(to, Op::shift_right, x, Operand::constant(first));
  }

  /// A table that writes `values[action]`, and by default the first.
  Operand table(const Field& to, std::vector<Key> keys, std::vector<Entry> entries,
                const std::vector<std::uint64_t>& values) {
    limits::entries.check(entries_ += entries.size());
    const auto target = graph_.add_value(to.name, to.width);
    Table out{
        table_names_.fresh(to.name, target), std::move(keys), {target}, {}, std::move(entries)};
    for (const auto value : values) out.actions.push_back({value & low_bits(to.width)});
    graph_.append(std::move(out));
    return Operand::field(target);
  }

  static Key key(Operand x, MatchKind kind = MatchKind::ternary) {
    return {to_index(x.value), kind};
  }

  Operand is_set(const Field& to, Operand x) {
    return table(to, {key(x)}, {{{{0, low_bits(width(x.value)), 0, 0}}, 1}}, {1, 0});
  }

  /// 64 bits leave none to spare, so the halves are compared.
  Operand wide_less(const Field& to, Operand a, Operand b) {
    const auto a_high = slice(part(to, "a_high", 32), a, 32);
    const auto b_high = slice(part(to, "b_high", 32), b, 32);
    const auto a_low = slice(part(to, "a_low", 32), a, 0);
    const auto b_low = slice(part(to, "b_low", 32), b, 0);
    std::vector<Key> keys{key(step(part(to, "below", 1), Op::less, a_high, b_high)),
                          key(step(part(to, "above", 1), Op::less, b_high, a_high)),
                          key(step(part(to, "low", 1), Op::less, a_low, b_low))};
    return table(to, std::move(keys), {{{{0, 1, 1, 1}}, 1}, {{{1, 1, 0, 0}, {2, 1, 1, 1}}, 1}},
                 {0, 1});
  }

  Operand first_set(const Field& to, Operand x) {
    std::vector<Entry> entries;
    std::vector<std::uint64_t> values{low_bits(64)};
    for (unsigned bit = 0; bit < width_for(graph_.largest(x)); ++bit) {
      const auto one = std::uint64_t{1} << bit;
      entries.push_back({{{0, one, one, one}}, bit + 1});
      values.push_back(bit);
    }
    return table(to, {key(x)}, std::move(entries), values);
  }

  /// Counts `bits` bits from `first`, with a table for each byte and a tree of adds.
  Operand popcount(const Field& to, Operand x, unsigned first, unsigned bits) {
    if (bits <= counted_bits) return count(to, slice(part(to, "bits", bits), x, first));
    const auto half = to_index(round_up((bits + 1) / 2, counted_bits));
    const auto low = popcount(part(to, "0", width_for(half)), x, first, half);
    const auto high = popcount(part(to, "1", width_for(half)), x, first + half, bits - half);
    return step(to, Op::add, low, high);
  }

  Operand count(const Field& to, Operand x) {
    std::vector<Entry> entries;
    std::vector<std::uint64_t> values{0};
    for (std::uint64_t value = 1; value <= graph_.largest(x); ++value) {
      const auto ones = static_cast<std::uint32_t>(std::popcount(value));
      entries.push_back({{{0, low_bits(width(x.value)), value, value}}, ones});
      if (ones == values.size()) values.push_back(ones);
    }
    return table(to, {key(x, MatchKind::exact)}, std::move(entries), values);
  }

  Graph& graph_;
  Names table_names_;
  std::size_t entries_ = 0;
  std::map<std::uint64_t, Operand> constants_;  ///< The values that are known to be one.
};

/// Splits the steps that are no one instruction, and folds those on constants.
///
///     before: n = popcount(x), for 16 bits of x
///     after:  a = table(x[7:0]);  b = table(x[15:8]);  n = a + b
inline void split_steps(Graph& graph) {
  Splitter splitter(graph);
  passes::replace_each<Alu>(graph, [&](const Alu& alu) { splitter.replace(alu); });
}

/// Gives each value a field of its own, in the order of the steps, so that no step waits for a
/// field to be free.
///
///     before: s = a + b;  s = s + c
///     after:  s = a + b;  s_7 = s + c
inline void separate_fields(Graph& graph) {
  Names names;
  auto fields = graph.schema.features.size();
  for (ValueId f = 0; f < fields; ++f) {
    names.reserve(graph.values[f].name);
    graph.values[f].place = f;
  }
  for (const Operation* operation : steps_of(graph)) {
    for (const ValueId id : ids_written(*operation)) {
      Graph::Value& value = graph.values[id];
      value.home = id;
      value.place = fields++;
      value.name = names.fresh(value.name, fields);
    }
  }
}

}  // namespace innet::detail::stages
