#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include <innet/classify/image/layering.hpp>

namespace innet::detail::classify {

/// The boxes, ascending, that a stretch of the key's classes are in.
struct Block {
  Stretch classes;
  std::vector<std::uint32_t> boxes;
};

/// Goes through the key's classes in order, and starts a block whenever the last would overflow.
inline std::vector<Block> pack_blocks(const Dimension& key,
                                      const std::vector<std::uint32_t>& boxes) {
  struct Entry {
    Stretch stretch;
    std::uint32_t box;
  };
  std::vector<Entry> entries;
  for (const auto box : boxes) {
    for (const Stretch& stretch : key.classes_in(key.shape_of[box])) {
      entries.push_back({stretch, box});
    }
  }
  std::sort(entries.begin(), entries.end(),
            [](const Entry& a, const Entry& b) { return a.stretch.first < b.stretch.first; });

  std::vector<Block> blocks{{{0, key.classes}, {}}};
  std::vector<std::uint32_t> reach(key.shape_of.size());  // 0 for a box outside the last block.
  for (auto entry = entries.begin(); entry != entries.end();) {
    const auto at = entry->stretch.first;
    auto& members = blocks.back().boxes;
    const auto before = members.size();
    for (; entry != entries.end() && entry->stretch.first == at; ++entry) {
      if (reach[entry->box] == 0) members.push_back(entry->box);
      reach[entry->box] = entry->stretch.end;
    }
    if (members.size() <= block_boxes) continue;
    Block next{{at, key.classes}, {}};
    for (const auto box : members) {
      if (reach[box] <= at) reach[box] = 0;
      if (reach[box] != 0) next.boxes.push_back(box);
    }
    members.resize(before);
    blocks.back().classes.end = at;
    blocks.push_back(std::move(next));
  }
  for (Block& block : blocks) std::sort(block.boxes.begin(), block.boxes.end());
  return blocks;
}

/// A Vector while it is made.
using Bits = std::array<std::uint32_t, 8>;

/// Finds which boxes of a block hold each class of a dimension.
class Sweeper {
 public:
  /// Calls `visit(first, bits)` for `classes.first`, and each later class at which the bits change.
  template <class Visit>
  void run(const Dimension& dimension, const std::vector<std::uint32_t>& boxes, Stretch classes,
           const Visit& visit) {
    if (flips_.size() < classes.end) {
      flips_.resize(classes.end);
      marks_.resize(classes.end / 64 + 1);
    }
    mark(classes.first);
    for (std::uint32_t bit = 0; bit < boxes.size(); ++bit) {
      for (const auto [first, end] : dimension.classes_in(dimension.shape_of[boxes[bit]])) {
        if (end <= classes.first || first >= classes.end) continue;
        mark(std::max(first, classes.first))[bit / 32] ^= 1U << (bit % 32);
        if (end < classes.end) mark(end)[bit / 32] ^= 1U << (bit % 32);
      }
    }
    Bits bits{};
    for (auto word = classes.first / 64; word <= classes.end / 64; ++word) {
      for (auto& marks = marks_[word]; marks != 0; marks &= marks - 1) {
        const auto at = 64 * word + lowest_bit(marks);
        for (std::size_t w = 0; w < bits.size(); ++w) bits[w] ^= flips_[at][w];
        flips_[at] = {};
        visit(at, bits);
      }
    }
  }

 private:
  Bits& mark(std::uint32_t at) {
    marks_[at / 64] |= std::uint64_t{1} << (at % 64);
    return flips_[at];
  }

  std::vector<Bits> flips_;  ///< For each class. Both are all zeros between runs.
  std::vector<std::uint64_t> marks_;
};

}  // namespace innet::detail::classify
