#pragma once

#include <array>
#include <initializer_list>
#include <string>
#include <utility>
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
    bool is_fixed = false;  ///< Whether the program does not fit, if that stage lacks room for it.
    /// Whether a user's own program does this work in its place. A share of a switch then bears
    /// only that share of it.
    bool is_common = false;
    /// Bytes of action data, besides those in `needs`, that must lie in that part of the bus.
    std::size_t data_for_16_bits = 0;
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
  /// However early the answer is, `after` begins no sooner than this stage.
  std::size_t first_after = 0;
};

/// It is one table, unless `amounts` says otherwise.
inline Frame::Part frame_part(std::string name, std::size_t stage,
                              std::initializer_list<std::pair<Resource, std::size_t>> amounts) {
  Frame::Part part{std::move(name), stage};
  for (const auto& [resource, amount] : amounts)
    part.needs.at(static_cast<std::size_t>(resource)) = amount;
  return part;
}

/// Counts the container of a field that shares it with no other, or the pair.
inline void add_container(ContainerCounts& counts, unsigned width) {
  counts.at(width > 16 ? 2 : width > 8 ? 1 : 0) += width > 32 ? 2 : 1;
}

}  // namespace innet::detail
