#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace innet {

/// A position in Pipeline::fields.
using FieldId = std::uint32_t;

enum class MatchKind { exact, prefix, ternary, range };

struct Key {
  FieldId field;
  MatchKind kind;
  bool operator==(const Key&) const = default;
};

/// A condition on one key of a table: `low <= (value & mask) <= high`.
/// A range or exact key has all its bits in the mask. Any but a range has `low == high`.
struct Match {
  std::uint32_t key;  ///< A position in Table::keys.
  std::uint64_t mask;
  std::uint64_t low;
  std::uint64_t high;

  bool holds(std::uint64_t value) const { return low <= (value & mask) && (value & mask) <= high; }
  bool operator==(const Match&) const = default;
};

struct Entry {
  std::vector<Match> matches;  ///< By ascending key. A key that is left out matches anything.
  std::uint32_t action;        ///< A position in Table::actions.
  bool operator==(const Entry&) const = default;
};

/// A match-action table. Every action writes one value to each of the table's outputs.
struct Table {
  std::string name;
  std::vector<Key> keys{};
  std::vector<FieldId> outputs{};
  std::vector<std::vector<std::uint64_t>> actions{};
  std::vector<Entry> entries{};  ///< By priority: the first that matches wins.
  std::uint32_t default_action = 0;
  std::size_t capacity = 0;  ///< The entries to reserve room for, if more than it has.
};

namespace detail {

/// The entries that a switch must have room for.
inline std::size_t reserved_entries(const Table& table) {
  return std::max(table.capacity, table.entries.size());
}

/// The greatest value that any action writes to each output.
inline std::vector<std::uint64_t> largest_outputs(const Table& table) {
  std::vector<std::uint64_t> largest(table.outputs.size());
  for (const auto& action : table.actions) {
    for (std::size_t i = 0; i < std::min(action.size(), largest.size()); ++i) {
      largest[i] = std::max(largest[i], action[i]);
    }
  }
  return largest;
}

/// The values that `table` writes, where `read(field)` gives a field's value.
template <class Read>
const std::vector<std::uint64_t>& look_up(const Table& table, const Read& read) {
  const auto holds = [&](const Match& match) {
    return match.holds(read(table.keys[match.key].field));
  };
  for (const Entry& entry : table.entries) {
    if (std::all_of(entry.matches.begin(), entry.matches.end(), holds)) {
      return table.actions[entry.action];
    }
  }
  return table.actions[table.default_action];
}

}  // namespace detail
}  // namespace innet
