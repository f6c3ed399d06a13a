#pragma once

#include <innet/core/api.hpp>
#include <innet/mapping/common/planter_options.hpp>
#include <innet/models/any_model.hpp>
#include <innet/pipeline/pipeline.hpp>

/// The mappings of Planter ("Automating In-Network Machine Learning"). Each throws Error if it or
/// its options do not suit the model, or if the tables would pass a limit.
namespace innet::planter {

/// For trees, a table for each feature gives every tree a code, a table for each tree turns its
/// codes into its leaf, and the decision combines the leaves.
/// For k-means and k-nearest neighbours, one ternary table holds a quadtree, which is approximate.
INNET_API Pipeline encode_based(const Model& model, const EncodeOptions& options = {});

/// For linear models, naive Bayes and k-means: tables on each feature hold its part of every score,
/// and the parts are added. The pipeline's schema gives every float a range.
INNET_API Pipeline lookup_based(const Model& model, const LookupOptions& options = {});

/// The model's own steps: a table and a comparison for each level of a tree, or XNOR, popcount and
/// sign for each neuron of a binary neural network.
INNET_API Pipeline direct(const Model& model, const DirectOptions& options = {});

/// The mapping that suits the model best, with its default options. It is exact, or within epsilon.
/// Nearest neighbours have no such mapping, and are refused.
INNET_API Pipeline map(const Model& model);

}  // namespace innet::planter

#ifndef INNET_COMPILED
#include <innet/mapping/impl/planter.hpp>
#endif
