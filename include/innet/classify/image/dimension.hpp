#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <innet/classify/image/boxes.hpp>
#include <innet/classify/image/run_table.hpp>

namespace innet::detail::classify {

/// The classes from `first` up to, and not including, `end`.
struct Stretch {
  std::uint32_t first;
  std::uint32_t end;
};

/// A word of the header, or a few together, whose values are sorted into classes: two values are
/// of one class if the same boxes hold them. Boxes that look alike in it have one shape.
struct Dimension {
  std::uint32_t classes = 0;
  std::vector<std::uint32_t> shape_of;  ///< For each box.
  std::vector<Stretch> stretches;       ///< Shape after shape, each ascending.
  std::vector<std::uint32_t> shape_starts{0};

  std::size_t shapes() const { return shape_starts.size() - 1; }

  /// The classes that a shape holds.
  std::span<const Stretch> classes_in(std::uint32_t shape) const {
    return {stretches.data() + shape_starts[shape], stretches.data() + shape_starts[shape + 1]};
  }
};

/// One word's dimension, and the class of each of its values.
struct CutWord {
  std::uint32_t word;
  Dimension dimension{};
  RunTable table{};
};

/// Numbers the distinct keys of the boxes in ascending order, and returns a box of each.
inline std::vector<std::uint32_t> number_shapes(const std::vector<std::uint64_t>& keys,
                                                std::vector<std::uint32_t>& shape_of) {
  std::vector<std::pair<std::uint64_t, std::uint32_t>> sorted(keys.size());
  for (std::uint32_t box = 0; box < keys.size(); ++box) sorted[box] = {keys[box], box};
  std::sort(sorted.begin(), sorted.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<std::uint32_t> examples;
  shape_of.resize(keys.size());
  for (const auto& [key, box] : sorted) {
    if (examples.empty() || keys[examples.back()] != key) examples.push_back(box);
    shape_of[box] = to_index(examples.size() - 1);
  }
  return examples;
}

/// Classes are numbered as they first appear, which makes every span one stretch of them.
inline CutWord cut_word(const Boxes& boxes, std::uint32_t word) {
  CutWord cut{word, {}, {low_bits(boxes.widths[word]) + 1}};
  Dimension& dimension = cut.dimension;
  std::vector<std::uint64_t> keys(boxes.size());
  for (std::size_t box = 0; box < keys.size(); ++box) {
    keys[box] = std::uint64_t{boxes[box][word].low} << 32U | ~boxes[box][word].high;
  }
  const auto examples = number_shapes(keys, dimension.shape_of);
  const auto shapes = to_index(examples.size());
  dimension.stretches.resize(shapes);
  dimension.shape_starts.resize(shapes + 1);
  std::iota(dimension.shape_starts.begin(), dimension.shape_starts.end(), 0U);

  constexpr auto never = std::uint64_t{1} << 33U;
  std::vector<std::uint64_t> starts;
  std::vector<std::pair<std::uint64_t, std::uint32_t>> ends;
  for (const auto box : examples) {
    ends.emplace_back(boxes[box][word].high + std::uint64_t{1}, to_index(starts.size()));
    starts.push_back(boxes[box][word].low);
  }
  std::sort(ends.begin(), ends.end());
  starts.push_back(never);
  ends.emplace_back(never, shapes);

  // The set of open spans is identified by the one that opened last, and by their number. An extra
  // shape, which is always open, stands for the empty set.
  struct Seen {
    std::uint32_t open = ~0U;
    std::uint32_t as_class = 0;
    bool closed = false;
  };
  std::vector<Seen> seen(shapes + 1);
  std::vector<std::uint32_t> stack{shapes};
  std::uint32_t opened = 0;
  std::uint32_t closed = 0;
  for (std::uint64_t at = 0;; at = std::min(starts[opened], ends[closed].first)) {
    for (; at != never && ends[closed].first == at; ++closed) {
      seen[ends[closed].second].closed = true;
      dimension.stretches[ends[closed].second].end = dimension.classes;
    }
    if (at >= cut.table.size) return cut;
    for (; starts[opened] == at; ++opened) {
      dimension.stretches[opened].first = dimension.classes;
      stack.push_back(opened);
    }
    while (seen[stack.back()].closed) stack.pop_back();
    Seen& last = seen[stack.back()];
    if (last.open != opened - closed) last = {opened - closed, dimension.classes++};
    cut.table.runs.push_back({at, last.as_class});
  }
}

}  // namespace innet::detail::classify
