#pragma once

#include <map>
#include <set>
#include <vector>

#include <innet/pipeline/analysis/runs.hpp>
#include <innet/pipeline/graph/operations.hpp>

/// Turns the search for a surviving bit, and the table on its position, into one ternary table.
/// Path vectors are then codes like any others, as `find_layers` wants.
namespace innet::detail::passes {

/// Up to 64 bits of a search: the ids of the vectors that are intersected, and their common width.
struct PathWord {
  std::set<FieldId> vectors;
  unsigned width = 64;
};

/// For each id that a table writes, the bits that all of its actions set.
inline std::map<FieldId, std::uint64_t> bits_always_set(const std::vector<const Table*>& tables) {
  std::map<FieldId, std::uint64_t> always;
  for (const Table* table : tables) {
    for (std::size_t i = 0; i < table->outputs.size(); ++i) {
      auto& bits = always[table->outputs[i]] = low_bits(64);
      for (const auto& action : table->actions) bits &= action[i];
    }
  }
  return always;
}

/// `table` is keyed on the position of the first survivor of `words`, in `width` bits. This keys it
/// on the vectors themselves, with an entry for each bit, unless its entries are not intervals.
///
/// It assumes nothing of what the vectors hold, so the two agree even where no bit survives or
/// several do.
inline void key_on_vectors(Table& table, unsigned width, const std::vector<PathWord>& words,
                           std::map<FieldId, std::uint64_t>& always_set) {
  const auto runs = runs_of(table, width);
  if (!runs) return;
  const auto action_at = [&](std::uint64_t position) {
    return run_at(*runs, position & low_bits(width)).value;
  };
  std::map<FieldId, std::uint32_t> key_of;
  for (const PathWord& word : words) {
    for (const FieldId vector : word.vectors) key_of[vector];
  }
  table = {table.name, {}, table.outputs, std::move(table.actions)};
  table.default_action = action_at(64 * (words.size() - 1) - 1);
  for (auto& [vector, key] : key_of) {
    key = to_index(table.keys.size());
    table.keys.push_back({vector, MatchKind::ternary});
  }
  for (std::size_t w = 0; w < words.size(); ++w) {
    for (unsigned bit = 0; bit < words[w].width; ++bit) {
      const auto mask = std::uint64_t{1} << bit;
      Entry& entry = table.entries.emplace_back(Entry{{}, action_at(64 * w + bit)});
      for (const FieldId vector : words[w].vectors) {
        if ((always_set[vector] & mask) == 0)
          entry.matches.push_back({key_of[vector], mask, mask, mask});
      }
    }
  }
}

/// Drops from a Graph or a Pipeline of `ids` values or fields each step whose result nothing reads.
/// Tables stay.
template <class Program>
void drop_unread(Program& program, std::size_t ids) {
  std::vector<bool> live(ids);
  for (const Output& output : program.outputs) live[output.field] = true;
  for (auto* section : {&program.egress, &program.ingress}) {
    auto steps = std::exchange(*section, {});
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
      const auto written = ids_written(*step);
      if (!std::holds_alternative<Table>(*step) && !live[written[0]]) continue;
      for (const FieldId id : written) live[id] = false;
      for (const FieldId id : ids_read(*step)) live[id] = true;
      section->push_back(std::move(*step));
    }
    std::reverse(section->begin(), section->end());
  }
}

///     before: p = survivor({a, b});  y = table(p), with an entry for each position
///     after:  y = table(a, b), whose entry n needs bit n of both
inline void match_survivors(Graph& graph) {
  std::map<ValueId, std::vector<PathWord>> searches;
  for (const Operation* operation : steps_of(graph)) {
    const auto* search = std::get_if<Graph::Survivor>(operation);
    for (std::size_t w = 0; search != nullptr && w < search->words.size(); ++w) {
      const auto& own = search->words[w];
      auto& [vectors, width] =
          searches[search->target].emplace_back(PathWord{{own.begin(), own.end()}});
      for (const ValueId vector : vectors) width = std::min(width, graph.values[vector].width);
    }
  }
  if (searches.empty()) return;
  auto always_set = bits_always_set(tables_of(graph));
  for_each_table(graph, [&](Table& table) {
    if (table.keys.size() == 1 && searches.contains(table.keys[0].field)) {
      key_on_vectors(table, key_width(graph, table), searches[table.keys[0].field], always_set);
    }
  });
  drop_unread(graph, graph.values.size());
}

}  // namespace innet::detail::passes
