#pragma once

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>
#include <vector>

#include <innet/codegen/xdp/bank.hpp>
#include <innet/codegen/xdp/sums.hpp>
#include <innet/pipeline/pipeline.hpp>

namespace innet::detail::xdp {

/// Turns any well-formed pipeline into code, step by step.
class Lowering {
 public:
  explicit Lowering(const Pipeline& pipeline)
      : pipeline_(pipeline), fields_(pipeline.fields.size()) {}

  Code run() {
    for (std::size_t f = 0; f < pipeline_.schema.features.size(); ++f) {
      const auto last = key_range(pipeline_.schema.features[f]).last;
      fields_[f].term = code_.add_node(Op::input, {}, constant(f), last);
    }
    for (const Step* step : steps_of(pipeline_)) {
      const auto* const table = std::get_if<Table>(step);
      const auto is_pending = [&](const Key& key) { return pending_.contains(key.field); };
      if (table == nullptr || std::any_of(table->keys.begin(), table->keys.end(), is_pending)) {
        lower_bank();
      }
      if (table == nullptr && sums_.hold(std::get<Alu>(*step))) continue;
      sums_.release();
      if (table == nullptr) {
        lower(std::get<Alu>(*step));
      } else {
        bank_.push_back(table);
        pending_.insert(table->outputs.begin(), table->outputs.end());
      }
    }
    sums_.release();
    lower_bank();
    for (const Output& output : pipeline_.outputs) {
      code_.outputs.push_back(builder_.term_of(fields_[output.field]));
    }
    return std::move(code_);
  }

 private:
  void lower(const Alu& alu) {
    const auto read = [&](const Operand& x) {
      return x.is_field ? fields_[x.value] : Value{constant(x.value)};
    };
    const Value result = builder_.evaluate(alu.op, read(alu.a), read(alu.b), read(alu.c));
    const Value mask{constant(low_bits(pipeline_.fields[alu.target].width))};
    fields_[alu.target] = builder_.evaluate(Alu::Op::bit_and, result, mask, {});
  }

  void lower_bank() {
    BankLowering(pipeline_, builder_, fields_, std::exchange(bank_, {})).run();
    pending_.clear();
  }

  const Pipeline& pipeline_;
  Builder builder_;
  Code& code_ = builder_.code;
  std::vector<Value> fields_;
  Sums sums_{pipeline_, builder_, fields_};
  std::vector<const Table*> bank_;
  std::set<FieldId> pending_;  ///< What the bank writes.
};

}  // namespace innet::detail::xdp
