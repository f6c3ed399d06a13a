#pragma once

#include <ostream>
#include <string>
#include <vector>

#include <innet/codegen/bmv2_cli.hpp>
#include <innet/codegen/v1model/program.hpp>

/// P4 for the v1model architecture, and its entries for BMv2. See docs/p4.md.
/// Each function throws Error, before it writes anything, for a pipeline that it cannot express.
/// Like every emitter, it flushes the stream, and throws Error if that has failed.
namespace innet {

/// For the program and its entries, which must be given the same.
struct P4Options {
  /// Begins the name of every type, control and table, so that one program can hold two models.
  std::string name = "innet";
};

/// The control `innet_model` and its two structs, to include in a program of your own.
/// It runs both sections.
inline void emit_p4_control(std::ostream& out, const Pipeline& pipeline,
                            const P4Options& options = {}) {
  detail::p4::check_emittable(pipeline, options.name);
  detail::Writer writer(out);
  detail::p4::ControlWriter(writer, pipeline, options.name).run_alone();
  detail::finish_output(out);
}

/// A whole program, which runs any egress steps in egress. It answers requests and, if every
/// feature has a packet field, labels all other packets too.
inline void emit_p4(std::ostream& out, const Pipeline& pipeline, const P4Options& options = {}) {
  detail::p4::check_emittable(pipeline, options.name);
  detail::Writer writer(out);
  detail::p4::ProgramWriter(writer, pipeline, options.name).run({writer, pipeline, options.name});
  detail::finish_output(out);
}

/// One `table_add` line for each entry, for simple_switch_CLI. They suit both forms of the program.
inline void emit_bmv2_commands(std::ostream& out, const Pipeline& pipeline,
                               const P4Options& options = {}) {
  detail::p4::check_emittable(pipeline, options.name);
  detail::Writer writer(out);
  for (const Table* table : detail::tables_of(pipeline)) {
    const auto name = detail::concat(options.name, "_", table->name);
    std::vector<std::string> parameters;
    for (const auto& action : table->actions) parameters.push_back(detail::join(action, " "));
    const bool prioritised = detail::p4::has_priorities(*table);
    std::size_t priority = 0;  // In the CLI, the lowest number wins.
    detail::p4::for_each_entry(pipeline, *table, [&](const auto& matches, std::uint32_t action) {
      std::string keys;
      for (const Match& match : matches)
        detail::append_bmv2_key(keys, table->keys[match.key].kind, match);
      writer.line("table_add ", name, " set_", name, keys, " => ", parameters[action],
                  prioritised ? detail::concat(" ", ++priority) : "");
    });
  }
  detail::finish_output(out);
}

}  // namespace innet
