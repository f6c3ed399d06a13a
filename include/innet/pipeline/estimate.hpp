#pragma once

#include <innet/core/api.hpp>
#include <innet/pipeline/fit.hpp>
#include <innet/pipeline/pipeline.hpp>
#include <innet/pipeline/profile.hpp>

namespace innet {

/// Estimates where the steps of `pipeline` would lie in a switch, and what they would take.
/// Throws Error for a malformed pipeline or profile.
INNET_API Fit estimate_fit(const Pipeline& pipeline, const Profile& profile,
                           const FrameOptions& options = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/pipeline/impl/estimate.hpp>
#endif
