#pragma once

#include <vector>

#include <innet/firewall/detail/conditions.hpp>

/// Fields that are known beforehand, or not at all.
namespace innet::detail::firewall {

/// The entries that hold `value`, with any value in its place.
inline Entries given(const Entries& entries, FirewallField field, Uint128 value) {
  Entries kept;
  for (const FirewallEntry& entry : entries) {
    if (value < entry.box[field].low || entry.box[field].high < value) continue;
    kept.emplace_back(entry).box = entry.box.ignoring({field});
  }
  return kept;
}

/// Entries that test none of the `unknown` fields, and deny a packet just if `entries` do for every
/// value of those.
///
/// An entry that denies whatever they are stays in its place. The others that deny are taken out of
/// each later entry that allows, and go last, for the packets that nothing allows.
inline Entries denied_in_every_case(const Entries& entries, FieldSet unknown) {
  const auto depends = [&](const FirewallEntry& entry) {
    return entry.access == Access::deny && !(entry.box.tested() & unknown).empty();
  };
  Entries doubtful;
  std::copy_if(entries.begin(), entries.end(), std::back_inserter(doubtful), depends);
  const BoxIndex index(boxes_in(doubtful));

  Entries kept;
  std::array<bool, 2> is_finished{};  // For IPv4 and IPv6: an entry has all that is left.
  const auto keep = [&](FirewallEntry entry, const PacketBox& box) {
    bool& own = is_finished[box.version() == 6 ? 1 : 0];
    if (own) return;
    limits::firewall_entries.check(kept.size() + 1);
    entry.box = box.ignoring(unknown);
    own = entry.box.tested().empty();
    kept.push_back(entry);
  };
  std::size_t earlier = 0;
  for (const FirewallEntry& entry : entries) {
    Watch::poll();
    if (depends(entry)) {
      ++earlier;
      continue;
    }
    BoxList covers;
    if (entry.access == Access::allow) index.add_overlapping(covers, entry.box, earlier);
    const PacketBox all = entry.box.ignoring(unknown);
    visit_uncovered(entry.box, std::move(covers), [&](const PacketBox& piece) {
      keep(entry, piece);
      return piece.ignoring(unknown) == all;
    });
  }
  for (const FirewallEntry& entry : doubtful) keep(entry, entry.box);
  return kept;
}

}  // namespace innet::detail::firewall
