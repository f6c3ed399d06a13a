#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include <innet/pipeline/analysis/steps.hpp>
#include <innet/pipeline/profile.hpp>
#include <innet/pipeline/stages/lower.hpp>
#include <innet/pipeline/stages/table_cost.hpp>

namespace innet::detail {

/// For each field, the bytes of the containers that arithmetic on it needs, or 0 if there is none.
inline std::vector<std::size_t> arithmetic_bytes(const Pipeline& lowered) {
  const auto widths = stored_widths(lowered);
  std::vector<std::size_t> bytes(widths.size());
  for (const Step* step : steps_of(lowered)) {
    const auto* alu = std::get_if<Alu>(step);
    if (alu == nullptr) continue;
    bytes[alu->target] = container_bytes(widths[alu->target]);
    for (const FieldId field : ids_read(*step)) bytes[field] = container_bytes(widths[field]);
  }
  return bytes;
}

/// The part of the packet header vector that some fields take at once.
struct Containers {
  std::array<std::size_t, 3> whole{};  ///< Of 8, 16 and 32 bits, for arithmetic.
  std::size_t loose_bytes = 0;         ///< Of fields that may lie in any containers.

  void add(std::size_t arithmetic, unsigned width) {
    if (arithmetic == 0) loose_bytes += blocks_for(width, 8);
    if (arithmetic == 1 || arithmetic == 2) ++whole.at(arithmetic - 1);
    whole[2] += arithmetic / 4;
  }

  void operator+=(const Containers& other) {
    for (std::size_t i = 0; i < whole.size(); ++i) whole[i] += other.whole[i];
    loose_bytes += other.loose_bytes;
  }

  std::size_t bits() const { return 8 * (loose_bytes + whole[0] + 2 * whole[1] + 4 * whole[2]); }

  /// The bits that find no container. A value takes a wider one when those of its size run out.
  std::size_t excess_bits(const Profile& profile) const {
    const std::array have{profile.containers_8, profile.containers_16, profile.containers_32};
    std::size_t waiting = 0;
    std::size_t free_bytes = 0;
    for (std::size_t i = 0; i < have.size(); ++i) {
      waiting += whole[i];
      const auto taken = std::min(waiting, have[i]);
      waiting -= taken;
      free_bytes += (have[i] - taken) << i;
    }
    return 32 * waiting + 8 * (loose_bytes - std::min(loose_bytes, free_bytes));
  }
};

}  // namespace innet::detail
