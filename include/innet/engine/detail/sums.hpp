#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include <innet/engine/detail/plan.hpp>
#include <innet/pipeline/analysis/layers.hpp>
#include <innet/pipeline/flat/flatten.hpp>
#include <innet/pipeline/graph/expand.hpp>

namespace innet::detail::engine {

/// Whether an expanded graph can run in 32-bit words.
inline bool fits_32_bits(const Graph& graph, const std::vector<ValueId>& inputs) {
  bool fits = true;
  const auto check = [&](std::uint64_t id) { fits = fits && graph.values[id].width <= 32; };
  std::for_each(inputs.begin(), inputs.end(), check);
  for (const Operation* operation : steps_of(graph)) {
    for_each_id(*operation, check, check);
    const auto* alu = std::get_if<Alu>(operation);
    if (alu == nullptr) continue;
    const bool shifts = alu->op == Alu::Op::shift_left || alu->op == Alu::Op::shift_right;
    fits = fits && (alu->a.value | alu->b.value | alu->c.value) <= low_bits(32) &&
           (!shifts || alu->b.value < 32);
  }
  return fits;
}

/// Divides what follows the code tables into the sums that the banks add up, and the rest. Those
/// sums are the graph's, where every term is a constant or a code table's output. An output that
/// the rest reads is a sum of one term.
struct Sums {
  std::vector<ValueId> values;  ///< For each sum, the value that it is.
  std::vector<std::uint64_t> starts;
  /// For each code table: which of its outputs add to which sum.
  std::vector<std::multimap<std::uint32_t, std::uint32_t>> outputs_by_sum;
  Graph rest;  ///< Expanded, and all in ingress. Its inputs are the sums.
  std::vector<Rival> rivals;

  Sums(const Graph& graph, const Layers& layers) : outputs_by_sum(layers.code_tables.size()) {
    // For each value that a code table writes: the table, and which of its outputs.
    std::vector<std::optional<std::pair<std::size_t, std::uint32_t>>> columns(graph.values.size());
    for (std::size_t t = 0; t < layers.code_tables.size(); ++t) {
      const auto& outputs = layers.code_tables[t]->outputs;
      for (std::uint32_t i = 0; i < outputs.size(); ++i) columns[outputs[i]] = {t, i};
    }
    const auto is_plain = [&](const Operand& x) { return !x.is_field || columns[x.value]; };

    // Sums keep the order of their values, so that a tree's sums stay next to each other.
    std::map<ValueId, std::vector<Operand>> terms;
    const auto read = [&](ValueId id) {
      if (columns[id]) terms[id] = {Operand::field(id)};
    };
    rest.values = graph.values;
    copy_claims(graph, rest);
    const auto operations = steps_of(graph);
    for (const auto n : layers.rest) {
      const auto* sum = std::get_if<Graph::Sum>(operations[n]);
      if (sum != nullptr && std::all_of(sum->terms.begin(), sum->terms.end(), is_plain)) {
        terms[sum->target] = sum->terms;
      } else {
        for (const ValueId id : ids_read(rest.ingress.emplace_back(*operations[n]))) read(id);
      }
    }
    for (const Output& output : rest.outputs) read(output.field);

    for (const auto& [id, own] : terms) {
      auto& start = starts.emplace_back();
      for (const Operand& term : own) {
        if (!term.is_field) {
          start += term.value;
          continue;
        }
        const auto [table, output] = *columns[term.value];
        outputs_by_sum[table].emplace(to_index(values.size()), output);
      }
      values.push_back(id);
    }
    find_rivals();
    passes::expand_all(rest);
  }

  std::optional<std::uint32_t> sum_of(ValueId id) const {
    const auto found = std::lower_bound(values.begin(), values.end(), id);
    if (found == values.end() || *found != id) return std::nullopt;
    return to_index(static_cast<std::size_t>(found - values.begin()));
  }

  /// Adds an action of a code table to `totals`, which begin with the sum `first`.
  template <class Word>
  void add_action(std::size_t table, const std::vector<std::uint64_t>& action, Word* totals,
                  std::uint32_t first = 0) const {
    for (const auto& [sum, output] : outputs_by_sum[table])
      totals[sum - first] += static_cast<Word>(action[output]);
  }

  /// A plan with all but a way to add up the sums.
  Plan start_plan(std::size_t memory, const StubbedTables& stubbed = {}) const {
    Plan plan;
    plan.short_words = fits_32_bits(rest, values);
    plan.program = flat::Flattener(rest, values, memory, stubbed).run();
    plan.sums = values.size();
    plan.sum_is_label = rest.ingress.empty() && rest.outputs.size() == 1 && values.size() == 1 &&
                        !rest.classes.empty();
    plan.rivals = rivals;
    plan.rivals_in_order = rivals.size() == values.size();
    for (std::uint32_t i = 0; i < rivals.size(); ++i)
      plan.rivals_in_order = plan.rivals_in_order && rivals[i].sum == i && rivals[i].label == i;
    const auto fill = [&]<class Word>(AlignedVector<Word>& words) {
      for (const auto start : starts) words.push_back(static_cast<Word>(start));
      words.resize(round_up(words.size(), lanes_of<Word>));
    };
    plan.short_words ? fill(std::get<0>(plan.starts)) : fill(std::get<1>(plan.starts));
    return plan;
  }

 private:
  void find_rivals() {
    if (rest.ingress.size() != 1 || rest.outputs.size() != 1 || rest.classes.empty()) return;
    const auto* argmax = std::get_if<Graph::Argmax>(rest.ingress.data());
    if (argmax == nullptr || argmax->target != rest.outputs[0].field) return;
    for (const auto label : argmax->order)
      rivals.push_back({*sum_of(argmax->scores[label]), label});
  }
};

}  // namespace innet::detail::engine
