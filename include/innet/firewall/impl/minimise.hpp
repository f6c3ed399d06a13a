#pragma once

#include <algorithm>
#include <numeric>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <innet/firewall/detail/impossible.hpp>
#include <innet/firewall/minimise.hpp>

namespace innet {
namespace detail::firewall {

/// Each pass changes the entries, and keeps every packet's outcome.
class Minimiser {
 public:
  Minimiser(std::vector<FirewallEntry>& entries, bool compares_rules)
      : entries_(entries), compares_rules_(compares_rules) {}

  /// Drops the entries whose packets all have an earlier one.
  void drop_shadowed() {
    const BoxIndex index(boxes_in(entries_));
    std::vector<bool> is_dropped(entries_.size());
    std::array<bool, 2> is_finished{};  // For IPv4 and IPv6: an entry has had all that is left.
    for (std::size_t e = 0; e < entries_.size(); ++e) {
      Watch::poll();
      const PacketBox& box = entries_[e].box;
      bool& own = is_finished[box.version() == 6 ? 1 : 0];
      is_dropped[e] = own;
      own = own || box.tested().empty();
      if (own) continue;
      BoxList earlier;
      index.add_overlapping(earlier, box, e);
      is_dropped[e] = !has_packet(box, std::move(earlier));
    }
    erase(is_dropped);
  }

  /// Drops the entries whose packets would fare alike with the later ones.
  void drop_needless() {
    const BoxIndex index(boxes_in(entries_));
    std::vector<bool> is_dropped(entries_.size());
    for (auto e = entries_.size(); e-- > 0;) {
      Watch::poll();
      if (entries_[e].box.tested().empty()) continue;
      auto others = index.overlapping(entries_[e].box);
      std::erase_if(others, [&](auto other) { return other == e || is_dropped[other]; });
      is_dropped[e] = !is_needed(e, others);
    }
    erase(is_dropped);
  }

  /// Merges entries that differ only in `field`, where their ranges touch.
  void merge_along(FirewallField field) {
    const auto order = sorted_along(field);
    const auto runs = runs_of_one_outcome();
    const BoxIndex index(boxes_in(entries_));         // No box changes before the end.
    std::vector<std::size_t> place(entries_.size());  // Whose place each entry has moved to.
    std::iota(place.begin(), place.end(), 0);
    const auto can_move = [&](std::size_t e, std::size_t to) {
      const auto first = std::min(place[e], to);
      const auto last = std::max(place[e], to);
      bool is_free = true;
      if (runs[first] == runs[last]) return is_free;
      index.visit_overlapping(entries_[e].box, SIZE_MAX, [&](std::uint32_t other) {
        const bool is_between = first < place[other] && place[other] < last;
        if (is_between && !agree(entries_[e], entries_[other])) is_free = false;
      });
      return is_free;
    };

    std::vector<bool> is_dropped(entries_.size());
    std::vector<std::pair<std::size_t, ValueRange>> grown;
    for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
      Watch::poll();
      auto host = order[first];
      ValueRange range = entries_[host].box[field];
      for (end = first + 1; end < order.size(); ++end) {
        const auto next = order[end];
        const auto [low, high] = entries_[next].box[field];
        if ((low > range.high && low - 1 > range.high) || !are_alike(host, next, field)) break;
        if (can_move(next, host)) {
          place[next] = host;
          is_dropped[next] = true;
        } else if (end == first + 1 && can_move(host, next)) {
          place[host] = next;
          is_dropped[std::exchange(host, next)] = true;
        } else {
          break;
        }
        range = {std::min(range.low, low), std::max(range.high, high)};
      }
      if (end > first + 1) grown.emplace_back(host, range);
    }
    for (const auto& [host, range] : grown) entries_[host].box.set(field, range);
    erase(is_dropped);
  }

 private:
  bool agree(const FirewallEntry& a, const FirewallEntry& b) const {
    return a.access == b.access && (!compares_rules_ || a.rule == b.rule);
  }

  bool are_alike(std::size_t a, std::size_t b, FirewallField field) const {
    return agree(entries_[a], entries_[b]) &&
           entries_[a].box.ignoring({field}) == entries_[b].box.ignoring({field});
  }

