#pragma once

#include <optional>
#include <utility>
#include <vector>

#include <innet/core/limits.hpp>
#include <innet/core/watch.hpp>
#include <innet/firewall/detail/box_index.hpp>

/// A box less some others. Returns, proofs and the removal of entries all come down to this.
namespace innet::detail::firewall {

/// The cover that leaves the fewest faces of `box` to cut, from a sample. Taking one from the
/// middle of equals keeps a sorted list from being peeled one at a time.
inline const PacketBox& best_cover(const PacketBox& box, const BoxList& covers) {
  constexpr std::size_t sample = 32;
  const auto count = std::min(sample, covers.size());
  std::pair<std::size_t, const PacketBox*> best{SIZE_MAX, covers.front()};
  for (std::size_t s = 0; s < count && count > 1; ++s) {
    const PacketBox* const cover = covers[(s + count / 2) % count * covers.size() / count];
    std::size_t cut = 0;
    for (const FirewallField field : firewall_fields) {
      const auto own = (*cover)[field];
      cut += own.low > box[field].low || own.high < box[field].high ? 1U : 0U;
    }
    if (cut < best.first) best = {cut, cover};
  }
  return *best.second;
}

/// Calls `visit(piece)` with disjoint boxes that make up what no cover holds of `box`, until it
/// returns true. Returns whether it did. Each cover must overlap `box`. Throws Error if the covers
/// are too entangled. The steps that it takes are added to `*work`.
template <class Visit>
bool visit_uncovered(const PacketBox& box, BoxList covers, const Visit& visit,
                     std::size_t* work = nullptr) {
  Tally steps(limits::cover_steps);
  std::vector<std::pair<PacketBox, BoxList>> pending;
  pending.emplace_back(box, std::move(covers));
  for (std::size_t pieces = 1; !pending.empty(); ++pieces) {
    if (pieces % 64 == 0) Watch::poll();
    auto [rest, own] = std::move(pending.back());
    pending.pop_back();
    if (own.empty()) {
      if (visit(rest)) return true;
      continue;
    }
    const auto holds_all = [&rest = rest](const PacketBox* one) { return one->contains(rest); };
    if (std::any_of(own.begin(), own.end(), holds_all)) continue;

    const PacketBox& cover = best_cover(rest, own);
    const auto cut_off = [&, &own = own](PacketBox slab, FirewallField field, ValueRange range) {
      slab.set(field, range);
      BoxList within;
      for (const PacketBox* other : own) {
        if (other->overlaps(slab)) within.push_back(other);
      }
      steps.add(own.size() + 32);
      if (work != nullptr) *work += own.size() + 32;
      pending.emplace_back(slab, std::move(within));
    };
    const auto first_slab = static_cast<long>(pending.size());
    for (const FirewallField field : firewall_fields) {
      const auto [low, high] = rest[field];
      const ValueRange inner{std::max(low, cover[field].low), std::min(high, cover[field].high)};
      if (low < inner.low) cut_off(rest, field, {low, inner.low - 1});
      if (inner.high < high) cut_off(rest, field, {inner.high + 1, high});
      rest.set(field, inner);
    }
    std::reverse(pending.begin() + first_slab, pending.end());  // The largest slab goes next.
  }
  return false;
}

/// Some packets of `box` that no cover holds, if there are any.
inline std::optional<PacketBox> find_uncovered(const PacketBox& box, BoxList covers) {
  std::optional<PacketBox> found;
  visit_uncovered(box, std::move(covers), [&](const PacketBox& piece) {
    found = piece;
    return true;
  });
  return found;
}

}  // namespace innet::detail::firewall
