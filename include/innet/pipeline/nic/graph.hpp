#pragma once

#include <vector>

#include <innet/pipeline/pipeline.hpp>

namespace innet::detail::nic {

/// A position in Graph::values.
using ValueId = std::uint32_t;

/// Something that a pipeline computes, once. Its inputs come before it.
struct Value {
  enum class Kind {
    constant,
    key,     ///< A feature's.
    alu,     ///< With three inputs.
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
  unsigned uses = 0;

  Alu::Op op = Alu::Op::add;
  unsigned width = 64;  ///< Of the step's target,
  bool is_cut = false;  ///< and whether the result can pass it.
  const Table* table = nullptr;
  std::uint32_t output = 0;
};

/// A well-formed pipeline as values, each with the kind of engine that can compute it.
class Graph {
 public:
  using Kind = Value::Kind;
  using Site = Value::Site;

  explicit Graph(const Pipeline& pipeline) : holds_(pipeline.fields.size()) {
    for (std::uint32_t f = 0; f < pipeline.schema.features.size(); ++f) {
      holds_[f] = add({Kind::key, Site::feature, low_bits(pipeline.fields[f].width), f});
    }
    for (const Step* step : steps_of(pipeline)) {
      if (const auto* alu = std::get_if<Alu>(step)) {
        holds_[alu->target] = add_alu(*alu, pipeline.fields[alu->target].width);
      } else {
        add_table(std::get<Table>(*step));
      }
    }
    for (const Output& output : pipeline.outputs) {
      ++values[outputs.emplace_back(holds_[output.field])].uses;
    }
    for (Value& value : values) {
      if (reduces(value)) value.site = Site::reduction;
    }
  }

  std::vector<Value> values;  ///< The first are the features' keys.
  std::vector<ValueId> outputs;

 private:
  ValueId add(Value value) {
    for (const ValueId input : value.inputs) ++values[input].uses;
    values.push_back(std::move(value));
    return to_index(values.size() - 1);
  }

  ValueId constant(std::uint64_t value) { return add({Kind::constant, Site::anywhere, value}); }

  Value from(Kind kind, std::vector<ValueId> inputs) const {
    Value value{kind, Site::anywhere, 0, 0, std::move(inputs)};
    for (const ValueId id : value.inputs) {
      const Value& input = values[id];
      if (input.site == Site::anywhere) continue;
      const bool same = value.site == input.site && value.feature == input.feature;
      value.site = value.site == Site::anywhere || same ? input.site : Site::last;
      value.feature = input.feature;
    }
    return value;
  }

  ValueId add_alu(const Alu& alu, unsigned width) {
    const auto read = [&](const Operand& x) {
      return x.is_field ? holds_[x.value] : constant(x.value);
    };
    Value value = from(Kind::alu, {read(alu.a), read(alu.b), read(alu.c)});
    const auto a = values[value.inputs[0]].largest;
    const auto b = values[value.inputs[1]].largest;
    const auto c = values[value.inputs[2]].largest;
    if (value.site == Site::anywhere) return constant(evaluate(alu.op, a, b, c) & low_bits(width));

    const bool wraps = alu.op == Alu::Op::add && a + b < a;
    const auto bound = wraps ? low_bits(64) : upper_bound(alu.op, a, b, c);
    value.op = alu.op;
    value.width = width;
    value.is_cut = wraps || bound > low_bits(width);
    value.largest = std::min(bound, low_bits(width));
    return add(std::move(value));
  }

  /// Of a step's result, given those of its operands.
  static std::uint64_t upper_bound(Alu::Op op, std::uint64_t a, std::uint64_t b, std::uint64_t c) {
    if (op == Alu::Op::add || op == Alu::Op::shift_right) return evaluate(op, a, b, c);
    if (op == Alu::Op::shift_left && width_for(a) + b <= 64) return a << b;
    if (op == Alu::Op::select) return std::max(b, c);
    if (op == Alu::Op::bit_and) return std::min(a, b);
    return op == Alu::Op::less ? 1 : low_bits(64);
  }

  void add_table(const Table& table) {
    std::vector<ValueId> keys;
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
      for (const auto& action : table.actions) column.largest = std::max(column.largest, action[i]);
      holds_[table.outputs[i]] = add(std::move(column));
    }
  }

  /// A sum that can overflow is not one, since sums share words on their way.
  bool reduces(const Value& value) const {
    if (value.kind != Kind::alu || value.site != Site::last) return false;
    const auto joins = [&](const Value& input) {
      return input.site == Site::reduction ? input.op == value.op && input.uses == 1
                                           : input.site != Site::last;
    };
    return (value.op == Alu::Op::bit_and || (value.op == Alu::Op::add && !value.is_cut)) &&
           joins(values[value.inputs[0]]) && joins(values[value.inputs[1]]);
  }

  std::vector<ValueId> holds_;  ///< For each field, its current value.
};

}  // namespace innet::detail::nic