  /// Whether `box` has a packet that can exist, and that no cover holds. Each cover overlaps it.
  bool has_packet(const PacketBox& box, BoxList covers) const {
    const auto is_possible = [&](const PacketBox& piece) {
      BoxList never;
      for (const PacketBox& one : impossible_) {
        if (one.overlaps(piece)) never.push_back(&one);
      }
      return find_uncovered(piece, std::move(never)).has_value();
    };
    if (covers.empty()) return is_possible(box);
    return is_possible(box) && visit_uncovered(box, std::move(covers), is_possible);
  }

  /// `others` are the entries that overlap it, ascending.
  bool is_needed(std::size_t e, const std::vector<std::uint32_t>& others) const {
    const FirewallEntry& entry = entries_[e];
    const auto escapes = [&](const PacketBox& box, std::size_t end) {
      BoxList covers;
      for (const auto other : std::span(others).first(end)) {
        if (entries_[other].box.overlaps(box)) covers.push_back(&entries_[other].box);
      }
      return has_packet(box, std::move(covers));
    };
    for (std::size_t o = 0; o < others.size(); ++o) {
      const FirewallEntry& other = entries_[others[o]];
      if (others[o] > e && !agree(entry, other) && escapes(entry.box & other.box, o)) return true;
      if (other.box.contains(entry.box)) return false;
    }
    return escapes(entry.box, others.size());
  }

  /// The entries that test `field`. Those that are alike come together, in the order of its range.
  std::vector<std::size_t> sorted_along(FirewallField field) const {
    std::vector<std::tuple<std::size_t, Access, std::int32_t, Uint128, std::size_t>> keys;
    for (std::size_t e = 0; e < entries_.size(); ++e) {
      const auto& [box, access, rule, line] = entries_[e];
      if (!box.tests(field)) continue;
      const PacketBox rest = box.ignoring({field});
      const std::string_view bytes(reinterpret_cast<const char*>(&rest), sizeof rest);
      keys.emplace_back(std::hash<std::string_view>()(bytes), access, compares_rules_ ? rule : 0,
                        box[field].low, e);
    }
    std::sort(keys.begin(), keys.end());
    std::vector<std::size_t> order(keys.size());
    for (std::size_t k = 0; k < keys.size(); ++k) order[k] = std::get<4>(keys[k]);
    return order;
  }

  /// A number for each entry, which changes wherever the outcome does.
  std::vector<std::size_t> runs_of_one_outcome() const {
    std::vector<std::size_t> runs(entries_.size());
    for (std::size_t e = 1; e < runs.size(); ++e)
      runs[e] = runs[e - 1] + (agree(entries_[e - 1], entries_[e]) ? 0 : 1);
    return runs;
  }

  void erase(const std::vector<bool>& is_dropped) {
    std::size_t kept = 0;
    for (std::size_t e = 0; e < entries_.size(); ++e) {
      if (!is_dropped[e]) entries_[kept++] = entries_[e];
    }
    entries_.erase(entries_.begin() + static_cast<std::ptrdiff_t>(kept), entries_.end());
  }

  std::vector<FirewallEntry>& entries_;
  bool compares_rules_;
  const Packets impossible_ = impossible_packets();
};

}  // namespace detail::firewall

INNET_API Firewall without_shadowed(Firewall firewall) {
  detail::firewall::Minimiser(firewall.entries, true).drop_shadowed();
  return firewall;
}

INNET_API Firewall minimise(Firewall firewall, bool compares_rules) {
  constexpr int most_rounds = 4;  // A merge can make way for another, but seldom more than once.
  detail::firewall::Minimiser minimiser(firewall.entries, compares_rules);
  const auto drop = [&] {
    minimiser.drop_shadowed();
    minimiser.drop_needless();
  };
  drop();
  const FieldSet tested = firewall.tested();
  for (int round = 0; round < most_rounds; ++round) {
    const auto before = firewall.entries.size();
    for (const FirewallField field : firewall_fields) {
      if (tested.has(field)) minimiser.merge_along(field);
    }
    if (firewall.entries.size() == before) break;
    drop();
  }
  return firewall;
}

}  // namespace innet
