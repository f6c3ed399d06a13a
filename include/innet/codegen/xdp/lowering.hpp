#pragma once

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include <innet/codegen/xdp/bank.hpp>
#include <innet/codegen/xdp/sums.hpp>
#include <innet/pipeline/graph.hpp>
#include <innet/pipeline/graph/expand.hpp>

namespace innet::detail::xdp {

/// Keeps whole the sums of constants and tables' outputs, and expands every other operation.
inline Graph with_table_sums(Graph graph) {
  std::set<std::uint64_t> outputs;
  for (const Table* table : tables_of(graph))
    outputs.insert(table->outputs.begin(), table->outputs.end());
  const auto is_plain = [&](const Operand& x) { return !x.is_field || outputs.contains(x.value); };
  passes::expand_survivors(graph);
  passes::expand_intersections(graph);
  passes::expand_guards(graph);
  passes::expand_argmax(graph);
  passes::replace_each<Graph::Sum>(graph, [&](const Graph::Sum& sum) {
    if (!std::all_of(sum.terms.begin(), sum.terms.end(), is_plain))
      return passes::expand_sum(graph, sum);
    graph.ingress.emplace_back(sum);
  });
  return graph;
}

/// Turns the graph of any well-formed pipeline into code, operation by operation.
class Lowering {
 public:
  explicit Lowering(const Pipeline& pipeline)
      : graph_(with_table_sums(graph_of(pipeline))), fields_(graph_.values.size()) {
    auto tables = tables_of(graph_);
    std::erase_if(tables, [](const Table* table) { return table->keys.size() <= 1; });
    if (tables.size() == 1) lone_ = tables[0];
  }

  Code run() {
    for (std::size_t f = 0; f < graph_.schema.features.size(); ++f) {
      const auto last = key_range(graph_.schema.features[f]).last;
      fields_[f].term = code_.add_node(Op::input, {}, constant(f), last);
      if (width_for(last) == 64) code_.has_64_bit_keys = true;
    }
    for (const Operation* step : steps_of(graph_)) {
      const auto* const table = std::get_if<Table>(step);
      const auto is_pending = [&](const Key& key) { return pending_.contains(key.field); };
      if (table == nullptr || std::any_of(table->keys.begin(), table->keys.end(), is_pending)) {
        lower_bank();
      }
      if (const auto* sum = std::get_if<Graph::Sum>(step)) {
        sums_.hold(*sum);
        continue;
      }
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
    for (const Output& output : graph_.outputs) {
      const Value& value = fields_[output.field];
      code_.outputs.push_back(graph_.outputs.size() == 1 ? only_output(value)
                                                         : builder_.term_of(value));
    }
    return std::move(code_);
  }

 private:
  /// If it depends on the branches alone, it goes into their leaves, which spares a load.
  Term only_output(const Value& value) {
    const Term index = value.choice == none ? Term{} : builder_.choices[value.choice].index;
    if (index.is_constant() || code_.nodes[index.node].op != Op::branch) {
      return builder_.term_of(value);
    }
    for (Branch& branch : code_.branches) {
      if (branch.feature == none) branch.value = value.by_case[branch.value];
    }
    return {index.node, *std::max_element(value.by_case.begin(), value.by_case.end())};
  }

  void lower(const Alu& alu) {
    const auto read = [&](const Operand& x) {
      return x.is_field ? fields_[x.value] : Value{constant(x.value)};
    };
    const Value result = builder_.evaluate(alu.op, read(alu.a), read(alu.b), read(alu.c));
    const Value mask{constant(low_bits(graph_.values[alu.target].width))};
    fields_[alu.target] = builder_.evaluate(Alu::Op::bit_and, result, mask, {});
  }

  void lower_bank() {
    BankLowering(graph_, builder_, fields_, std::exchange(bank_, {}), lone_).run();
    pending_.clear();
  }

  Graph graph_;
  Builder builder_;
  Code& code_ = builder_.code;
  std::vector<Value> fields_;
  Sums sums_{builder_, fields_};
  std::vector<const Table*> bank_;
  const Table* lone_ = nullptr;
  std::set<ValueId> pending_;  ///< What the bank writes.
};

}  // namespace innet::detail::xdp
