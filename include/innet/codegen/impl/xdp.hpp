#pragma once

#include <innet/codegen/xdp.hpp>
#include <innet/codegen/xdp/lowering.hpp>
#include <innet/codegen/xdp/model.hpp>
#include <innet/codegen/xdp/program.hpp>
#include <innet/codegen/xdp/rules.hpp>
#include <innet/pipeline/analysis/validate.hpp>

namespace innet {
namespace detail::xdp {

inline ProgramWriter program_for(const Pipeline& pipeline, const XdpOptions& options) {
  if (!options.lists) return ProgramWriter(pipeline, options.policy);
  return ProgramWriter(pipeline, options.policy.value_or(Policy()), true);
}

}  // namespace detail::xdp

INNET_API void emit_xdp(std::ostream& out, const Pipeline& pipeline, const XdpOptions& options) {
  detail::check_name_prefix(options.name);
  detail::validate(pipeline);
  const detail::xdp::ProgramWriter program = detail::xdp::program_for(pipeline, options);
  std::optional<detail::xdp::RulesWriter> lists;
  if (options.lists) lists.emplace(detail::xdp::RulesWriter::of_lists(*options.lists));
  const detail::xdp::ModelWriter model(detail::xdp::Lowering(pipeline).run(),
                                       pipeline.schema.features.size());
  detail::Writer writer(out);
  program.write(writer, options.name, model.slots(), [&] {
    if (lists) lists->write(writer);
    model.write(writer, lists.has_value());
  });
  detail::finish_output(out);
}

INNET_API std::optional<StateSize> xdp_state_size(const Pipeline& pipeline,
                                                  const XdpOptions& options) {
  return detail::xdp::program_for(pipeline, options).state_size();
}

}  // namespace innet
