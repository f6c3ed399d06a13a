#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include <innet/classify/image/dimension.hpp>
#include <innet/classify/image/layout.hpp>
#include <innet/core/watch.hpp>

namespace innet::detail::classify {

/// The boxes of one layer, ascending, and the dimension that is its key.
struct Share {
  std::uint32_t key;
  std::vector<std::uint32_t> boxes{};
};

/// Deals the boxes out to few layers, with at most `most_depth` in any class of a layer's key.
/// A box goes where it is narrowest, since it is repeated in every block that it spans.
class Dealer {
 public:
  explicit Dealer(const std::vector<Dimension>& dimensions) : dimensions_(dimensions) {
    for (const Dimension& dimension : dimensions) orders_.push_back(narrowest_first(dimension));
  }

  /// Nothing if an index has too few layers for these boxes.
  std::optional<std::vector<Share>> run() const {
    const auto boxes = dimensions_[0].shape_of.size();
    std::vector<Share> shares;
    if (boxes == 0) return std::vector{Share{0}};
    for (Deal all{std::vector<bool>(boxes), boxes}; all.left > 0;) {
      const auto [key, taken] = best_key(all);
      if (taken * (most_layers - shares.size()) < all.left) return std::nullopt;
      shares.push_back({key});
      all = {std::vector<bool>(boxes), boxes};
      deal(shares, all);
    }
    std::erase_if(shares, [](const Share& share) { return share.boxes.empty(); });
    for (Share& share : shares) std::sort(share.boxes.begin(), share.boxes.end());
    return shares;
  }

 private:
  /// The most boxes in one class of a key. It is below `block_boxes`, so classes can share a block.
  static constexpr std::uint32_t most_depth = 192;

  /// A dimension's boxes by shape, and its shapes by the share of its classes that they hold.
  struct Order {
    struct Group {
      float breadth;
      std::uint32_t shape;
      std::uint32_t first;
      std::uint32_t end;
    };
    std::vector<Group> groups;
    std::vector<std::uint32_t> boxes;
  };

  struct Deal {
    std::vector<bool> dealt;
    std::size_t left;
    double breadth = 0;  ///< Of the boxes dealt, each in its key.
  };

  /// How many of a layer's boxes each class of its key is in.
  struct Depths {
    std::vector<std::uint8_t> of_class;
    std::set<std::uint32_t> found_full{};  ///< A cache, so that no scan finds one twice.
  };

  static Order narrowest_first(const Dimension& dimension) {
    Order order{std::vector<Order::Group>(dimension.shapes()), dimension.shape_of};
    for (const auto shape : dimension.shape_of) ++order.groups[shape].end;
    for (std::uint32_t shape = 0, first = 0; shape < order.groups.size(); ++shape) {
      std::uint32_t held = 0;
      for (const Stretch& stretch : dimension.classes_in(shape))
        held += stretch.end - stretch.first;
      const auto boxes = order.groups[shape].end;
      order.groups[shape] = {static_cast<float>(held) / static_cast<float>(dimension.classes),
                             shape, first, first};
      first += boxes;
    }
    for (std::uint32_t box = 0; box < order.boxes.size(); ++box) {
      order.boxes[order.groups[dimension.shape_of[box]].end++] = box;
    }
    std::stable_sort(order.groups.begin(), order.groups.end(),
                     [](const auto& a, const auto& b) { return a.breadth < b.breadth; });
    return order;
  }

  /// The key for a layer that takes the most of the boxes left, and how many that is.
  std::pair<std::uint32_t, std::size_t> best_key(const Deal& so_far) const {
    std::pair<std::size_t, double> best{so_far.left + 1, 0};
    std::uint32_t best_key = 0;
    for (std::uint32_t key = 0; key < dimensions_.size(); ++key) {
      std::vector<Share> alone{{key}};
      Deal trial = so_far;
      deal(alone, trial);
      if (std::pair(trial.left, trial.breadth) < best) {
        best = {trial.left, trial.breadth};
        best_key = key;
      }
    }
    return {best_key, so_far.left - best.first};
  }

  void deal(std::vector<Share>& shares, Deal& deal) const {
    std::vector<Depths> depths;
    for (Share& share : shares) {
      share.boxes.clear();
      depths.push_back({std::vector<std::uint8_t>(dimensions_[share.key].classes)});
    }
    std::vector<std::size_t> next(shares.size());
    while (deal.left > 0) {
      Watch::poll();
      const Order::Group* narrowest = nullptr;
      std::size_t layer = 0;
      for (std::size_t l = 0; l < shares.size(); ++l) {
        const auto& groups = orders_[shares[l].key].groups;
        if (next[l] < groups.size() &&
            (!narrowest || groups[next[l]].breadth < narrowest->breadth)) {
          narrowest = &groups[next[l]];
          layer = l;
        }
      }
      if (narrowest == nullptr) return;
      ++next[layer];
      take(*narrowest, shares[layer], depths[layer], deal);
    }
  }

  /// Moves as many of a group's boxes into a share as there is room for.
  void take(const Order::Group& group, Share& share, Depths& depths, Deal& deal) const {
    const auto* const end = orders_[share.key].boxes.data() + group.end;
    const auto* box = std::find_if(orders_[share.key].boxes.data() + group.first, end,
                                   [&](std::uint32_t b) { return !deal.dealt[b]; });
    if (box == end) return;
    const auto stretches = dimensions_[share.key].classes_in(group.shape);
    std::uint32_t deepest = 0;
    for (const Stretch& stretch : stretches) {
      const auto full = depths.found_full.lower_bound(stretch.first);
      if (full != depths.found_full.end() && *full < stretch.end) return;
      for (auto c = stretch.first; c < stretch.end; ++c) {
        deepest = std::max<std::uint32_t>(deepest, depths.of_class[c]);
        if (deepest < most_depth) continue;
        depths.found_full.insert(c);
        return;
      }
    }
    std::uint8_t taken = 0;
    for (; box != end && deepest + taken < most_depth; ++box) {
      if (deal.dealt[*box]) continue;
      deal.dealt[*box] = true;
      share.boxes.push_back(*box);
      ++taken;
    }
    deal.left -= taken;
    deal.breadth += static_cast<double>(group.breadth) * taken;
    for (const Stretch& stretch : stretches) {
      for (auto c = stretch.first; c < stretch.end; ++c) depths.of_class[c] += taken;
    }
  }

  const std::vector<Dimension>& dimensions_;
  std::vector<Order> orders_;
};

}  // namespace innet::detail::classify
