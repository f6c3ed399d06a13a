#pragma once

#include <cstdint>
#include <vector>

#include <innet/models/dataset.hpp>

namespace innet {

/// What the state knew when it made a packet's row.
enum class Sight : std::uint8_t {
  whole,         ///< Every flow from its first packet.
  joined_late,   ///< Every flow from a random packet on, as after a restart.
  without_slot,  ///< Nothing of the packet's flow, or of its host, or of either.
};

/// Where a row of a FlowDataset came from.
struct RowOrigin {
  std::uint32_t capture = 0;
  std::uint32_t flow = 0;    ///< Within the capture, in the order of the flows' first packets.
  std::uint64_t packet = 0;  ///< Within the capture.
  Sight sight = Sight::whole;
  float weight = 1;  ///< How many packets the row counts for.
};

/// Labelled rows with flow and host fields, as `read_flows` makes them from captures.
struct FlowDataset {
  Dataset rows;
  std::vector<RowOrigin> origins;  ///< For each row.
};

}  // namespace innet
