#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <deque>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/pipeline/flat/program.hpp>

namespace innet::detail::flat {

/// Turns any table into a tree of branches, each on one bit or one threshold of one key.
///
/// An entry that lies on both sides of a cut is copied. Of the cuts whose copies it can afford, it
/// takes the one whose sides' sizes have the least sum of squares. Entries that came from a trie or
/// a decision tree always have a cut with no copies. Where copies or time run out, the entries that
/// are left are tried one after another.
class TreeBuilder {
 public:
  /// `slots` has the slot of each key. Copies may add `growth` times the table's entries.
  TreeBuilder(const innet::Table& table, std::span<const std::uint32_t> slots, double growth,
              std::vector<Branch>& branches)
      : table_(table), slots_(slots), growth_(growth), branches_(branches), by_key_(slots.size()) {}

  /// The link to the root.
  std::uint32_t run() {
    Part whole{.otherwise = table_.default_action};
    for (const Entry& entry : table_.entries) {
      for (const Match& match : entry.matches) whole.add(match);
      if (!whole.end_entry(entry.action)) break;
    }
    whole.spare = growth_ * static_cast<double>(whole.entries.size());
    work_left_ = passes * whole.matches.size();
    const auto root = link_to(std::move(whole));
    // Level by level, so that all of the tree has had its share if time runs out.
    for (; !waiting_.empty(); waiting_.pop_front()) {
      Watch::poll();
      const auto& [part, cut, at] = waiting_.front();
      for (const unsigned side : {0U, 1U}) {
        const auto link = link_to(side_of(part, cut, side));
        branches_[at].next[side] = link;
      }
    }
    return root;
  }

 private:
  static constexpr std::size_t passes = 512;  ///< Over the table's matches, at most.

  /// The entries that can still win, with what the branches so far have not settled about them.
  struct Part {
    struct Rest {
      std::size_t end;  ///< In `matches`.
      std::uint32_t action;
    };
    std::vector<Match> matches{};
    std::vector<Rest> entries{};
    std::uint32_t otherwise = 0;
    double spare = 0;  ///< The copies that may yet be made.

    std::size_t start(std::size_t entry) const { return entry == 0 ? 0 : entries[entry - 1].end; }
    void add(const Match& match) {
      if (match.low != 0 || match.high != match.mask) matches.push_back(match);
    }
    /// False if the entry always matches, and so hides all after it.
    bool end_entry(std::uint32_t action) {
      const bool open = matches.size() > start(entries.size());
      if (open) entries.push_back({matches.size(), action});
      if (!open) otherwise = action;
      return open;
    }
  };

  /// Side 1 is where `low <= (key & mask)`.
  struct Cut {
    std::uint32_t key = 0;
    std::uint64_t mask = 0;
    std::uint64_t low = 0;
    std::array<std::size_t, 2> only{};  ///< The entries that lie on each side alone.

    std::size_t parted() const { return only[0] + only[1]; }
  };

  bool by_threshold(std::uint32_t key) const {
    return table_.keys[key].kind == MatchKind::range || table_.keys[key].kind == MatchKind::exact;
  }

  std::uint32_t add_branch(const Match& match, std::uint32_t no, std::uint32_t yes) {
    branches_.push_back(
        {match.mask, match.low, match.high - match.low, slots_[match.key], {no, yes}});
    return to_index(branches_.size() - 1);
  }

  std::uint32_t link_to(Part part) {
    if (part.entries.size() <= 1 || part.matches.size() > work_left_) return chain(part);
    work_left_ -= part.matches.size();
    const Cut cut = best_cut(part);
    if (cut.parted() == 0) return chain(part);
    part.spare -= static_cast<double>(part.entries.size() - cut.parted());
    const auto at = add_branch({cut.key, cut.mask, cut.low, cut.mask}, 0, 0);
    waiting_.emplace_back(std::move(part), cut, at);
    return at;
  }

  std::uint32_t chain(const Part& part) {
    std::uint32_t link = leaf | part.otherwise;
    for (auto e = part.entries.size(); e-- > 0;) {
      const auto missed = std::exchange(link, leaf | part.entries[e].action);
      for (auto m = part.entries[e].end; m-- > part.start(e);) {
        link = add_branch(part.matches[m], missed, link);
      }
    }
    return link;
  }

