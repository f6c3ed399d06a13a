#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include <innet/pipeline/analysis/layers.hpp>
#include <innet/pipeline/graph/expand.hpp>

namespace innet::detail::engine {

/// Divides what follows the code tables into the sums that the banks add up, and the rest. Those
/// sums are the graph's, where every term is a constant or a code table's output. An output that
/// the rest reads is a sum of one term.
struct Sums {
  std::vector<ValueId> values;  ///< For each sum, the value that it is.
  std::vector<std::uint64_t> starts;
  /// For each code table: which of its outputs add to which sum.
  std::vector<std::multimap<std::uint32_t, std::uint32_t>> outputs_by_sum;
  Graph rest;  ///< Expanded, and all in ingress. Its inputs are the sums.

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
    passes::expand_all(rest);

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
  }
};

}  // namespace innet::detail::engine
