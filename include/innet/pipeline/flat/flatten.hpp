#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include <innet/pipeline/analysis/runs.hpp>
#include <innet/pipeline/flat/branches.hpp>
#include <innet/pipeline/graph.hpp>
#include <innet/pipeline/graph/expand.hpp>
#include <innet/pipeline/graph/lifting.hpp>
#include <innet/schema/detail/domain.hpp>

namespace innet::detail::flat {

/// Allocates slots by liveness, from the last operation to the first. A value takes a slot where it
/// is last read, and gives it up where it is written. What is never read is left out.
class Flattener {
 public:
  /// `graph` is expanded. `inputs` are the values that no operation writes, and they take the first
  /// slots. An index that is larger than its table is made only while `memory` bytes last.
  Flattener(const Graph& graph, const std::vector<ValueId>& inputs, std::size_t memory,
            StubbedTables stubbed = {})
      : graph_(graph),
        stubbed_(std::move(stubbed)),
        memory_left_(memory),
        slot_of_(graph.values.size(), none) {
    for (const ValueId input : inputs) slot_of_[input] = out_.slots++;
  }

  Program run() {
    out_.outputs = graph_.outputs;
    for (Output& output : out_.outputs) output.field = read(output.field);
    const auto steps = steps_of(graph_);
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
      const auto* alu = std::get_if<Alu>(*step);
      alu != nullptr ? add(*alu) : add(std::get<innet::Table>(**step));
      if (std::max({out_.branches.size(), out_.numbers.size(), out_.words.size()}) >= leaf) {
        fail("the tables are past the limit of ", leaf - 1, " values");
      }
    }
    std::reverse(out_.steps.begin(), out_.steps.end());
    return std::move(out_);
  }

 private:
  static constexpr std::uint32_t none = ~std::uint32_t{0};
  static constexpr std::size_t most_growth = 15;  ///< Copies in a tree, for each entry.

  std::uint32_t read(std::uint64_t field) {
    if (slot_of_[field] != none) return slot_of_[field];
    if (free_.empty()) return slot_of_[field] = out_.slots++;
    slot_of_[field] = free_.back();
    free_.pop_back();
    return slot_of_[field];
  }

  /// `none`, if nothing reads the value.
  std::uint32_t write(FieldId field) {
    if (slot_of_[field] == none) return none;
    free_.push_back(slot_of_[field]);
    return std::exchange(slot_of_[field], none);
  }

  void add(Alu alu) {
    const auto target = write(alu.target);
    if (target == none) return;
    for (Operand* operand : {&alu.a, &alu.b, &alu.c}) {
      if (operand->is_field) operand->value = read(operand->value);
    }
    const auto mask = low_bits(graph_.values[alu.target].width);
    out_.steps.push_back({false, alu.op, target, mask, alu.a, alu.b, alu.c});
  }

  /// `source` may be a stub.
  void add(const innet::Table& source) {
    Table table{};
    table.first_target = to_index(out_.numbers.size());
    std::vector<std::size_t> kept;
    for (std::size_t i = 0; i < source.outputs.size(); ++i) {
      const auto target = write(source.outputs[i]);
      if (target == none) continue;
      out_.numbers.push_back(target);
      kept.push_back(i);
    }
    if (kept.empty()) return;
    table.outputs = to_index(kept.size());
    table.first_value = to_index(out_.words.size());
    const auto stubbed = stubbed_.find(source.outputs[0]);
    const innet::Table& whole = stubbed == stubbed_.end() ? source : *stubbed->second;
    for (const auto& action : whole.actions) {
      for (const auto i : kept) out_.words.push_back(action[i]);
    }
    add_index(source.keys, whole, table);
    out_.steps.push_back({true, {}, to_index(out_.tables.size()), 0, {}, {}, {}});
    out_.tables.push_back(table);
  }

  /// `keys` are those of `source`, as the graph's values.
  void add_index(const std::vector<Key>& keys, const innet::Table& source, Table& table) {
    std::vector<std::uint32_t> slots;
    slots.reserve(keys.size());
    for (const Key& key : keys) slots.push_back(read(key.field));
    if (slots.empty()) return add_runs({{0, source.default_action}}, table);
    if (slots.size() == 1) {
      table.slot = slots[0];
      if (const auto runs = runs_of(source, graph_.values[keys[0].field].width)) {
        return add_runs(*runs, table);
      }
    }
    // A copy of an entry takes at most a branch for each match, and one to cut it from others.
    std::size_t longest = 0;
    for (const Entry& entry : source.entries) longest = std::max(longest, entry.matches.size());
    const auto bytes = (source.entries.size() + 1) * (longest + 1) * sizeof(Branch);
    const auto growth = static_cast<double>(std::min(most_growth, memory_left_ / bytes));
    const auto before = out_.branches.size();
    table.index = Index::tree;
    table.first = TreeBuilder(source, slots, growth, out_.branches).run();
    memory_left_ -= std::min(memory_left_, (out_.branches.size() - before) * sizeof(Branch));
  }

  void add_runs(const std::vector<Run>& runs, Table& table) {
    table.first = to_index(out_.numbers.size());
    const auto base = runs.size() == 1 ? 0 : runs[1].first - 1;
    const auto span = runs.back().first - base;
    if (span <= std::min(512 + 4 * runs.size(), memory_left_ / sizeof(std::uint32_t))) {
      memory_left_ -= span * sizeof(std::uint32_t);
      table.index = Index::direct;
      table.base = base;
      for (std::size_t i = 1; i < runs.size(); ++i) {
        out_.numbers.resize(table.first + (runs[i].first - base), runs[i - 1].value);
      }
      out_.numbers.push_back(runs.back().value);
    } else {
      table.index = Index::search;
      table.base = out_.words.size();
      for (const auto [first, action] : runs) {
        out_.words.push_back(first);
        out_.numbers.push_back(action);
      }
    }
    table.count = to_index(out_.numbers.size() - table.first);
  }

  const Graph& graph_;
  StubbedTables stubbed_;
  std::size_t memory_left_;
  std::vector<std::uint32_t> slot_of_;
  std::vector<std::uint32_t> free_;
  Program out_;
};

inline std::vector<Input> inputs_of(const Schema& schema) {
  std::vector<Input> inputs;
  for (const Feature& feature : schema.features) {
    const FeatureType& type = feature.type;
    const auto [first, last] = valid_numbers(feature);
    inputs.push_back({type.is_float() ? type.width() : 0,
                      type.is_integer() ? static_cast<double>(type.key(0).value()) : 0, first, last,
                      missing_key(feature), type.is_q3_13() ? type.lowest() : 0,
                      type.is_q3_13() ? type.highest() : 0});
  }
  return inputs;
}

/// How many threads share out `rows` rows: whole warps, with at most 256 MiB of slots if possible.
constexpr std::size_t threads_for(std::size_t rows, std::size_t slots) {
  const auto most = std::clamp<std::size_t>((std::size_t{1} << 25U) / slots, 1, 1U << 18U);
  return round_up(std::min(rows, most), warp);
}

inline constexpr std::size_t default_memory = std::size_t{1} << 30U;

/// The whole graph, from the keys of its features.
inline Program flatten(Graph graph, std::size_t memory = default_memory,
                       StubbedTables stubbed = {}) {
  passes::expand_all(graph);
  return Flattener(graph, identity_order(graph.schema.features.size()), memory, std::move(stubbed))
      .run();
}

}  // namespace innet::detail::flat
