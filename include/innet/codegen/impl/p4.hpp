#pragma once

#include <vector>

#include <innet/codegen/p4.hpp>
#include <innet/codegen/v1model/program.hpp>

namespace innet {

INNET_API void emit_p4_control(std::ostream& out, const Pipeline& pipeline,
                               const P4Options& options) {
  detail::p4::check_emittable(pipeline, options.name);
  detail::Writer writer(out);
  const detail::p4::AroundModel around(pipeline, options);
  detail::p4::ControlWriter(writer, pipeline, options.name).run_alone();
  around.write(writer);
  detail::finish_output(out);
}

INNET_API void emit_p4(std::ostream& out, const Pipeline& pipeline, const P4Options& options) {
  detail::p4::check_emittable(pipeline, options.name);
  detail::Writer writer(out);
  detail::p4::ProgramWriter(writer, pipeline, options).run({writer, pipeline, options.name});
  detail::finish_output(out);
}

INNET_API void emit_bmv2_commands(std::ostream& out, const Pipeline& pipeline,
                                  const P4Options& options) {
  detail::p4::check_emittable(pipeline, options.name);
  const auto policy = detail::p4::policy_commands(pipeline, options);
  detail::Writer writer(out);
  for (const Table* table : detail::tables_of(pipeline)) {
    const auto name = detail::concat(options.name, "_", table->name);
    std::vector<std::string> parameters;
    parameters.reserve(table->actions.size());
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
  writer.raw(policy);
  detail::finish_output(out);
}

}  // namespace innet
