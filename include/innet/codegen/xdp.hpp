#pragma once

#include <optional>
#include <ostream>
#include <string>

#include <innet/core/api.hpp>
#include <innet/flow/size.hpp>
#include <innet/pipeline/pipeline.hpp>
#include <innet/policy/policy.hpp>

namespace innet {

/// For `emit_xdp`.
struct XdpOptions {
  std::string name = "innet";      ///< What the program's name begins with.
  std::optional<Policy> policy{};  ///< The first, which a loader can change.
};

/// Writes a whole XDP program, with its tables, as C for clang's BPF target. See
/// docs/reference/xdp.md. Throws Error, before it writes anything, if the pipeline is past one of
/// the limits there.
INNET_API void emit_xdp(std::ostream& out, const Pipeline& pipeline,
                        const XdpOptions& options = {});

/// The state that such a program keeps, if any.
INNET_API std::optional<StateSize> xdp_state_size(const Pipeline& pipeline,
                                                  const XdpOptions& options = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/codegen/impl/xdp.hpp>
#endif
