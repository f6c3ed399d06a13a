#pragma once

#include <map>
#include <string>

#include <innet/core/api.hpp>
#include <innet/pipeline/placement.hpp>

namespace innet {

/// For `emit_microc`.
struct MicrocOptions {
  std::string name = "innet";  ///< Of the firmware file.
  SmartNic card{};             ///< To place the pipeline on.
};

/// A whole Micro-C project that answers requests, as `place` lays it out: the text of each file, by
/// name. It has a source for each engine, a build script, and a stand-in that runs the sources with
/// no card. See docs/reference/microc.md. Throws Error if the pipeline does not fit the card.
INNET_API std::map<std::string, std::string> emit_microc(const Pipeline& pipeline,
                                                         const MicrocOptions& options = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/codegen/impl/microc.hpp>
#endif
