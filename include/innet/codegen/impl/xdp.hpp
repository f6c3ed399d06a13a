#pragma once

#include <innet/codegen/xdp.hpp>
#include <innet/codegen/xdp/lowering.hpp>
#include <innet/codegen/xdp/model.hpp>
#include <innet/codegen/xdp/program.hpp>
#include <innet/pipeline/analysis/validate.hpp>

namespace innet {

INNET_API void emit_xdp(std::ostream& out, const Pipeline& pipeline, const XdpOptions& options) {
  detail::check_name_prefix(options.name);
  detail::validate(pipeline);
  const detail::xdp::ProgramWriter program(pipeline);
  const detail::xdp::ModelWriter model(detail::xdp::Lowering(pipeline).run(),
                                       pipeline.schema.features.size());
  detail::Writer writer(out);
  program.write(writer, options.name, model.slots(), [&] { model.write(writer); });
  detail::finish_output(out);
}

}  // namespace innet
