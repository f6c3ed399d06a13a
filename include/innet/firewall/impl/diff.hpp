#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include <innet/firewall/detail/impossible.hpp>
#include <innet/firewall/detail/reach.hpp>
#include <innet/firewall/diff.hpp>

namespace innet {
namespace detail::firewall {

/// Two lists differ just if some packet's first entries in them differ in outcome. So this takes
/// each such pair of entries that overlap, and looks for a packet that no earlier entry has.
///
/// Most pairs need no search. An entry's *reach* is a position in the other list after which none
/// of its packets gets, and each of a pair must be within the other's. As a rule it is that of its
/// *twin*, an equal entry. So where twins keep their order, no two of them can be a pair.
class Comparison {
 public:
  Comparison(const Firewall& before, const Firewall& after, const FirewallDiffOptions& options)
      : options_(options), old_(before), new_(after) {
    for (const PacketBox& fragments : where(every_packet(), FirewallField::fragment, {{1, 2}})) {
      const unsigned version = fragments.version();
      if (before.sees_whole(version) && after.sees_whole(version)) impossible_.push_back(fragments);
    }
  }

  FirewallDiff run() {
    find_twins();
    align();
    find_reaches(old_, new_);
    find_reaches(new_, old_);
    for (std::uint32_t e = 0; e < old_.entries.size(); ++e) {
      if (!old_.is_aligned[e]) search(old_, e, new_);
    }
    for (std::uint32_t e = 0; e < new_.entries.size(); ++e) {
      if (!new_.is_aligned[e]) search(new_, e, old_);
    }
    std::stable_sort(result_.changes.begin(), result_.changes.end(), [](auto& a, auto& b) {
      return std::pair(a.before.line, a.after.line) < std::pair(b.before.line, b.after.line);
    });
    return std::move(result_);
  }

 private:
  static constexpr std::uint32_t no_twin = ~0U;
  using RuleId = std::tuple<std::int32_t, std::size_t, Access>;

  struct List {
    explicit List(const Firewall& firewall)
        : entries(firewall.entries),
          index(boxes_in(entries)),
          twin(entries.size(), no_twin),
          is_aligned(entries.size()) {}

    const std::vector<FirewallEntry>& entries;
    BoxIndex index;
    std::vector<std::uint32_t> twin;  ///< The first in the other list.
    std::vector<bool> is_aligned;
    std::vector<std::uint32_t> reach;
    std::map<RuleId, std::size_t> changes;
  };

  static RuleId id_of(const FirewallEntry& entry) { return {entry.rule, entry.line, entry.access}; }

  bool agree(const FirewallEntry& a, const FirewallEntry& b) const {
    return a.access == b.access && (!options_.compares_rules || a.rule == b.rule);
  }

  void find_twins() {
    const auto hash = [](const FirewallEntry* entry) {
      const auto* const bytes = reinterpret_cast<const char*>(&entry->box);
      return std::hash<std::string_view>()({bytes, sizeof(PacketBox)});
    };
    static_assert(sizeof(PacketBox) == 224, "padding would spoil the hash");
    const auto equal = [this](const FirewallEntry* a, const FirewallEntry* b) {
      return a->box == b->box && agree(*a, *b);
    };
    for (const auto& [own, other] : {std::pair(&old_, &new_), std::pair(&new_, &old_)}) {
      std::unordered_map<const FirewallEntry*, std::uint32_t, decltype(hash), decltype(equal)>
          first(other->entries.size(), hash, equal);
      for (std::uint32_t e = 0; e < other->entries.size(); ++e)
        first.emplace(&other->entries[e], e);
      for (std::size_t e = 0; e < own->entries.size(); ++e) {
        if (const auto found = first.find(&own->entries[e]); found != first.end())
          own->twin[e] = found->second;
      }
    }
  }

  /// Marks the longest run of twins that have one order in both lists.
  void align() {
    std::vector<std::uint32_t> ends;  // For each length, the entry that ends such a run lowest.
    std::vector<std::uint32_t> previous(old_.entries.size(), no_twin);
    for (std::uint32_t e = 0; e < old_.entries.size(); ++e) {
      if (old_.twin[e] == no_twin || new_.twin[old_.twin[e]] != e) continue;
      const auto place = std::partition_point(
          ends.begin(), ends.end(), [&](auto end) { return old_.twin[end] < old_.twin[e]; });
      if (place != ends.begin()) previous[e] = place[-1];
      (place == ends.end() ? ends.emplace_back() : *place) = e;
    }
    for (auto e = ends.empty() ? no_twin : ends.back(); e != no_twin; e = previous[e])
      old_.is_aligned[e] = new_.is_aligned[old_.twin[e]] = true;
  }

