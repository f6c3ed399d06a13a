#pragma once

#include <span>

#include <innet/core/api.hpp>
#include <innet/models/model.hpp>
#include <innet/pipeline/pipeline.hpp>
#include <innet/verify/q3_13.hpp>
#include <innet/verify/verdict.hpp>

namespace innet {

struct VerifyOptions {
  /// How far to enumerate where no proof by sums holds, in regions or inputs times the pipeline's
  /// entries. The default takes some seconds.
  double effort = 4e9;
  /// Rows, one after another. The verdict says how many of them get another answer.
  std::span<const double> sample{};
};

/// Checks the pipeline's entries and steps against the model, on every input of the pipeline's
/// schema. It shares no logic with the mappers. Throws Error if the two cannot be compared at all.
INNET_API Verdict verify(const Model& model, const Pipeline& pipeline,
                         const VerifyOptions& options = {});

namespace detail {
/// Throws Error unless the two have the same features, and the same classes or outputs.
INNET_API void check_comparable(const Model& model, const Pipeline& pipeline);
}  // namespace detail

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/verify/impl/verify.hpp>
#endif
