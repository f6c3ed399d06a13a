#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <vector>

#include <innet/pipeline/profile.hpp>

/// The packet header vector, whose containers hold every field that a stage can read.
namespace innet::detail {

/// An instruction's operands and result must lie in one group of containers, which have one size.
inline constexpr std::size_t group_containers = 16;

constexpr std::size_t blocks_for(std::size_t size, std::size_t block) {
  return (size + block - 1) / block;
}

/// The bits in which an ALU can add numbers of `width` bits: one container, or a pair of 32 bits.
constexpr unsigned container_bits(unsigned width) { return std::max(8U, std::bit_ceil(width)); }

/// 0, 1 or 2 for containers of 8, 16 or 32 bits.
constexpr std::size_t size_index(unsigned bits) { return bits / 16; }

/// The containers that a program takes.
class HeaderVector {
 public:
  /// Some containers that must lie in one group.
  void add_linked(unsigned bits, std::size_t count) {
    linked_.at(size_index(bits)).push_back(count);
    bits_ += bits * count;
    most_linked_ = std::max(most_linked_, count);
  }

  /// Containers whose fields the compiler may put in containers of another size.
  void add_loose(unsigned bits, std::size_t count) {
    loose_.at(size_index(bits)) += count;
    bits_ += bits * count;
  }

  std::size_t bits() const { return bits_; }
  std::size_t most_linked() const { return most_linked_; }

  /// The bits that find no container. A loose field takes a wider one, or several narrower ones,
  /// when those of its size run out.
  std::size_t excess_bits(const Profile& profile) const {
    std::array free{profile.containers_8, profile.containers_16, profile.containers_32};
    if (profile.containers_32 >= Profile::unlimited) return 0;  // Those can hold any field.
    std::size_t excess = 0;
    std::size_t waiting = 0;
    std::size_t free_bits = 0;
    for (std::size_t i = 0; i < free.size(); ++i) {
      excess += (8U << i) * take_groups(linked_.at(i), free.at(i));
      waiting += loose_.at(i);
      const auto taken = std::min(waiting, free.at(i));
      waiting -= taken;
      free_bits += (8U << i) * (free.at(i) - taken);
    }
    return excess + 32 * waiting - std::min(32 * waiting, free_bits);
  }

 private:
  /// Puts each set, the largest first, in the first group with room. Returns the containers of the
  /// sets that find none.
  static std::size_t take_groups(std::vector<std::size_t> sets, std::size_t& free) {
    std::sort(sets.begin(), sets.end(), std::greater{});
    std::vector<std::size_t> groups(std::min(free / group_containers, sets.size()),
                                    group_containers);
    groups.push_back(free % group_containers);
    std::size_t left_over = 0;
    for (const auto count : sets) {
      const auto group =
          std::find_if(groups.begin(), groups.end(), [&](auto room) { return room >= count; });
      if (group == groups.end()) {
        left_over += count;
      } else {
        *group -= count;
        free -= count;
      }
    }
    return left_over;
  }

  std::array<std::vector<std::size_t>, 3> linked_;
  std::array<std::size_t, 3> loose_{};
  std::size_t bits_ = 0;
  std::size_t most_linked_ = 0;
};

}  // namespace innet::detail
