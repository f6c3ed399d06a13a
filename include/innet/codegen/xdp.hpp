#pragma once

#include <ostream>
#include <string>

#include <innet/core/api.hpp>
#include <innet/pipeline/pipeline.hpp>

namespace innet {

/// For `emit_xdp`.
struct XdpOptions {
  std::string name = "innet";  ///< What the program's name begins with.
};

/// Writes a whole XDP program, with its tables, as C for clang's BPF target. See
/// docs/reference/xdp.md. Throws Error, before it writes anything, if the pipeline is past one of
/// the limits there.
INNET_API void emit_xdp(std::ostream& out, const Pipeline& pipeline,
                        const XdpOptions& options = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/codegen/impl/xdp.hpp>
#endif