  /// If no cut can be afforded, the result parts no entries.
  Cut best_cut(const Part& part) {
    std::vector<std::uint32_t> keys;
    for (const Match& match : part.matches) {
      if (by_key_[match.key].empty()) keys.push_back(match.key);
      by_key_[match.key].push_back(&match);
    }
    const auto count = part.entries.size();
    const auto cost = [&](const Cut& cut) {
      const auto [no, yes] = cut.only;
      return (count - no) * (count - no) + (count - yes) * (count - yes);
    };
    const auto fewest = count - std::min(count, static_cast<std::size_t>(part.spare));
    Cut best;
    const auto improves = [&](const Cut& cut) {
      return cut.parted() >= fewest && cost(cut) < cost(best);
    };
    const auto offer = [&](const Cut& cut) {
      if (improves(cut)) best = cut;
    };
    for (const auto key : keys) {
      const auto tested = by_key_[key].size();
      if (improves({.only = {tested / 2, tested - tested / 2}})) {
        by_threshold(key) ? offer_thresholds(key, offer) : offer_bits(key, offer);
      }
      by_key_[key].clear();
    }
    return best;
  }

  template <class Offer>
  void offer_bits(std::uint32_t key, const Offer& offer) const {
    std::array<std::array<std::size_t, 2>, 64> counts{};
    std::uint64_t any = 0;
    for (const Match* match : by_key_[key]) {
      any |= match->mask;
      for (auto bits = match->mask; bits != 0; bits &= bits - 1) {
        const auto bit = static_cast<unsigned>(std::countr_zero(bits));
        ++counts[bit][match->low >> bit & 1U];
      }
    }
    for (; any != 0; any ^= std::bit_floor(any)) {
      offer({key, std::bit_floor(any), std::bit_floor(any), counts[width_for(any) - 1]});
    }
  }

  template <class Offer>
  void offer_thresholds(std::uint32_t key, const Offer& offer) const {
    const auto mask = by_key_[key][0]->mask;
    std::vector<std::uint64_t> firsts;
    std::vector<std::uint64_t> ends;
    for (const Match* match : by_key_[key]) {
      if (match->low != 0) firsts.push_back(match->low);
      if (match->high != mask) ends.push_back(match->high + 1);
    }
    std::sort(firsts.begin(), firsts.end());
    std::sort(ends.begin(), ends.end());
    for (const auto* edges : {&firsts, &ends}) {
      std::size_t ended = 0;
      std::size_t begun = 0;
      for (const auto edge : *edges) {
        while (ended < ends.size() && ends[ended] <= edge) ++ended;
        while (begun < firsts.size() && firsts[begun] < edge) ++begun;
        offer({key, mask, edge, {ended, firsts.size() - begun}});
      }
    }
  }

  /// Takes out of `match` what one side of a cut settles. False if it cannot hold there.
  bool settle(Match& match, const Cut& cut, unsigned side) const {
    if (match.key != cut.key) return true;
    if (!by_threshold(cut.key)) {
      if ((match.mask & cut.mask) != 0 && ((match.low & cut.mask) != 0) != (side == 1))
        return false;
      match.mask &= ~cut.mask;
      match.low = match.high = match.low & ~cut.mask;
    } else if (side == 1) {
      if (match.high < cut.low) return false;
      if (match.low <= cut.low) match.low = 0;
    } else {
      if (match.low >= cut.low) return false;
      if (match.high >= cut.low - 1) match.high = match.mask;
    }
    return true;
  }

  Part side_of(const Part& part, const Cut& cut, unsigned side) const {
    const auto count = part.entries.size();
    Part out{.otherwise = part.otherwise};
    out.spare = part.spare * static_cast<double>(count - cut.only[1 - side]) /
                static_cast<double>(2 * count - cut.parted());
    for (std::size_t e = 0; e < count; ++e) {
      bool possible = true;
      for (auto m = part.start(e); possible && m < part.entries[e].end; ++m) {
        Match match = part.matches[m];
        possible = settle(match, cut, side);
        out.add(match);
      }
      if (!possible) out.matches.resize(out.start(out.entries.size()));
      if (possible && !out.end_entry(part.entries[e].action)) break;
    }
    return out;
  }

  const innet::Table& table_;
  std::span<const std::uint32_t> slots_;
  double growth_;
  std::vector<Branch>& branches_;
  std::vector<std::vector<const Match*>> by_key_;
  std::deque<std::tuple<Part, Cut, std::uint32_t>> waiting_;  ///< With the cut's branch.
  std::size_t work_left_ = 0;
};

}  // namespace innet::detail::flat
