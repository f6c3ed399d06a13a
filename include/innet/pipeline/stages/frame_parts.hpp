#pragma once

#include <array>
#include <string>
#include <vector>

#include <innet/pipeline/fit.hpp>

namespace innet::detail {

inline constexpr std::size_t stage_resources = static_cast<std::size_t>(Resource::stages);

/// An amount of each resource that a stage has, in the order of Resource.
using StageAmounts = std::array<std::size_t, stage_resources>;

/// A number of containers of 8, 16 and 32 bits.
using ContainerCounts = std::array<std::size_t, 3>;

/// What the TNA program around a model takes of a switch: its parser, state, checks and policy.
struct Frame {
  /// One or more tables.
  struct Part {
    std::string name;
    std::size_t stage;
    StageAmounts needs{1};
  };

  /// In ingress, each in exactly its stage.
  std::vector<Part> before{};
  /// In the section that has the answer. Their stage 0 is the first that can read the answer, and
  /// each waits for those of earlier stages.
  std::vector<Part> after{};
  /// For each feature, the last stage that writes its key.
  std::vector<std::size_t> key_written{};
  /// For headers and metadata, other than the features' keys and the model's own fields.
  ContainerCounts ingress_containers{};
  ContainerCounts egress_containers{};  ///< If there are egress steps.
};

}  // namespace innet::detail