  void find_reaches(List& own, const List& other) const {
    own.reach = own.twin;
    for (std::size_t e = 0; e < own.entries.size(); ++e) {
      if (own.twin[e] != no_twin) continue;
      Watch::poll();
      own.reach[e] = reach_of(own.entries[e].box, other.index, impossible_);
    }
  }

  bool is_out_of_effort() const { return !found_.empty() && work_ > options_.effort; }

  /// Tries the pairs of one entry.
  void search(List& own, std::uint32_t position, const List& other) {
    Watch::poll();
    const FirewallEntry& entry = own.entries[position];
    if (options_.ip_version.value_or(entry.box.version()) != entry.box.version()) return;
    if (!result_.is_complete && (found_.size() >= options_.most || is_out_of_effort())) return;
    std::vector<std::uint32_t> rivals;
    const auto end = std::size_t{own.reach[position]} + 1;
    other.index.visit_overlapping(entry.box, end, [&](std::uint32_t rival) {
      const bool is_tried = &own == &new_ && !other.is_aligned[rival] && result_.is_complete;
      if (other.reach[rival] >= position && !is_tried && !agree(entry, other.entries[rival]))
        rivals.push_back(rival);
    });
    std::sort(rivals.begin(), rivals.end());
    std::size_t& changes = own.changes[id_of(entry)];
    for (const auto rival : rivals) {
      // Most of the effort is kept for the first change of each rule.
      if (is_out_of_effort() || (changes > 0 && work_ > options_.effort / 8)) {
        result_.is_complete = false;
        return;
      }
      const FirewallEntry& theirs = other.entries[rival];
      const auto& [before, after] =
          &own == &old_ ? std::tie(entry, theirs) : std::tie(theirs, entry);
      const auto pair = std::pair(id_of(before), id_of(after));
      const auto packets =
          found_.contains(pair) ? std::nullopt : first_in_both(own, position, other, rival);
      if (!packets) continue;
      const bool is_one_too_many =
          ++changes > options_.most_for_a_rule || found_.size() >= options_.most;
      if (is_one_too_many && !found_.empty()) {
        result_.is_complete = false;
        return;
      }
      found_.insert(pair);
      result_.changes.push_back({*packets, before, after});
    }
  }

  /// Packets that no entry before either of these has.
  std::optional<PacketBox> first_in_both(const List& a, std::uint32_t in_a, const List& b,
                                         std::uint32_t in_b) {
    const PacketBox box = a.entries[in_a].box & b.entries[in_b].box;
    BoxList covers;
    a.index.add_overlapping(covers, box, in_a);
    b.index.add_overlapping(covers, box, in_b);
    std::optional<PacketBox> found;
    const auto keep_if_possible = [&](const PacketBox& piece) {
      BoxList never;
      for (const PacketBox& one : impossible_) {
        if (one.overlaps(piece)) never.push_back(&one);
      }
      if (find_uncovered(piece, std::move(never))) found = piece;
      return found.has_value();
    };
    work_ += covers.size() + 256;  // Finding them takes time too.
    visit_uncovered(box, std::move(covers), keep_if_possible, &work_);
    return found;
  }

  const FirewallDiffOptions& options_;
  Packets impossible_ = options_.any_header ? Packets() : impossible_packets();
  List old_;
  List new_;
  std::set<std::pair<RuleId, RuleId>> found_;
  FirewallDiff result_;
  std::size_t work_ = 0;
};

}  // namespace detail::firewall

INNET_API FirewallDiff diff(const Firewall& before, const Firewall& after,
                            const FirewallDiffOptions& options) {
  if (const auto version = options.ip_version.value_or(4); version != 4 && version != 6)
    detail::fail("the IP version is ", version, ", and must be 4 or 6");
  return detail::firewall::Comparison(before, after, options).run();
}

}  // namespace innet
