#pragma once

#include <map>
#include <sstream>
#include <string>

#include <innet/codegen/microc/project.hpp>
#include <innet/codegen/microc/standin_text.hpp>
#include <innet/pipeline/placement.hpp>

namespace innet {

/// For `emit_microc`.
struct MicrocOptions {
  std::string name = "innet";  ///< Of the firmware file.
  SmartNic card{};             ///< To place the pipeline on.
};

/// A whole Micro-C project that answers requests, as `place` lays it out: the text of each file, by
/// name. It has a source for each engine, a build script, and a stand-in that runs the sources with
/// no card. See docs/microc.md. Throws Error if the pipeline does not fit the card.
inline std::map<std::string, std::string> emit_microc(const Pipeline& pipeline,
                                                      const MicrocOptions& options = {}) {
  namespace microc = detail::microc;
  using detail::Writer;
  const SmartNic& card = options.card;
  detail::check_name_prefix(options.name);
  detail::validate(pipeline);
  detail::nic::validate(card);
  const detail::nic::Plan plan(pipeline, card);
  const Placement& placement = plan.placement;

  std::map<std::string, std::string> files;
  files["run.sh"] = microc::run_text;
  files["standin.h"] = microc::standin_header_text;
  files["standin.c"] = microc::standin_text;
  const auto add = [&](const std::string& name, const auto& write) {
    std::ostringstream text;
    Writer out(text);
    write(out);
    files[name] = text.str();
  };
  add("card.h", [&](Writer& out) { microc::write_card(out, card); });
  add("innet.h", [&](Writer& out) { microc::write_common(out, placement); });
  add("engines.txt", [&](Writer& out) { microc::write_engine_list(out, card, placement); });
  add("build.sh", [&](Writer& out) { microc::write_build_script(out, card, options.name); });
  add(microc::source_name(placement, detail::nic::collector),
      [&](Writer& out) { microc::write_collector(out, pipeline, card, placement); });
  for (auto e = detail::nic::last_engine; e < placement.engines.size(); ++e) {
    add(microc::source_name(placement, e),
        [&](Writer& out) { microc::EngineWriter(out, pipeline, card, plan, e).run(); });
  }
  return files;
}

}  // namespace innet
