#pragma once

#include <algorithm>
#include <vector>

#include <innet/firewall/detail/conditions.hpp>

namespace innet::detail::firewall {

/// How many fields of `box` reach above `cover`, which holds its lowest corner.
inline std::size_t fields_above(const PacketBox& box, const PacketBox& cover) {
  const auto is_above = [&](FirewallField field) { return box[field].high > cover[field].high; };
  return static_cast<std::size_t>(
      std::count_if(firewall_fields.begin(), firewall_fields.end(), is_above));
}

/// A position by which every packet of `box` has met some box of `list`, or is in one of `never`.
/// It is found quickly, and need not be the least: it covers the box greedily from its lowest
/// corner, with boxes that leave few pieces.
inline std::uint32_t reach_of(const PacketBox& box, const BoxIndex& list, const Packets& never) {
  constexpr std::size_t most_pieces = 2;
  constexpr std::size_t most_steps = 256;
  std::uint32_t reach = 0;
  Packets pieces{box};
  for (std::size_t steps = 0; !pieces.empty(); ++steps) {
    PacketBox piece = pieces.back();
    pieces.pop_back();
    PacketBox corner = piece;
    for (const FirewallField field : firewall_fields) corner.set(field, just(piece[field].low));
    const auto suits = [&](const PacketBox& cover) {
      return fields_above(piece, cover) <= (steps < most_steps ? most_pieces : 0);
    };
    const auto impossible = std::find_if(never.begin(), never.end(), [&](const PacketBox& one) {
      return one.contains(corner) && suits(one);
    });
    auto first = ~0U;
    if (impossible == never.end()) {
      list.visit_overlapping(corner, SIZE_MAX, [&](std::uint32_t position) {
        if (position < first && suits(list[position])) first = position;
      });
      if (first == ~0U) return first;
      reach = std::max(reach, first);
    }
    const PacketBox& cover = impossible == never.end() ? list[first] : *impossible;
    for (const FirewallField field : firewall_fields) {
      const auto [low, high] = piece[field];
      if (cover[field].high >= high) continue;
      pieces.emplace_back(piece).set(field, {cover[field].high + 1, high});
      piece.set(field, {low, cover[field].high});
    }
  }
  return reach;
}

}  // namespace innet::detail::firewall
