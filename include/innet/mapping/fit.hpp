#pragma once

#include <innet/core/api.hpp>
#include <innet/mapping/planter.hpp>
#include <innet/mapping/search/options.hpp>
#include <innet/models/model.hpp>
#include <innet/pipeline/estimate.hpp>

namespace innet {

/// Maps `model` in the way that takes the least of a switch, among those that a search finds: it
/// changes one choice at a time, while that helps. See docs/reference/fit.md.
///
/// If nothing fits it returns the nearest, whose `fit` says what is short. Throws Error if the
/// options do not suit the model.
INNET_API FittedPipeline map_to_fit(const Model& model, const Profile& profile,
                                    const FitOptions& options = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/mapping/impl/fit.hpp>
#endif
