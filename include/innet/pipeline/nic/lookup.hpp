#pragma once

#include <map>
#include <utility>
#include <vector>

#include <innet/pipeline/analysis/runs.hpp>
#include <innet/pipeline/nic/vector.hpp>

namespace innet::detail::nic {

/// A table as an array of words: an index, and then rows. A wide number has its low word first.
struct Lookup {
  enum class Kind {
    direct,  ///< No index. The key is the row, and the last row serves all greater keys.
    search,  ///< The index has the least key of each row.
    scan,    ///< The index has a mask, a low and a high for each key of each row but the last.
  };
  enum class Memory { local, island, external };

  /// One or two words of each row.
  struct Column {
    std::size_t offset = 0;
    std::size_t words = 1;
    std::vector<std::uint64_t> by_action{};
  };

  Kind kind = Kind::scan;
  Memory memory = Memory::local;
  std::vector<std::uint32_t> index;
  std::vector<std::uint32_t> actions;  ///< Of each row.
  std::map<ValueId, Column> values;
  std::map<std::uint32_t, Column> slots;  ///< What the table's terms bring to each, together.
  std::size_t row_words = 0;

  std::size_t words() const { return index.size() + actions.size() * row_words; }
};

inline std::size_t words_for(std::uint64_t largest) { return largest > low_bits(32) ? 2 : 1; }

inline void append_words(std::vector<std::uint32_t>& out, std::uint64_t value, std::size_t words) {
  out.push_back(static_cast<std::uint32_t>(value));
  if (words == 2) out.push_back(static_cast<std::uint32_t>(value >> 32U));
}

/// False unless the table has one key of up to 32 bits, and each entry is an interval of it.
inline bool index_by_interval(const Graph& graph, const Table& table, Lookup& lookup) {
  const auto width = graph.values[table.keys[0].field].width;
  const auto runs = table.keys.size() == 1 && width <= 32 ? runs_of(table, width) : std::nullopt;
  if (!runs) return false;
  if (const auto last = runs->back().first; last <= table.entries.size() * 3 / 2) {
    lookup.kind = Lookup::Kind::direct;
    for (std::uint64_t key = 0; key <= last; ++key) {
      lookup.actions.push_back(run_at(*runs, key).value);
    }
  } else {
    lookup.kind = Lookup::Kind::search;
    for (const auto& [first, action] : *runs) {
      lookup.index.push_back(to_index(first));
      lookup.actions.push_back(action);
    }
  }
  return true;
}

inline void index_by_entry(const Graph& graph, const Table& table, Lookup& lookup) {
  for (const Entry& entry : table.entries) {
    auto given = entry.matches.begin();
    for (std::uint32_t k = 0; k < table.keys.size(); ++k) {
      const Match match = given != entry.matches.end() && given->key == k ? *given++ : Match{};
      const auto words = words_for(low_bits(graph.values[table.keys[k].field].width));
      for (const auto part : {match.mask, match.low, match.high}) {
        append_words(lookup.index, part, words);
      }
    }
    lookup.actions.push_back(entry.action);
  }
  lookup.actions.push_back(table.default_action);
}

/// One for each row that is computed, by its value.
inline std::map<ValueId, Lookup> make_lookups(const Sites& sites, const Vector& vector) {
  std::map<ValueId, Lookup> lookups;
  const auto actions_of = [&](const Value& column) -> const auto& {
    return sites.values[column.inputs[0]].table->actions;
  };
  for (ValueId id = 0; id < sites.values.size(); ++id) {
    const Value& value = sites.values[id];
    if (!vector.computed[id]) continue;
    if (value.kind == Value::Kind::row &&
        !index_by_interval(sites.source, *value.table, lookups[id])) {
      index_by_entry(sites.source, *value.table, lookups[id]);
    } else if (value.kind == Value::Kind::column) {
      auto& column = lookups[value.inputs[0]].values[id];
      column.words = words_for(value.largest);
      for (const auto& action : actions_of(value)) column.by_action.push_back(action[value.output]);
    }
  }
  for (const auto& [id, lane] : vector.lanes) {
    for (const ValueId term : lane.terms) {
      const Value& value = sites.values[term];
      if (value.kind != Value::Kind::column) continue;
      auto& [offset, words, by_action] = lookups[value.inputs[0]].slots[lane.slot];
      words = vector.words_in(lane.slot);
      by_action.resize(actions_of(value).size(), vector.slots[lane.slot].identity());
      for (std::size_t a = 0; a < by_action.size(); ++a) {
        const auto part = lane.in_slot(actions_of(value)[a][value.output]);
        by_action[a] = lane.adds ? by_action[a] + part : by_action[a] & part;
      }
    }
  }
  for (auto& [id, lookup] : lookups) {
    for (auto* columns : {&lookup.values, &lookup.slots}) {
      for (auto& [key, column] : *columns) {
        column.offset = std::exchange(lookup.row_words, lookup.row_words + column.words);
      }
    }
  }
  return lookups;
}

}  // namespace innet::detail::nic
