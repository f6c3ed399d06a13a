#pragma once

#include <array>
#include <optional>
#include <vector>

#include <innet/classify/image/dimension.hpp>

namespace innet::detail::classify {

inline constexpr std::uint32_t most_joined_classes = 1U << 13U;

/// Two or three narrow words, such as the ports and the protocol, as one dimension. Each
/// combination of their classes is a cell. Cells are in row-major order.
struct JoinedWords {
  Dimension dimension;
  std::vector<std::uint32_t> class_of_cell;
};

class WordJoiner {
 public:
  explicit WordJoiner(std::span<const CutWord> words) : words_(words) {
    for (std::size_t w = 0; w < words.size(); ++w) {
      sizes_[3 - words.size() + w] = words[w].dimension.classes;
    }
  }

  /// Nothing if the table would be large, or slow to make.
  std::optional<JoinedWords> run() const {
    constexpr std::uint64_t most_cells = 1U << 16U;
    constexpr std::uint64_t most_visits = 1U << 22U;

    const auto cells = std::uint64_t{sizes_[0]} * sizes_[1] * sizes_[2];
    if (cells > most_cells) return std::nullopt;

    JoinedWords joined;
    const auto examples = number_shapes(shape_keys(), joined.dimension.shape_of);
    std::uint64_t visits = 0;
    for (const auto box : examples) {
      const auto [a, b, c] = stretches(box);
      visits += std::uint64_t{a.end - a.first} * (b.end - b.first) * (c.end - c.first);
    }
    if (visits > most_visits) return std::nullopt;

    joined.class_of_cell.resize(cells);
    joined.dimension.classes = sort_cells(examples, joined.class_of_cell);
    if (joined.dimension.classes > most_joined_classes) return std::nullopt;
    for (const auto box : examples) add_shape(box, joined);
    return joined;
  }

 private:
  std::vector<std::uint64_t> shape_keys() const {
    std::vector<std::uint64_t> keys(words_[0].dimension.shape_of.size());
    for (const CutWord& word : words_) {
      for (std::size_t box = 0; box < keys.size(); ++box) {
        keys[box] = keys[box] * word.dimension.shapes() + word.dimension.shape_of[box];
      }
    }
    return keys;
  }

  std::array<Stretch, 3> stretches(std::uint32_t box) const {
    std::array<Stretch, 3> held{{{0, 1}, {0, 1}, {0, 1}}};
    for (std::size_t w = 0; w < words_.size(); ++w) {
      const Dimension& dimension = words_[w].dimension;
      held[3 - words_.size() + w] = dimension.stretches[dimension.shape_of[box]];
    }
    return held;
  }

  /// Visits the cells that a box holds, in ascending order.
  template <class Visit>
  void for_each_cell(std::uint32_t box, const Visit& visit) const {
    const auto [a, b, c] = stretches(box);
    for (auto i = a.first; i < a.end; ++i) {
      for (auto j = b.first; j < b.end; ++j) {
        for (auto k = c.first; k < c.end; ++k) visit((i * sizes_[1] + j) * sizes_[2] + k);
      }
    }
  }

  /// Lets each shape split the classes that it touches, numbers them as they first appear, and
  /// returns how many there are.
  std::uint32_t sort_cells(const std::vector<std::uint32_t>& examples,
                           std::vector<std::uint32_t>& class_of_cell) const {
    std::vector<std::uint32_t> part_inside{0};  // For each class, by the last shape to split it.
    for (const auto box : examples) {
      const auto first_new = part_inside.size();
      for_each_cell(box, [&](std::uint32_t cell) {
        const auto old = class_of_cell[cell];
        if (part_inside[old] < first_new) {
          part_inside[old] = to_index(part_inside.size());
          part_inside.push_back(0);
        }
        class_of_cell[cell] = part_inside[old];
      });
    }
    std::vector<std::uint32_t> numbers(part_inside.size(), ~0U);
    std::uint32_t classes = 0;
    for (auto& of_cell : class_of_cell) {
      if (numbers[of_cell] == ~0U) numbers[of_cell] = classes++;
      of_cell = numbers[of_cell];
    }
    return classes;
  }

  /// A box holds all the cells of a class or none, so it too meets its classes in ascending order.
  void add_shape(std::uint32_t box, JoinedWords& joined) const {
    auto& all = joined.dimension.stretches;
    const auto start = all.size();
    for_each_cell(box, [&](std::uint32_t cell) {
      const auto of_cell = joined.class_of_cell[cell];
      if (all.size() == start || of_cell > all.back().end) all.push_back({of_cell, of_cell});
      if (of_cell == all.back().end) ++all.back().end;
    });
    joined.dimension.shape_starts.push_back(to_index(all.size()));
  }

  std::span<const CutWord> words_;
  std::array<std::uint32_t, 3> sizes_{1, 1, 1};
};

}  // namespace innet::detail::classify
