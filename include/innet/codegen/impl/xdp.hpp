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
  const detail::xdp::ProgramWriter program(pipeline, options.policy);
  const detail::xdp::ModelWriter model(detail::xdp::Lowering(pipeline).run(),
                                       pipeline.schema.features.size());
  detail::Writer writer(out);
  program.write(writer, options.name, model.slots(), [&] { model.write(writer); });
  detail::finish_output(out);
}

INNET_API std::optional<StateSize> xdp_state_size(const Pipeline& pipeline,
                                                  const XdpOptions& options) {
  return detail::xdp::ProgramWriter(pipeline, options.policy).state_size();
}

}  // namespace innet
