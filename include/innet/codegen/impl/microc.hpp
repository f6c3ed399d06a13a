#pragma once

#include <sstream>

#include <innet/codegen/microc.hpp>
#include <innet/codegen/microc/project.hpp>

namespace innet {

INNET_API std::map<std::string, std::string> emit_microc(const Pipeline& pipeline,
                                                         const MicrocOptions& options) {
  namespace microc = detail::microc;
  using detail::Writer;
  const SmartNic& card = options.card;
  detail::check_name_prefix(options.name);
  detail::validate(pipeline);
  detail::check_no_confidence(has_confidence(pipeline), "microc");
  detail::nic::validate(card);
  const detail::nic::Plan plan(pipeline, card);
  const Placement& placement = plan.placement;

  std::map<std::string, std::string> files;
  files["run.sh"] = detail::generated::microc_run_sh;
  files["standin.h"] = detail::generated::microc_standin_h;
  files["standin.c"] = detail::generated::microc_standin_c;
  const auto add = [&](const std::string& name, const auto& write) {
    std::ostringstream text;
    Writer out(text);
    write(out);
    files[name] = text.str();
  };
  add("card.h", [&](Writer& out) { microc::write_card(out, card); });
  add("innet.h", [&](Writer& out) {
    out.fill(detail::generated::microc_innet_h, {{"THREADS", placement.threads}});
  });
  add("engines.txt", [&](Writer& out) { microc::write_engine_list(out, card, placement); });
  add("build.sh", [&](Writer& out) {
    out.fill(detail::generated::microc_build_sh, {{"CHIP", card.chip}, {"NAME", options.name}});
  });
  add(microc::source_name(placement, detail::nic::collector),
      [&](Writer& out) { microc::write_collector(out, pipeline, card, placement); });
  for (auto e = detail::nic::last_engine; e < placement.engines.size(); ++e) {
    add(microc::source_name(placement, e),
        [&](Writer& out) { microc::EngineWriter(out, pipeline, card, plan, e).run(); });
  }
  return files;
}

}  // namespace innet
