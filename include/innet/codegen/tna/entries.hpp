#pragma once

#include <string>
#include <vector>

#include <innet/codegen/generated/tna.hpp>
#include <innet/codegen/p4/common.hpp>

/// Scripts for bfrt_python: targets/tna/entries.py, and then calls of its functions.
namespace innet::detail::tna {

/// The script's functions, and a check that the switch has each table of the pipeline.
inline void begin_script(Writer& out, const Pipeline& lowered, const std::string& name) {
  out.raw(generated::tna_entries_py);
  out.line();
  out.line();
  for (const Table* table : tables_of(lowered)) {
    if (table->keys.empty()) continue;
    std::vector<std::string> kinds;
    kinds.reserve(table->keys.size());
    for (const Key& key : table->keys) kinds.push_back(concat('"', p4::kind_name(key.kind), '"'));
    out.list(concat("expect(\"", name, "_", table->name, "\", ["), kinds,
             concat("], ", table->outputs.size(), ")"));
  }
}

/// Calls `function` with the table's name, its actions and its entries.
inline void write_table_call(Writer& out, std::string_view function, const Pipeline& pipeline,
                             const Table& table, const std::string& name) {
  out.line();
  out.line(function, "(\"", name, "_", table.name, "\", [");
  for (const auto& action : table.actions) out.line("    [", join(action, ", "), "],");
  out.line("], [");
  p4::for_each_entry(pipeline, table, [&](const std::vector<Match>& matches, std::uint32_t action) {
    std::vector<std::uint64_t> numbers;
    for (const auto& [key, mask, low, high] : matches) {
      const auto kind = table.keys[key].kind;
      numbers.push_back(low);
      if (kind != MatchKind::exact) numbers.push_back(kind == MatchKind::range ? high : mask);
    }
    out.line("    (", join(numbers, ", "), ", ", action, "),");
  });
  out.line("])");
}

inline void write_entries(Writer& out, const Pipeline& lowered, const std::string& name) {
  begin_script(out, lowered, name);
  for (const Table* table : tables_of(lowered)) {
    if (!table->keys.empty()) write_table_call(out, "load", lowered, *table, name);
  }
}

}  // namespace innet::detail::tna
