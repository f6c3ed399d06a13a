#pragma once

#include <algorithm>
#include <ostream>
#include <string>

#include <innet/codegen/tna/entries.hpp>
#include <innet/codegen/tna/program.hpp>
#include <innet/pipeline/analysis/narrow_features.hpp>

/// P4 for the Tofino Native Architecture, and its entries for BF Runtime. See docs/tna.md.
/// Each function throws Error, before it writes anything, for a pipeline that it cannot express.
/// Neither says whether the pipeline fits.
namespace innet {

/// For the program and its entries, which must be given the same.
struct TnaOptions {
  std::string name = "innet";  ///< Begins the name of each of the pipeline's tables.
  /// The program groups its steps by the stages that `estimate_fit` gives them in this switch.
  Profile profile = Profile::tofino1();
};

namespace detail::tna {

/// The widest field that either Tofino matches by range.
inline constexpr std::size_t range_bits = 20;

/// The tables and steps that the program has.
inline Pipeline lowered(const Pipeline& pipeline, const TnaOptions& options) {
  p4::check_emittable(pipeline, options.name);
  check_narrow_features(pipeline.schema, "p4-tna");
  return lower_to_stages(pipeline, std::min(options.profile.range_bits, range_bits));
}

}  // namespace detail::tna

/// A whole program for Tofino 1 and 2. It answers requests and, if every feature has a packet
/// field, labels other packets too.
inline void emit_tna(std::ostream& out, const Pipeline& pipeline, const TnaOptions& options = {}) {
  const Pipeline lowered = detail::tna::lowered(pipeline, options);
  detail::p4::check_standalone(pipeline);
  detail::Writer writer(out);
  const detail::StagePlacer placer(lowered, options.profile);
  const bool from_headers = detail::p4::reads_headers(pipeline);
  detail::tna::ProgramWriter(writer, lowered, placer, options.name, from_headers).run();
  detail::finish_output(out);
}

/// A script for bfrt_python that fills the tables of that program, given the same options.
inline void emit_bfrt_entries(std::ostream& out, const Pipeline& pipeline,
                              const TnaOptions& options = {}) {
  detail::Writer writer(out);
  detail::tna::write_entries(writer, detail::tna::lowered(pipeline, options), options.name);
  detail::finish_output(out);
}

}  // namespace innet
