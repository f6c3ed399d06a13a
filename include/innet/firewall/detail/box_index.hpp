#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include <innet/firewall/firewall.hpp>

namespace innet::detail::firewall {

using Entries = std::vector<FirewallEntry>;
using BoxList = std::vector<const PacketBox*>;

inline BoxList boxes_in(std::span<const PacketBox> boxes) {
  BoxList list(boxes.size());
  for (std::size_t i = 0; i < list.size(); ++i) list[i] = &boxes[i];
  return list;
}

inline BoxList boxes_in(std::span<const FirewallEntry> entries) {
  BoxList list(entries.size());
  for (std::size_t i = 0; i < list.size(); ++i) list[i] = &entries[i].box;
  return list;
}

/// Finds the boxes of a list that overlap a given one, through a tree of bounding boxes.
class BoxIndex {
 public:
  /// The boxes must outlive it, and not grow.
  explicit BoxIndex(BoxList boxes) : boxes_(std::move(boxes)), order_(boxes_.size()) {
    std::iota(order_.begin(), order_.end(), 0U);
    if (!order_.empty()) build(0, order_.size(), 0);
  }

  std::size_t size() const { return boxes_.size(); }
  const PacketBox& operator[](std::size_t position) const { return *boxes_[position]; }

  /// Calls `visit(position)`, in no order, for those before position `end` that overlap `box`.
  template <class Visit>
  void visit_overlapping(const PacketBox& box, std::size_t end, const Visit& visit) const {
    for (std::size_t n = 0; n < nodes_.size();) {
      const Node& node = nodes_[n];
      if (node.least >= end || !node.hull.overlaps(box)) {
        n = node.after;
        continue;
      }
      for (auto i = node.first; i < node.last; ++i) {
        if (order_[i] < end && boxes_[order_[i]]->overlaps(box)) visit(order_[i]);
      }
      ++n;
    }
  }

  /// The same positions, ascending.
  std::vector<std::uint32_t> overlapping(const PacketBox& box, std::size_t end = SIZE_MAX) const {
    std::vector<std::uint32_t> found;
    visit_overlapping(box, end, [&](std::uint32_t position) { found.push_back(position); });
    std::sort(found.begin(), found.end());
    return found;
  }

  /// Appends the same boxes to `list`, in no order.
  void add_overlapping(BoxList& list, const PacketBox& box, std::size_t end = SIZE_MAX) const {
    visit_overlapping(box, end, [&](std::uint32_t position) { list.push_back(boxes_[position]); });
  }

 private:
  static constexpr std::size_t leaf_size = 8;

  /// Nodes are listed parents first.
  struct Node {
    PacketBox hull;
    std::uint32_t least;    ///< The first position beneath it.
    std::size_t after = 0;  ///< The next node that is not beneath it.
    std::size_t first = 0;  ///< A leaf's part of `order_`. It is empty for other nodes.
    std::size_t last = 0;
  };

  /// How well a field tells a sample of the boxes apart. Narrow ranges count most, since wide ones
  /// overlap wherever their middles are.
  std::size_t merit_of(FirewallField field, std::size_t first, std::size_t last) const {
    std::array<std::pair<Uint128, Uint128>, 12> sample{};  // Middles and widths.
    ValueRange all = (*boxes_[order_[first]])[field];
    for (std::size_t s = 0; s < sample.size(); ++s) {
      const auto position = order_[first + s * (last - first) / sample.size()];
      const auto [low, high] = (*boxes_[position])[field];
      sample[s] = {middle_of(position, field), high - low};
      all = {std::min(all.low, low), std::max(all.high, high)};
    }
    if (std::count(sample.begin(), sample.end(), sample[0]) == std::ssize(sample)) return 0;
    std::sort(sample.begin(), sample.end());
    std::size_t merit = 0;
    for (std::size_t s = 1; s < sample.size(); ++s) {
      if (sample[s].first == sample[s - 1].first) continue;
      merit += sample[s].second <= (all.high - all.low) / 32 ? 8U : 1U;
    }
    return merit;
  }

  /// Ties go round by depth.
  FirewallField best_field(std::size_t first, std::size_t last, std::size_t depth) const {
    std::pair<std::size_t, FirewallField> best{0, FirewallField::version};
    for (std::size_t turn = 0; turn < firewall_fields.size(); ++turn) {
      const auto field = firewall_fields[(turn + depth * 12) % firewall_fields.size()];
      if (const auto merit = merit_of(field, first, last); merit > best.first)
        best = {merit, field};
    }
    return best.second;
  }

  /// Wildcards come before all else, so that they end up together.
  Uint128 middle_of(std::uint32_t position, FirewallField field) const {
    const auto [low, high] = (*boxes_[position])[field];
    return low == 0 && high > 255 ? 0 : low + (high - low) / 2;
  }

  void build(std::size_t first, std::size_t last, std::size_t depth) {
    const auto own = nodes_.size();
    nodes_.push_back({*boxes_[order_[first]], order_[first]});
    const auto widen = [&](const PacketBox& box, std::uint32_t position) {
      nodes_[own].hull = nodes_[own].hull.hull(box);
      nodes_[own].least = std::min(nodes_[own].least, position);
    };
    if (last - first <= leaf_size) {
      for (auto i = first; i < last; ++i) widen(*boxes_[order_[i]], order_[i]);
      nodes_[own].first = first;
      nodes_[own].last = last;
    } else {
      const auto field = best_field(first, last, depth);
      const auto middle = first + (last - first) / 2;
      const auto at = [&](std::size_t i) { return order_.begin() + static_cast<long>(i); };
      std::nth_element(at(first), at(middle), at(last),
                       [&](auto a, auto b) { return middle_of(a, field) < middle_of(b, field); });
      for (const auto& [from, to] : {std::pair(first, middle), std::pair(middle, last)}) {
        const auto child = nodes_.size();
        build(from, to, depth + 1);
        widen(nodes_[child].hull, nodes_[child].least);
      }
    }
    nodes_[own].after = nodes_.size();
  }

  BoxList boxes_;
  std::vector<std::uint32_t> order_;
  std::vector<Node> nodes_;
};

}  // namespace innet::detail::firewall
