#pragma once

#include <string>
#include <vector>

#include <innet/codegen/generated/tna.hpp>
#include <innet/codegen/p4/common.hpp>

/// Scripts for bfrt_python: targets/tna/entries.py, and then calls of its functions.
namespace innet::detail::tna {

/// The script's functions with `more`, and a check that the switch has each table of the pipeline.
inline void begin_script(Writer& out, const Pipeline& lowered, const std::string& name,
                         std::string_view more = "") {
  out.raw(generated::tna_entries_py);
  if (!more.empty()) out.raw(concat("\n\n", more));
  out.line();
  out.line();
  for (const Table* table : tables_of(lowered)) {
    if (table->keys.empty()) continue;
    std::vector<std::string> kinds;
    std::vector<unsigned> widths;
    for (const auto& [field, kind] : table->keys) {
      kinds.push_back(concat('"', p4::kind_name(kind), '"'));
      widths.push_back(lowered.fields[field].width);
    }
    for (const FieldId field : table->outputs) widths.push_back(lowered.fields[field].width);
    out.list(concat("expect(\"", name, "_", table->name, "\", ["), kinds,
             concat("], [", join(widths, ", "), "])"));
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

/// The table that `control::versioned` adds.
inline std::string version_table(const std::string& name) {
  return concat('"', name, "_version\"");
}

/// Follows `write_entries` for a versioned pipeline, since an update may have left the other one.
inline void write_first_version(Writer& out, const std::string& name) {
  out.line();
  out.line("Table(", version_table(name), ").set_default([0])");
}

inline void write_update(Writer& out, const Pipeline& lowered, const std::string& name) {
  begin_script(out, lowered, name, generated::tna_update_py);
  out.line();
  out.line("update = Update(", version_table(name), ")");
  for (const Table* table : tables_of(lowered)) {
    if (table->capacity > 0 && !table->keys.empty())
      write_table_call(out, "update.install", lowered, *table, name);
  }
  out.line();
  out.line("update.finish()");
}

}  // namespace innet::detail::tna
