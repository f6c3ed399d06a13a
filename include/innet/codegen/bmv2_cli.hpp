#pragma once

#include <string>
#include <string_view>

#include <innet/codegen/common/writer.hpp>
#include <innet/control/entries.hpp>
#include <innet/core/bits.hpp>
#include <innet/core/error.hpp>

namespace innet {
namespace detail {

/// One key of an entry as simple_switch_CLI takes it, after a space.
inline void append_bmv2_key(std::string& line, MatchKind kind, const Match& match) {
  append(line += ' ', match.low);
  if (kind == MatchKind::range) {
    append(line += "->", match.high);
  } else if (kind != MatchKind::exact) {
    append(line += "&&&", match.mask);
  }
}

}  // namespace detail

/// One write as a line for simple_switch_CLI, without its newline. `name` is that of P4Options.
/// The CLI changes and deletes an entry only by its handle, so this throws Error if that is
/// unknown.
inline std::string bmv2_command(const control::Write& write, std::string_view name = "innet") {
  using detail::concat;
  using Kind = control::Write::Kind;
  detail::check_name_prefix(name);
  const auto& [kind, entry] = write;
  const auto table = concat(name, "_", entry.table->name);
  const auto target = concat(table, " set_", table);
  const auto parameters = detail::join(entry.parameters, " ");
  if (entry.is_default) return concat("table_set_default ", target, " ", parameters);
  if (kind != Kind::insert) {
    if (!entry.handle) detail::fail("table ", table, ": the handle of an entry is not known");
    return kind == Kind::remove
               ? concat("table_delete ", table, " ", *entry.handle)
               : concat("table_modify ", target, " ", *entry.handle, " => ", parameters);
  }

  auto line = concat("table_add ", target);
  auto given = entry.matches.begin();
  for (std::uint32_t k = 0; k < entry.table->keys.size(); ++k) {
    const auto& key = entry.table->keys[k];
    const Match any{k, 0, 0, detail::low_bits(key.width)};
    const Match& match = given != entry.matches.end() && given->key == k ? *given++ : any;
    detail::append_bmv2_key(line, key.kind, match);
  }
  line += concat(" => ", parameters);
  // In the CLI, the lowest number wins.
  if (entry.priority != 0) line += concat(" ", control::highest_priority + 1 - entry.priority);
  return line;
}

}  // namespace innet
