#pragma once

#include <innet/codegen/tna.hpp>
#include <innet/codegen/tna/entries.hpp>
#include <innet/codegen/tna/program.hpp>

namespace innet {

INNET_API void emit_tna(std::ostream& out, const Pipeline& pipeline, const TnaOptions& options) {
  const Pipeline lowered = detail::tna::lowered(pipeline, options.name, options.profile);
  detail::p4::check_standalone(pipeline);
  detail::Writer writer(out);
  const detail::StagePlacer placer(lowered, options.profile, detail::frame_of(pipeline, {}));
  const bool from_headers = detail::p4::reads_headers(pipeline);
  detail::tna::ProgramWriter(writer, lowered, placer, options.name, from_headers).run();
  detail::finish_output(out);
}

INNET_API void emit_bfrt_entries(std::ostream& out, const Pipeline& pipeline,
                                 const TnaOptions& options) {
  detail::Writer writer(out);
  detail::tna::write_entries(writer, detail::tna::lowered(pipeline, options.name, options.profile),
                             options.name);
  detail::finish_output(out);
}

}  // namespace innet
