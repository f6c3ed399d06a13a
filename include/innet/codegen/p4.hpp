#pragma once

#include <ostream>

#include <innet/codegen/bmv2_cli.hpp>
#include <innet/codegen/p4_options.hpp>
#include <innet/core/api.hpp>
#include <innet/pipeline/pipeline.hpp>

/// P4 for the v1model architecture, and its entries for BMv2. See docs/reference/p4.md.
/// Each function throws Error, before it writes anything, for a pipeline that it cannot express.
/// Like every emitter, it flushes the stream, and throws Error if that has failed.
namespace innet {

/// The control `innet_model` and its two structs, to include in a program of your own.
/// It runs both sections. With flow or host fields `innet_state` follows, and with a policy
/// `innet_policy` too.
INNET_API void emit_p4_control(std::ostream& out, const Pipeline& pipeline,
                               const P4Options& options = {});

/// A whole program, which runs any egress steps in egress. It answers requests and, if every
/// feature has a packet field, labels all other packets too. With a policy it acts on them in place
/// of that, and runs every step in ingress.
INNET_API void emit_p4(std::ostream& out, const Pipeline& pipeline, const P4Options& options = {});

/// One `table_add` line for each entry, for simple_switch_CLI, and then the lines that install any
/// policy. They suit both forms of the program.
INNET_API void emit_bmv2_commands(std::ostream& out, const Pipeline& pipeline,
                                  const P4Options& options = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/codegen/impl/p4.hpp>
#endif
