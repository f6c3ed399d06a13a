#pragma once

#include <sstream>

#include <innet/codegen/tna.hpp>
#include <innet/codegen/tna/embedded.hpp>
#include <innet/codegen/tna/entries.hpp>
#include <innet/codegen/tna/program.hpp>
#include <innet/control/versioned.hpp>

namespace innet {

INNET_API void emit_tna(std::ostream& out, const Pipeline& pipeline, const TnaOptions& options) {
  const Pipeline lowered = detail::tna::lowered(pipeline, options);
  detail::p4::check_standalone(pipeline);
  detail::Writer writer(out);
  const auto schedule =
      detail::make_schedule(lowered, options.profile,
                            detail::frame_of(pipeline, detail::tna::frame_options(options.policy)));
  const bool from_headers = detail::p4::reads_headers(pipeline);
  detail::tna::ProgramWriter(writer, lowered, schedule, options.name, from_headers,
                             detail::tna::policy_program(pipeline, options))
      .run();
  detail::finish_output(out);
}

INNET_API void emit_tna_control(std::ostream& out, const Pipeline& pipeline,
                                const TnaOptions& options) {
  if (options.policy) detail::fail("the control for TNA follows no policy");
  const Pipeline lowered = detail::tna::lowered(pipeline, options);
  detail::Writer writer(out);
  detail::tna::write_embedded(writer, lowered, options.name, options.profile);
  detail::finish_output(out);
}

INNET_API void emit_bfrt_entries(std::ostream& out, const Pipeline& pipeline,
                                 const TnaOptions& options) {
  const auto program = detail::tna::policy_program(pipeline, options);
  detail::Writer writer(out);
  detail::tna::write_entries(writer, detail::tna::lowered(pipeline, options), options.name);
  if (detail::updates::is_versioned(pipeline))
    detail::tna::write_first_version(writer, options.name);
  if (program) detail::tna::write_policy(writer, *program, options.policy.value());
  detail::finish_output(out);
}

INNET_API void emit_bfrt_policy(std::ostream& out, const P4PolicyProgram& program,
                                const Policy& policy) {
  detail::check_name_prefix(program.name);
  std::ostringstream call;  // So that a refusal leaves `out` empty.
  detail::Writer writer(call);
  detail::tna::write_policy(writer, program, policy);
  out << detail::generated::tna_entries_py << call.str();
  detail::finish_output(out);
}

INNET_API void emit_bfrt_update(std::ostream& out, const Pipeline& pipeline,
                                const TnaOptions& options) {
  const Pipeline lowered = detail::tna::lowered(pipeline, options);
  if (!detail::updates::is_versioned(pipeline))
    detail::fail("a hitless update needs a versioned pipeline");
  detail::Writer writer(out);
  detail::tna::write_update(writer, lowered, options.name);
  detail::finish_output(out);
}

}  // namespace innet
