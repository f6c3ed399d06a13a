#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <optional>
#include <vector>

#include <innet/classify/image/bits_pool.hpp>
#include <innet/classify/image/dimension.hpp>
#include <innet/classify/image/image.hpp>

namespace innet::detail::classify {

/// Works out the answer for every combination of classes, for few boxes in three dimensions.
class ShortcutWriter {
 public:
  static constexpr std::size_t most_boxes = 1'024;

  /// All zeros if the boxes are not of that kind, or the tables would be large.
  static Shortcut write(Image& image, const Boxes& boxes,
                        const std::vector<Dimension>& dimensions) {
    if (dimensions.size() != 3 || boxes.size() > most_boxes ||
        boxes.rule.back() > std::numeric_limits<std::int16_t>::max()) {
      return {};
    }
    const ShortcutWriter writer(boxes, dimensions);
    // The last axis of the most classes leaves the fewest pairs, and so is the quickest to try.
    std::array<std::uint32_t, 3> lasts{0, 1, 2};
    std::sort(lasts.begin(), lasts.end(),
              [&](auto a, auto b) { return dimensions[a].classes > dimensions[b].classes; });
    std::optional<Plan> best;
    for (const auto last : lasts) {
      if (auto plan = writer.plan(last, best ? best->bytes : most_bytes)) best = std::move(plan);
    }
    return best ? writer.write(image, *best) : Shortcut{};
  }

 private:
  static constexpr std::size_t most_bytes = std::size_t{3} << 20U;
  using BoxSet = std::array<std::uint64_t, most_boxes / 64>;

  struct Plan {
    std::array<std::uint32_t, 3> axes;
    std::vector<std::uint32_t> row_starts{};  ///< For each pair of classes on the first two.
    std::vector<BoxSet> rows{};               ///< The boxes that may come first.
    std::size_t bytes = 0;
  };

  ShortcutWriter(const Boxes& boxes, const std::vector<Dimension>& dimensions)
      : boxes_(boxes), dimensions_(dimensions) {
    for (std::size_t d = 0; d < 3; ++d) {
      holders_[d].resize(dimensions[d].classes);
      for (std::size_t box = 0; box < boxes.size(); ++box) {
        for (const auto [first, end] : dimensions[d].classes_in(dimensions[d].shape_of[box])) {
          const auto bit = std::uint64_t{1} << (box % 64);
          for (auto c = first; c < end; ++c) holders_[d][c][box / 64] |= bit;
          if (end - first == dimensions[d].classes) wildcards_[d][box / 64] |= bit;
        }
      }
    }
  }

  std::optional<Plan> plan(std::uint32_t last, std::size_t limit) const {
    Plan plan{{(last + 1) % 3, (last + 2) % 3, last}};
    const auto pairs = holders_[plan.axes[0]].size() * holders_[plan.axes[1]].size();
    const auto row_size = dimensions_[last].classes;
    const auto row_bytes = row_size * sizeof(std::int16_t);
    if (pairs * sizeof(std::uint32_t) > std::min(limit, most_bytes / 4)) return std::nullopt;
    plan.row_starts.reserve(pairs);
    BitsPool<BoxSet> pool;
    for (const BoxSet& x : holders_[plan.axes[0]]) {
      for (const BoxSet& y : holders_[plan.axes[1]]) {
        // A box that is a wildcard on the last axis hides all later boxes, so drop those.
        BoxSet both{};
        for (std::size_t w = 0; w < both.size(); ++w) {
          const auto ends = x[w] & y[w] & wildcards_[last][w];
          both[w] = x[w] & y[w] & (ends ^ (ends - 1));
          if (ends != 0) break;
        }
        plan.row_starts.push_back(pool.id(both) * row_size);
        plan.bytes = pairs * sizeof(std::uint32_t) + pool.size() * row_bytes;
        if (plan.bytes > limit) return std::nullopt;
      }
    }
    plan.rows = pool.take();
    return plan;
  }

  Shortcut write(Image& image, const Plan& plan) const {
    const auto [x, y, z] = plan.axes;
    const Dimension& last = dimensions_[z];
    const Shortcut shortcut{{x, y, z},
                            dimensions_[y].classes,
                            image.add(plan.row_starts),
                            image.add<std::int16_t>(plan.rows.size() * last.classes)};
    auto* row = image.at<std::int16_t>(shortcut.rules);
    for (const BoxSet& candidates : plan.rows) {
      std::fill_n(row, last.classes, no_rule);
      for (auto w = candidates.size(); w-- > 0;) {  // Earlier boxes paint over later ones.
        for (auto bits = candidates[w]; bits != 0; bits ^= std::bit_floor(bits)) {
          const auto box = 64 * w + width_for(bits) - 1;
          for (const auto [first, end] : last.classes_in(last.shape_of[box])) {
            std::fill(row + first, row + end, static_cast<std::int16_t>(boxes_.rule[box]));
          }
        }
      }
      row += last.classes;
    }
    return shortcut;
  }

  const Boxes& boxes_;
  const std::vector<Dimension>& dimensions_;
  std::array<std::vector<BoxSet>, 3> holders_;  ///< For each class of each dimension.
  std::array<BoxSet, 3> wildcards_{};
};

}  // namespace innet::detail::classify
