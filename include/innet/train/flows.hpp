#pragma once

#include <functional>

#include <innet/core/api.hpp>
#include <innet/train/flows/options.hpp>

/// Models on header, flow and host fields. docs/reference/training.md has the method.
namespace innet::train {

/// Chooses the fields, their widths and the trees. Throws Error if nothing fits the profile.
INNET_API FlowResult best_for_flows(const FlowDataset& data, const FlowOptions& options = {},
                                    const Run& run = {});

/// Such as `tree`, `forest` or `boosting`, with their options.
using TreeTrainer = std::function<Model(const Dataset&, const Run&)>;

/// Validates what `trainer` makes, and keeps of the fields only the bits that its trees read.
INNET_API FlowResult on_flows(const FlowDataset& data, const TreeTrainer& trainer,
                              const FlowOptions& options = {}, const Run& run = {});

}  // namespace innet::train

#ifndef INNET_COMPILED
#include <innet/train/impl/flows.hpp>
#endif
