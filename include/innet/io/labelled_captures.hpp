#pragma once

#include <innet/core/api.hpp>
#include <innet/io/capture_options.hpp>
#include <innet/models/flow_dataset.hpp>

/// Rows to train on, from a capture or a folder of them. See docs/reference/training.md.
namespace innet {

/// A labelled row for each IP packet, with the captures in the order of their names. The notes say
/// which files and packets were left out. Throws Error, naming the file, the packet and the cause.
INNET_API Dataset read_captures(const std::filesystem::path& path,
                                const CaptureOptions& options = {});

/// Every flow and host field, and the header fields that tell kinds of traffic apart.
INNET_API Schema flow_schema();

/// The same captures as the state would see them whole, joined late, and with no slot. The state
/// sees every packet, but only a sample of a large class's become rows. It refuses an address as a
/// feature, since a model would learn where the captures were made.
INNET_API FlowDataset read_flows(const std::filesystem::path& path,
                                 const CaptureOptions& options = {.schema = flow_schema()},
                                 std::uint64_t seed = 0);

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/io/impl/labelled_captures.hpp>
#endif
