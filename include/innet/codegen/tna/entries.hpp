#pragma once

#include <string>
#include <vector>

#include <innet/codegen/generated/tna.hpp>
#include <innet/codegen/p4/common.hpp>

namespace innet::detail::tna {

inline void write_load(Writer& out, const Pipeline& pipeline, const Table& table,
                       std::string_view control, const std::string& name) {
  std::vector<std::string> kinds;
  kinds.reserve(table.keys.size());
  for (const Key& key : table.keys) kinds.push_back(concat('"', p4::kind_name(key.kind), '"'));
  out.line();
  out.list(concat("load(\"", control, "\", \"", name, "\", ["), kinds, "], [");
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
  out.raw(generated::tna_entries_py);
  out.line();
  for (const auto* section : {&lowered.ingress, &lowered.egress}) {
    for (const Step& step : *section) {
      const auto* table = std::get_if<Table>(&step);
      if (table == nullptr || table->keys.empty()) continue;
      write_load(out, lowered, *table, section == &lowered.ingress ? "Ingress" : "Egress",
                 concat(name, "_", table->name));
    }
  }
}

}  // namespace innet::detail::tna
