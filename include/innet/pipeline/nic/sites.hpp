#pragma once

#include <utility>
#include <vector>

#include <innet/pipeline/graph/expand.hpp>

namespace innet::detail::nic {

/// A position in Sites::values.
using ValueId = std::uint32_t;

/// Something that a card computes, once. Its inputs come before it.
struct Value {
  enum class Kind {
    constant,
    key,     ///< A feature's.
    alu,     ///< With three inputs or, in a reduction, all its terms.
    row,     ///< What a table matched. The inputs are its keys.
    column,  ///< One output of the row that is its input.
  };
  enum class Site {
    anywhere,
    feature,    ///< It depends on one feature alone.
    reduction,  ///< The intersection or the sum of such values, in any order.
    last,
  };

  Kind kind;
  Site site;
  std::uint64_t largest = 0;  ///< A constant's value.
  std::uint32_t feature = 0;
  std::vector<ValueId> inputs{};

  Alu::Op op = Alu::Op::add;
  unsigned width = 64;  ///< Of the step's target.
  bool is_cut = false;  ///< Whether the result can pass that width.
  const Table* table = nullptr;
  std::uint32_t output = 0;
};

/// A graph's values, each with the kind of engine that can compute it. Constants are folded, and a
/// table is a row and its columns.
class Sites {
 public:
  using Kind = Value::Kind;
  using Site = Value::Site;

  explicit Sites(Graph whole) : source(std::move(whole)) {
    passes::expand_survivors(source);
    passes::expand_guards(source);
    passes::expand_argmax(source);
    holds_.resize(source.values.size());
    for (std::uint32_t f = 0; f < source.schema.features.size(); ++f) {
      holds_[f] = add({Kind::key, Site::feature, source.values[f].largest, f});
    }
    for (const Operation* operation : steps_of(source)) {
      if (const auto* table = std::get_if<Table>(operation)) {
        add_table(*table);
      } else if (const auto* alu = std::get_if<Alu>(operation)) {
        holds_[alu->target] = add_alu(alu->op, {read(alu->a), read(alu->b), read(alu->c)},
                                      source.values[alu->target].width);
      } else if (const auto* sum = std::get_if<Graph::Sum>(operation)) {
        holds_[sum->target] = reduce(Alu::Op::add, 0, sum->terms);
      } else {
        std::vector<Operand> vectors;
        for (const auto id : ids_read(*operation)) vectors.push_back(Operand::field(id));
        const auto target = ids_written(*operation)[0];
        holds_[target] = reduce(Alu::Op::bit_and, low_bits(source.values[target].width), vectors);
      }
    }
    for (const Output& output : source.outputs) outputs.push_back(holds_[output.field]);
  }

  Sites(const Sites&) = delete;  // The values point at the tables of `source`.
  Sites& operator=(const Sites&) = delete;

  Graph source;
  std::vector<Value> values;  ///< The first are the features' keys.
  std::vector<ValueId> outputs;

 private:
  ValueId add(Value value) {
    values.push_back(std::move(value));
    return to_index(values.size() - 1);
  }

  ValueId read(const Operand& x) { return x.is_field ? holds_[x.value] : constant(x.value); }

  ValueId constant(std::uint64_t value) { return add({Kind::constant, Site::anywhere, value}); }

  Value from(Kind kind, std::vector<ValueId> inputs) const {
    Value value{kind, Site::anywhere, 0, 0, std::move(inputs)};
    for (const ValueId id : value.inputs) {
      const Value& input = values[id];
      if (input.site == Site::anywhere) continue;
      const bool is_first = value.site == Site::anywhere;
      const bool same = value.site == Site::feature && value.feature == input.feature;
      value.site = input.site == Site::feature && (is_first || same) ? Site::feature : Site::last;
      value.feature = input.feature;
    }
    return value;
  }

  ValueId add_alu(Alu::Op op, std::vector<ValueId> inputs, unsigned width) {
    Value value = from(Kind::alu, std::move(inputs));
    const auto a = values[value.inputs[0]].largest;
    const auto b = values[value.inputs[1]].largest;
    const auto c = values[value.inputs[2]].largest;
    if (value.site == Site::anywhere) return constant(evaluate(op, a, b, c) & low_bits(width));

    const auto bound = greatest_result(op, a, b, c);
    value.op = op;
    value.width = width;
    value.is_cut = bound > low_bits(width);
    value.largest = std::min(bound, low_bits(width));
    return add(std::move(value));
  }

  /// A sum or an intersection of `start` and `terms`. The terms that each depend on one feature
  /// meet on their way to the last engine, which then brings in the others.
  ValueId reduce(Alu::Op op, std::uint64_t start, const std::vector<Operand>& terms) {
    std::vector<ValueId> early;
    std::vector<ValueId> late;
    for (const Operand& term : terms) {
      const ValueId id = read(term);
      const Site site = values[id].site;
      if (site == Site::anywhere) start = evaluate(op, start, values[id].largest, 0);
      if (site != Site::anywhere) (site == Site::feature ? early : late).push_back(id);
    }
    if (start != 0 || op != Alu::Op::add || early.size() + late.size() == 0)
      early.push_back(constant(start));
    if (Value all = from(Kind::alu, early); all.site == Site::last) {
      all.site = Site::reduction;
      all.op = op;
      all.largest = op == Alu::Op::add ? 0 : start;
      for (const ValueId id : early)
        all.largest = greatest_result(op, all.largest, values[id].largest, 0);
      for (ValueId& id : all.inputs) {
        // A column that is a term is stored in its place in the vector. For a narrow term of a wide
        // sum that would be two words a row, so it is stored as it is, and copied.
        const bool is_narrow =
            values[id].kind == Kind::column && values[id].largest <= low_bits(32);
        if (is_narrow && all.largest > low_bits(32))
          id = add_alu(op, {id, constant(0), constant(0)}, 64);
      }
      early = {add(std::move(all))};
    }
    early.insert(early.end(), late.begin(), late.end());
    // In pairs, so that the partial sums stay narrow.
    for (std::size_t i = 0; i + 1 < early.size(); i += 2) {
      early.push_back(add_alu(op, {early[i], early[i + 1], constant(0)}, 64));
    }
    return early.back();
  }

  void add_table(const Table& table) {
    std::vector<ValueId> keys;
    keys.reserve(table.keys.size());
    for (const Key& key : table.keys) keys.push_back(holds_[key.field]);
    Value row = from(Kind::row, std::move(keys));
    if (row.site == Site::anywhere || table.entries.empty()) {
      const auto& action = look_up(table, [&](FieldId key) { return values[holds_[key]].largest; });
      for (std::size_t i = 0; i < action.size(); ++i)
        holds_[table.outputs[i]] = constant(action[i]);
      return;
    }
    row.table = &table;
    const ValueId id = add(std::move(row));
    for (std::uint32_t i = 0; i < table.outputs.size(); ++i) {
      Value column = from(Kind::column, {id});
      column.output = i;
      column.largest = source.values[table.outputs[i]].largest;
      holds_[table.outputs[i]] = add(std::move(column));
    }
  }

  std::vector<ValueId> holds_;  ///< For each value of `source`, the one that stands for it here.
};

}  // namespace innet::detail::nic
