#pragma once

#include <string>

#include <boost/crc.hpp>

#include <innet/codegen/tna.hpp>
#include <innet/codegen/tna/policy.hpp>
#include <innet/driver/compile/policy_tables.hpp>
#include <innet/driver/files/destination.hpp>
#include <innet/io/deployment.hpp>

namespace innet::detail {

/// Of all that gives a lowered pipeline's entries their meaning, which is all but the entries.
inline std::uint32_t checksum_of(const Pipeline& lowered) {
  std::string text;
  for (const Field& field : lowered.fields) append(text, field.width, ' ');
  for (const Step* step : steps_of(lowered)) {
    if (const auto* table = std::get_if<Table>(step)) {
      append(text, '\n', table->name, ' ', table->capacity, ' ', join(table->outputs, " "));
      for (const auto& [field, kind] : table->keys) append(text, ' ', field, p4::kind_name(kind));
    } else {
      const auto& [op, target, a, b, c] = std::get<Alu>(*step);
      append(text, '\n', static_cast<int>(op), ' ', target);
      for (const Operand& x : {a, b, c}) append(text, x.is_field ? " f" : " ", x.value);
    }
  }
  for (const Output& output : lowered.outputs) append(text, '\n', output.field);
  boost::crc_32_type crc;
  crc.process_bytes(text.data(), text.size());
  return crc.checksum();
}

/// Adds the scripts that give a deployment's switch these tables, which are versioned. Returns the
/// tables as the switch has them.
inline Pipeline add_tofino_update(Destination& files, const Deployment& deployment,
                                  const Pipeline& pipeline) {
  TnaOptions options{deployment.name, deployment.tofino.value().profile};
  if (deployment.policy) options.policy = first_policy(deployment);
  options.most_classes = deployment.program.room.classes;
  Pipeline lowered = tna::lowered(pipeline, options);
  if (checksum_of(lowered) != deployment.tofino.value().checksum)
    fail("this innet lays the tables out otherwise than the switch's program; compile a new one");
  files.add("update.py", [&](std::ostream& out) { emit_bfrt_update(out, pipeline, options); });
  auto program = tna::policy_program(pipeline, options);
  // The program is the first policy's, even if that stuck only a class which is now gone.
  if (program) program->model.keeps_flows = deployment.policy.value().sticks();
  files.add("entries.py", [&](std::ostream& out) {
    emit_bfrt_entries(out, pipeline, {options.name, options.profile});
    Writer writer(out);
    if (program) tna::write_policy(writer, *program, options.policy.value());
  });
  files.add("deployment.json", [&](std::ostream& out) { write_deployment(out, deployment); });
  if (program) add_policy_tables(files, *program);
  return lowered;
}

}  // namespace innet::detail
