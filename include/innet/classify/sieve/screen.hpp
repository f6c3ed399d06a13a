#pragma once

#include <algorithm>
#include <bitset>
#include <numeric>
#include <vector>

#include <innet/classify/sieve/sieve.hpp>

/// A screen is a sieve for some inserted rules. Its verdict is no later than the first of them that
/// matches, so a header that has an earlier answer need not be looked up among them.
namespace innet::detail::classify {

/// The boxes come with their rules' numbers, ascending. Each kind gets an even share of the groups,
/// and each group's verdict is its first rule.
inline Sieve make_screen(const Probes& probes, const Boxes& boxes) {
  std::vector<std::uint32_t> all(boxes.size());
  std::iota(all.begin(), all.end(), 0U);
  auto kinds = by_kind(probes, boxes, all);
  std::sort(kinds.begin(), kinds.end(), [](auto& a, auto& b) { return a.size() < b.size(); });
  std::vector<Sieve::Group> groups;
  for (std::size_t k = 0; k < box_kinds; ++k) {
    const auto& kind = kinds[k];
    const auto share =
        std::min(kind.size(), (Sieve::most_groups - groups.size()) / (box_kinds - k));
    for (std::size_t g = 0; g < share; ++g) {
      const auto* const first = kind.data() + g * kind.size() / share;
      groups.push_back({{first, kind.data() + (g + 1) * kind.size() / share},
                        static_cast<std::uint32_t>(boxes.rule[*first])});
    }
  }
  sort_by_first_box(groups);
  return {probes, boxes, groups};
}

/// The highest, the lowest and the middle `bits` of every word.
inline std::vector<Probe> candidate_probes(const Boxes& boxes, unsigned bits) {
  std::vector<Probe> probes;
  for (std::uint32_t word = 0; word < boxes.widths.size(); ++word) {
    const Probe top = Probe::top_of(boxes, word, bits);
    probes.push_back(top);
    if (top.shift > 0) probes.push_back({word, 0, top.mask});
    if (top.shift > bits) probes.push_back({word, top.shift / 2, top.mask});
  }
  return probes;
}

/// The probes that best tell these boxes apart, for screens of later boxes that are like them.
inline Probes probes_for_screens(const Boxes& boxes) {
  constexpr std::size_t most_samples = 128;
  using Pairs = std::bitset<most_samples*(most_samples - 1) / 2>;
  const auto samples = std::min(most_samples, boxes.size());
  const auto sample = [&](std::size_t i) { return boxes[i * boxes.size() / samples]; };
  const auto candidates =
      candidate_probes(boxes, std::clamp(width_for(boxes.size()), 12U, 15U) - 2);

  // For each probe, the pairs in which the earlier box touches the bucket of the later's corner.
  std::vector<Pairs> confused(candidates.size());
  for (std::size_t c = 0; c < candidates.size(); ++c) {
    const Probe& probe = candidates[c];
    std::vector<Probe::Touched> touched;
    for (std::size_t later = 0, pair = 0; later < samples; ++later) {
      const auto own = probe.touched(sample(later));
      const auto corner = own.first + (later % 2 == 0 ? 0 : own.count - 1);
      for (const auto [first, count] : touched) {
        confused[c][pair++] = ((corner - first) & probe.mask) < count;
      }
      touched.push_back(own);
    }
  }
  Probes probes{};
  Pairs left = ~Pairs();
  for (Probe& probe : probes) {
    const auto best = std::min_element(confused.begin(), confused.end(), [&](auto& a, auto& b) {
      return (left & a).count() < (left & b).count();
    });
    probe = candidates[static_cast<std::size_t>(best - confused.begin())];
    left &= *best;
    best->set();  // So that it is the last to be taken again.
  }
  return probes;
}

}  // namespace innet::detail::classify
