#pragma once

#include <optional>
#include <ostream>
#include <string>

#include <innet/codegen/p4_policy.hpp>
#include <innet/codegen/tna_options.hpp>
#include <innet/core/api.hpp>
#include <innet/pipeline/pipeline.hpp>
#include <innet/pipeline/profile.hpp>
#include <innet/policy/policy.hpp>

/// P4 for the Tofino Native Architecture, and its entries for BF Runtime. See
/// docs/reference/tna.md. Each function throws Error, before it writes anything, for a pipeline
/// that it cannot express. Neither says whether the pipeline fits.
namespace innet {

/// A whole program for Tofino 1 and 2. It answers requests and, if every feature has a packet
/// field, labels other packets too.
INNET_API void emit_tna(std::ostream& out, const Pipeline& pipeline,
                        const TnaOptions& options = {});

/// The model alone, as a control for a program of your own. It takes no policy. See
/// docs/reference/tna-control.md.
INNET_API void emit_tna_control(std::ostream& out, const Pipeline& pipeline,
                                const TnaOptions& options = {});

/// A script for bfrt_python that fills the tables of either, given the same options.
INNET_API void emit_bfrt_entries(std::ostream& out, const Pipeline& pipeline,
                                 const TnaOptions& options = {});

/// A script for bfrt_python that replaces the policy of a running program, or gives it its first.
INNET_API void emit_bfrt_policy(std::ostream& out, const P4PolicyProgram& program,
                                const Policy& policy);

/// A script for bfrt_python that gives a running program these entries, while each packet sees one
/// whole model. The pipeline is what `control::versioned` made of one with the program's headroom.
INNET_API void emit_bfrt_update(std::ostream& out, const Pipeline& pipeline,
                                const TnaOptions& options = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/codegen/impl/tna.hpp>
#endif
