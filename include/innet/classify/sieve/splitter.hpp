#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <utility>
#include <vector>

#include <innet/classify/sieve/sieve.hpp>

namespace innet::detail::classify {

/// Deals boxes out to groups, so that few random headers fall in one. A group takes in every
/// combination of its boxes' buckets, which may be far more headers than the boxes hold.
class GroupSplitter {
 public:
  using Members = std::vector<std::uint32_t>;  ///< Boxes, ascending.

  /// `reaching` has, for each box, the share of all headers that get as far as it.
  GroupSplitter(const Probes& probes, const Boxes& boxes, std::span<const double> reaching)
      : probes_(probes), boxes_(boxes), reaching_(reaching) {}

  /// Starts with a group for each kind, and splits the costliest until there are `most`.
  std::vector<Members> split(const Members& some, std::size_t most) const {
    std::vector<Costed> open;
    for (Members& kind : by_kind(probes_, boxes_, some)) {
      if (!kind.empty()) open.push_back(costed(std::move(kind)));
    }
    std::vector<Members> groups;
    while (!open.empty()) {
      std::sort(open.begin(), open.end(), [](auto& a, auto& b) { return a.cost < b.cost; });
      Costed worst = std::move(open.back());
      open.pop_back();
      if (worst.cost > least_gain && groups.size() + open.size() + 2 <= most) {
        if (auto halves = best_halves(worst); !halves.empty()) {
          open.insert(open.end(), halves.begin(), halves.end());
          continue;
        }
      }
      groups.push_back(std::move(worst.members));
    }
    return groups;
  }

 private:
  static constexpr double least_gain = 0.002;

  struct Costed {
    Members members;
    double cost;  ///< The share of all headers that the group stops.
  };

  /// The share of a probe's buckets that any of the boxes touches. None of them wraps around.
  double breadth(const Probe& probe, const Members& members) const {
    std::vector<std::uint64_t> touched(probe.mask / 64 + 1);
    for (const auto box : members) {
      const auto [first, count] = probe.touched(boxes_[box]);
      if (count > probe.mask) return 1;
      for (auto at = first, end = first + count; at < end; at = (at | 63U) + 1) {
        touched[at / 64] |= low_bits(std::min(end - at, 64U)) << at % 64;
      }
    }
    double count = 0;
    for (const auto word : touched) count += word == 0 ? 0 : std::popcount(word);
    return count / (probe.mask + 1.0);
  }

  Costed costed(Members members) const {
    double cost = reaching_[members[0]];
    for (const Probe& probe : probes_) cost *= breadth(probe, members);
    return {std::move(members), cost};
  }

  /// Parts a group at the mean priority, or the mean place or breadth in a probe, whichever gains
  /// most. Empty if none gains enough.
  std::vector<Costed> best_halves(const Costed& group) const {
    std::vector<Costed> best;
    double least = group.cost - least_gain;
    const auto try_by = [&](const auto& key) {
      std::uint64_t sum = 0;
      for (const auto box : group.members) sum += key(box);
      const auto mean = sum / group.members.size();
      std::array<Members, 2> halves;
      for (const auto box : group.members) halves[key(box) > mean ? 1 : 0].push_back(box);
      if (halves[1].empty()) return;
      std::vector both{costed(std::move(halves[0])), costed(std::move(halves[1]))};
      if (both[0].cost + both[1].cost >= least) return;
      least = both[0].cost + both[1].cost;
      best = std::move(both);
    };
    try_by([](std::uint32_t box) { return box; });
    for (const Probe& probe : probes_) {
      try_by([&](std::uint32_t box) { return probe.touched(boxes_[box]).first; });
      try_by([&](std::uint32_t box) { return probe.touched(boxes_[box]).count; });
    }
    return best;
  }

  const Probes& probes_;
  const Boxes& boxes_;
  std::span<const double> reaching_;
};

}  // namespace innet::detail::classify
