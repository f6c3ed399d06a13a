#pragma once

#include <innet/core/api.hpp>
#include <innet/mapping/planter.hpp>
#include <innet/models/model.hpp>

/// The mapping of ML-NIC ("accelerating machine learning inference using smart network interface
/// cards"). See docs/reference/mlnic.md.
namespace innet::mlnic {

/// Its `match` is that of the feature tables.
using PathOptions = planter::DirectOptions;

/// The path mapping: a table for each feature gives the paths that its value leaves possible, a bit
/// for each, and the one path in their intersection gives the leaf. The decision combines the
/// leaves. Throws Error if the model is not of trees, if the options do not suit it, or if the
/// tables would pass a limit.
INNET_API Pipeline paths(const Model& model, const PathOptions& options = {});

}  // namespace innet::mlnic

#ifndef INNET_COMPILED
#include <innet/mapping/impl/mlnic.hpp>
#endif
