#pragma once

#include <bit>
#include <map>
#include <optional>
#include <vector>

#include <innet/pipeline/stages/lower_steps.hpp>

namespace innet::detail::stages {

/// An exact table with an entry for each combination of `keys` that does not give what all zeros
/// do. `values_of` gives the outputs for a value of each key.
template <class ValuesOf>
Table tabulate(const Graph& graph, Table table, const ValuesOf& values_of) {
  std::map<std::vector<std::uint64_t>, std::uint32_t> actions;
  for (std::uint64_t all = 0; all <= low_bits(key_width(graph, table)); ++all) {
    Entry entry{};
    std::vector<std::uint64_t> keys;
    auto rest = all;
    for (const Key& key : table.keys) {
      const auto width = graph.values[key.field].width;
      keys.push_back(rest & low_bits(width));
      entry.matches.push_back(
          {to_index(keys.size() - 1), low_bits(width), keys.back(), keys.back()});
      rest >>= width;
    }
    const auto [action, is_new] = actions.try_emplace(values_of(keys), to_index(actions.size()));
    if (is_new) table.actions.push_back(action->first);
    entry.action = action->second;
    if (entry.action != 0) table.entries.push_back(std::move(entry));
  }
  return table;
}

/// Counts the results of comparisons by a table. To add them would link the fields of all those
/// comparisons into one group of containers.
///
///     before: a = x < y;  b = x < z;  c = y < z;  s = a + b;  votes = s + c
///     after:  a = x < y;  b = x < z;  c = y < z;  votes = table(a, b, c)
inline void count_signs(Graph& graph) {
  constexpr std::size_t most_signs = 8;
  auto reads = count_reads(graph, graph.values.size());
  std::vector<std::vector<Key>> signs(graph.values.size());  // Those that each value is the sum of.
  for (const Operation* step : steps_of(graph)) {
    const auto* alu = std::get_if<Alu>(step);
    if (alu == nullptr) continue;
    const auto& [op, target, a, b, c] = *alu;
    const auto width = graph.values[target].width;
    if (op == Op::less && width == 1) signs[target] = {{target, MatchKind::exact}};
    if (op != Op::add || !a.is_field || !b.is_field || reads[a.value] + reads[b.value] > 2)
      continue;
    const auto count = signs[a.value].size() + signs[b.value].size();
    if (signs[a.value].empty() || signs[b.value].empty() || count > most_signs ||
        count > low_bits(width))
      continue;
    signs[target] = std::exchange(signs[a.value], {});
    for (const Key& key : std::exchange(signs[b.value], {})) signs[target].push_back(key);
    reads[a.value] = reads[b.value] = 0;
  }

  Names names;
  for (const Table* table : tables_of(graph)) names.reserve(table->name);
  passes::replace_each<Alu>(graph, [&](const Alu& alu) {
    if (alu.op == Op::add && reads[alu.target] == 0) return;
    if (alu.op != Op::add || signs[alu.target].empty()) return graph.ingress.push_back(alu);
    const auto name = names.fresh(graph.values[alu.target].name, alu.target);
    graph.append(tabulate(graph, {name, signs[alu.target], {alu.target}}, [](const auto& bits) {
      return std::vector{std::accumulate(bits.begin(), bits.end(), std::uint64_t{0})};
    }));
  });
}

/// Copies the signs that a table matches into a few bytes, if they are more than the crossbar can
/// bring from the tops of their containers. That costs a stage.
///
///     before: k = table(s0, ..., s15)
///     after:  t0, ..., t7 = table(s0, ..., s7);  t8, ..., t15 = table(s8, ..., s15)
///             k = table(t0, ..., t15)
inline void gather_signs(Graph& graph) {
  constexpr std::size_t on_the_crossbar = 15;
  constexpr std::size_t in_a_byte = 8;
  std::map<ValueId, std::size_t> signs;  // Numbered in the order in which they are written.
  for (const Operation* step : steps_of(graph)) {
    const auto* alu = std::get_if<Alu>(step);
    if (alu != nullptr && alu->op == Op::less) signs.emplace(alu->target, signs.size());
  }
  Names names;
  for (const Table* table : tables_of(graph)) names.reserve(table->name);
  std::multimap<ValueId, Table> gatherers;  // By the last sign of each.
  for_each_table(graph, [&](Table& table) {
    const auto is_sign = [&](const Key& key) { return signs.contains(key.field); };
    if (table.keys.size() <= on_the_crossbar ||
        !std::all_of(table.keys.begin(), table.keys.end(), is_sign))
      return;
    for (std::size_t first = 0; first < table.keys.size(); first += in_a_byte) {
      Table own{names.fresh(concat(table.name, "_signs_", first), graph.values.size())};
      for (auto k = first; k < std::min(first + in_a_byte, table.keys.size()); ++k) {
        auto& sign = table.keys[k].field;
        own.keys.push_back({sign, MatchKind::exact});
        own.outputs.push_back(sign = graph.add_value(graph.values[sign].name, 1));
      }
      const auto is_earlier = [&](Key a, Key b) { return signs[a.field] < signs[b.field]; };
      gatherers.emplace(std::max_element(own.keys.begin(), own.keys.end(), is_earlier)->field,
                        tabulate(graph, own, [](const auto& bits) { return bits; }));
    }
  });
  passes::replace_each<Alu>(graph, [&](const Alu& alu) {
    graph.ingress.emplace_back(alu);
    for (auto [own, end] = gatherers.equal_range(alu.target); own != end; ++own)
      graph.ingress.emplace_back(std::move(own->second));
  });
}

/// Moves a sum's constant into the data of one of its tables. It follows `match_widths`.
///
///     before: a = table(x: 1 or 2);  s = a + b;  t = s + 5
///     after:  a = table(x: 6 or 7);  s = a + b;  t = s + 0
inline void fold_constants(Graph& graph) {
  struct Column {
    Table* table;
    std::size_t position;
  };
  const auto reads = count_reads(graph, graph.values.size());
  // For each value, a table's output that counts toward it and nothing else.
  std::vector<std::optional<Column>> columns(graph.values.size());
  const auto column_of = [&](const Operand& x) {
    return x.is_field && reads[x.value] == 1 ? columns[x.value] : std::nullopt;
  };
  for (auto* section : {&graph.ingress, &graph.egress}) {
    for (Operation& step : *section) {
      if (auto* table = std::get_if<Table>(&step)) {
        for (std::size_t i = 0; i < table->outputs.size(); ++i)
          columns[table->outputs[i]] = Column{table, i};
        continue;
      }
      auto& [op, target, a, b, c] = std::get<Alu>(step);
      if (op != Op::add) continue;
      if (!column_of(a)) std::swap(a, b);
      const auto column = columns[target] = column_of(a);
      if (!column || b.is_field) continue;
      for (auto& action : column->table->actions) {
        auto& value = action[column->position];
        value = (value + b.value) & low_bits(graph.values[target].width);
      }
      b.value = 0;
    }
  }
}

}  // namespace innet::detail::stages
