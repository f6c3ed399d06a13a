#pragma once

#include <ostream>
#include <set>
#include <string>

#include <innet/codegen/detail/v1model.hpp>

/// P4 for the v1model architecture, and its entries for BMv2. See docs/p4.md.
/// Each function throws Error, before it writes anything, for a pipeline that it cannot express.
namespace innet {

struct P4Options {
  /// Begins the name of every type, control and table, so that one program can hold two models.
  std::string name = "innet";
};

/// The control `innet_model` and its two structs, to include in a program of your own.
inline void emit_p4_control(std::ostream& out, const Pipeline& pipeline,
                            const P4Options& options = {}) {
  detail::p4::check_emittable(pipeline, options.name);
  detail::Writer writer(out);
  detail::p4::ControlWriter(writer, pipeline, options.name).run_alone();
}

/// A whole program around that control. It answers requests and, if every feature has a packet
/// field, labels all other packets too.
inline void emit_p4(std::ostream& out, const Pipeline& pipeline, const P4Options& options = {}) {
  detail::p4::check_emittable(pipeline, options.name);
  detail::Writer writer(out);
  detail::p4::ProgramWriter(writer, pipeline, options.name).run({writer, pipeline, options.name});
}

namespace detail::p4 {

/// An entry's keys as simple_switch_CLI takes them, each after a space.
inline std::string bmv2_keys(const Pipeline& pipeline, const Table& table, const Entry& entry) {
  std::string text;
  auto given = entry.matches.begin();
  for (std::uint32_t k = 0; k < table.keys.size(); ++k) {
    const auto [field, kind] = table.keys[k];
    const Match any{k, 0, 0, low_bits(pipeline.fields[field].width)};
    const Match& match = given != entry.matches.end() && given->key == k ? *given++ : any;
    append(text += ' ', match.low);
    if (kind == MatchKind::range) {
      append(text += "->", match.high);
    } else if (kind != MatchKind::exact) {
      append(text += "&&&", match.mask);
    }
  }
  return text;
}

}  // namespace detail::p4

/// One `table_add` line for each entry, for simple_switch_CLI. They suit both forms of the program.
inline void emit_bmv2_commands(std::ostream& out, const Pipeline& pipeline,
                               const P4Options& options = {}) {
  detail::p4::check_emittable(pipeline, options.name);
  detail::Writer writer(out);
  for (const Table* table : detail::tables_of(pipeline)) {
    const auto name = detail::concat(options.name, "_", table->name);
    const bool prioritised =
        std::any_of(table->keys.begin(), table->keys.end(),
                    [](const Key& key) { return key.kind != MatchKind::exact; });
    std::vector<std::string> parameters;
    for (const auto& action : table->actions) parameters.push_back(detail::join(action, " "));
    std::set<std::string> exact_keys;
    std::size_t priority = 0;  // In the CLI, the lowest number wins.
    for (const Entry& entry : table->entries) {
      const auto keys = detail::p4::bmv2_keys(pipeline, *table, entry);
      if (!prioritised && !exact_keys.insert(keys).second) continue;  // It could never match.
      writer.line("table_add ", name, " set_", name, keys, " => ", parameters[entry.action],
                  prioritised ? detail::concat(" ", ++priority) : "");
    }
  }
}

}  // namespace innet
