#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include <innet/pipeline/table.hpp>

/// A pipeline as a controller sees it: entries, and writes that change them. See
/// docs/reference/control.md.
namespace innet::control {

/// What the program fixes of a table.
struct TableLayout {
  /// A field of the pipeline that the table matches.
  struct Key {
    std::string field;
    unsigned width;
    MatchKind kind;
  };

  std::string name;  ///< As in the pipeline. In P4 it follows the program's name and `_`.
  std::vector<Key> keys{};
  std::vector<unsigned> parameter_widths{};
  std::size_t capacity = 0;  ///< The most entries, the default aside.

  /// Whether entries can overlap, and so need priorities.
  bool has_priorities() const {
    return std::any_of(keys.begin(), keys.end(),
                       [](const Key& key) { return key.kind != MatchKind::exact; });
  }
};

/// Of an entry. In BMv2, where the lowest number wins, it becomes 1.
inline constexpr std::uint32_t highest_priority = 1U << 30U;

/// One entry on a switch. Its table, matches and priority together identify it, as in P4Runtime.
struct TableEntry {
  std::shared_ptr<const TableLayout> table;
  std::vector<Match> matches{};  ///< By ascending key. One that would match anything is left out.
  /// From 1 to `highest_priority`, and the higher wins. It is 0 in a table that has none.
  std::uint32_t priority = 0;
  std::vector<std::uint64_t> parameters{};
  bool is_default = false;  ///< A default has no matches and no priority, and is only modified.
  std::optional<std::uint64_t> handle{};  ///< The switch's own name for it, if that is known.
};

/// One change to a switch.
struct Write {
  enum class Kind { insert, modify, remove };
  Kind kind;
  TableEntry entry;
};

/// What puts a policy in a switch. `install_policy` and `change_policy` make it.
struct PolicyWrites {
  /// The port of each clone session that a mirror uses, by its id. They come first. An id always
  /// has the same port, so one that the switch has already needs no write.
  std::map<std::uint32_t, std::uint32_t> sessions{};
  /// Each must be done before the next begins. Inserts go in order, so that BMv2 gives each the
  /// handle that later changes carry.
  std::vector<std::vector<Write>> steps{};
};

/// What a controller implements. Each call returns once the switch has made the write, and throws
/// if it has not. `insert` may return a handle, which comes back in later writes to that entry.
template <class Writer>
concept TableWriter = requires(Writer& writer, const TableEntry& entry) {
  writer.insert(entry);
  writer.modify(entry);
  writer.remove(entry);
};

/// Is told of a write once the switch has made it.
using OnMade = std::function<void(const Write&)>;

/// A writer that also takes many writes at once. It may reorder neighbours of one kind.
template <class Writer>
concept BatchWriter = TableWriter<Writer> &&
    requires(Writer& writer, std::span<const Write> writes, const OnMade& made) {
  writer.write(writes, made);
};

/// Makes one write. Returns the entry's handle, if it has one.
template <TableWriter Writer>
std::optional<std::uint64_t> send(const Write& write, Writer& writer) {
  if (write.kind == Write::Kind::modify) {
    writer.modify(write.entry);
  } else if (write.kind == Write::Kind::remove) {
    writer.remove(write.entry);
  } else if constexpr (std::is_void_v<decltype(writer.insert(write.entry))>) {
    writer.insert(write.entry);
  } else {
    return writer.insert(write.entry);
  }
  return write.entry.handle;
}

}  // namespace innet::control
