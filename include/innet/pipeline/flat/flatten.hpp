#pragma once

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include <innet/pipeline/analysis/runs.hpp>
#include <innet/pipeline/flat/branches.hpp>

namespace innet::detail::flat {

/// Goes from the last step to the first. A field takes a slot where it is last read, and gives it
/// up where it is written. What is written and never read is left out.
class Flattener {
 public:
  Flattener(const Pipeline& pipeline, std::uint32_t inputs, std::size_t memory)
      : pipeline_(pipeline),
        inputs_(inputs),
        memory_left_(memory),
        slot_of_(pipeline.fields.size(), none) {
    std::iota(slot_of_.begin(), slot_of_.begin() + inputs, 0U);
    out_.slots = inputs;
  }

  Program run() {
    out_.outputs = pipeline_.outputs;
    for (Output& output : out_.outputs) output.field = read(output.field);
    const auto steps = steps_of(pipeline_);
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
      std::visit([this](const auto& one) { this->add(one); }, **step);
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
    if (field < inputs_ || slot_of_[field] == none) return slot_of_[field];
    free_.push_back(slot_of_[field]);
    return std::exchange(slot_of_[field], none);
  }

  void add(Alu alu) {
    const auto target = write(alu.target);
    if (target == none) return;
    for (Operand* operand : {&alu.a, &alu.b, &alu.c}) {
      if (operand->is_field) operand->value = read(operand->value);
    }
    const auto mask = low_bits(pipeline_.fields[alu.target].width);
    out_.steps.push_back({false, alu.op, target, mask, alu.a, alu.b, alu.c});
  }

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
    for (const auto& action : source.actions) {
      for (const auto i : kept) out_.words.push_back(action[i]);
    }
    add_index(source, table);
    out_.steps.push_back({true, {}, to_index(out_.tables.size()), 0, {}, {}, {}});
    out_.tables.push_back(table);
  }

  void add_index(const innet::Table& source, Table& table) {
    std::vector<std::uint32_t> slots;
    for (const Key& key : source.keys) slots.push_back(read(key.field));
    if (slots.empty()) return add_runs({{0, source.default_action}}, table);
    if (slots.size() == 1) {
      table.slot = slots[0];
      if (const auto runs = runs_of(source, key_width(pipeline_, source))) {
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

  const Pipeline& pipeline_;
  std::uint32_t inputs_;
  std::size_t memory_left_;
  std::vector<std::uint32_t> slot_of_;
  std::vector<std::uint32_t> free_;
  Program out_;
};

inline constexpr std::size_t default_memory = std::size_t{1} << 30U;

/// The first `inputs` fields keep their numbers. An index that is larger than
/// its table is made only while `memory` bytes last.
inline Program flatten(const Pipeline& pipeline, std::size_t inputs,
                       std::size_t memory = default_memory) {
  return Flattener(pipeline, to_index(inputs), memory).run();
}

}  // namespace innet::detail::flat
