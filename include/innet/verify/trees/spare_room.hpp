#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include <innet/pipeline/analysis/layers.hpp>

namespace innet::detail {

/// Restates a program with headroom without the trees and the classes that its model leaves spare.
///
/// It trusts no name and no position, only what the entries hold: a table that writes nothing but
/// zeros is a constant, and nothing is less than zero. So the two agree on every input.
class SpareRoomRestater {
 public:
  SpareRoomRestater(const Pipeline& pipeline, std::set<const Table*> spare)
      : pipeline_(pipeline), spare_(std::move(spare)), out_(pipeline) {
    out_.ingress.clear();
    out_.egress.clear();
    for (FieldId f = 0; f < pipeline.fields.size(); ++f) holds_.push_back({Operand::field(f)});
  }

  Pipeline run() {
    for (const Step* step : steps_of(pipeline_)) {
      std::visit([&](const auto& own) { restate(own); }, *step);
    }
    for (Output& output : out_.outputs) {
      const Operand value = holds_[output.field].operand;
      if (!value.is_field) append({Alu::Op::add, output.field, value});
      output.field = to_index(holds_[output.field].operand.value);
    }
    return std::move(out_);
  }

 private:
  struct Value {
    Operand operand;
    bool zero = false;  ///< On every input.
  };

  Value read(const Operand& x) const {
    return x.is_field ? holds_[x.value] : Value{x, x.value == 0};
  }

  /// Its keys are features or codes, which no ALU step writes.
  void restate(const Table& table) {
    bool all_zero = true;
    for (std::size_t i = 0; i < table.outputs.size(); ++i) {
      const bool zero = std::all_of(table.actions.begin(), table.actions.end(),
                                    [&](const auto& action) { return action[i] == 0; });
      holds_[table.outputs[i]].zero = zero;
      all_zero = all_zero && zero;
    }
    if (all_zero && spare_.contains(&table)) {
      for (const FieldId field : table.outputs) holds_[field].operand = Operand::constant(0);
    } else {
      std::get<Table>(out_.ingress.emplace_back(table)).capacity = 0;
    }
  }

  void restate(const Alu& alu) {
    const Value a = read(alu.a);
    const Value b = read(alu.b);
    const Value c = read(alu.c);
    const auto c_width =
        c.operand.is_field ? out_.fields[c.operand.value].width : width_for(c.operand.value);
    if (alu.op == Alu::Op::less && b.zero) {
      holds_[alu.target] = {Operand::constant(0), true};
    } else if (alu.op == Alu::Op::select && a.zero && c_width <= out_.fields[alu.target].width) {
      holds_[alu.target] = c;
    } else {
      append({alu.op, alu.target, a.operand, b.operand, c.operand});
      holds_[alu.target].zero = alu.op == Alu::Op::add && a.zero && b.zero;
    }
  }

  /// Every result gets a field of its own, since another may stand for the one that it replaces.
  void append(Alu alu) {
    const Field& field = pipeline_.fields[alu.target];
    const FieldId own = add_field(out_, field.name, field.width);
    holds_[alu.target] = {Operand::field(own)};
    alu.target = own;
    out_.ingress.emplace_back(alu);
  }

  const Pipeline& pipeline_;
  std::set<const Table*> spare_;  ///< Those that may be left out.
  Pipeline out_;
  std::vector<Value> holds_;  ///< For each of the original fields.
};

/// Nothing unless the pipeline adds up code tables that have headroom. `trees` are the model's.
inline std::optional<Pipeline> restate_spare_room(const Pipeline& pipeline, std::size_t trees) {
  const auto layers = pipeline.sum_unit > 0 ? find_layers(pipeline) : std::nullopt;
  if (!layers || trees == 0 || layers->code_tables.size() < trees) return std::nullopt;
  const auto& tables = layers->code_tables;
  const Table& first = *tables[0];
  const auto is_alu = [](const Step* step) { return std::holds_alternative<Alu>(*step); };
  if (first.capacity == 0 || first.entries.empty() || !first.entries.back().matches.empty() ||
      !std::all_of(layers->rest.begin(), layers->rest.end(), is_alu)) {
    return std::nullopt;
  }
  return SpareRoomRestater(pipeline, {tables.data() + trees, tables.data() + tables.size()}).run();
}

}  // namespace innet::detail
