#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include <innet/core/bits.hpp>
#include <innet/core/intervals.hpp>
#include <innet/core/limits.hpp>
#include <innet/core/ortc.hpp>

namespace innet::detail {

/// A step function as prioritised ranges: the first that holds a key gives its value.
struct Cover {
  struct Range {
    std::uint64_t first;
    std::uint64_t last;
    std::uint32_t value;
  };
  std::vector<Range> ranges;
  std::uint32_t otherwise = 0;
};

/// The smallest cover of `runs` by prefixes of a key of `width` bits.
inline Cover prefix_cover(const std::vector<Run>& runs, unsigned width) {
  std::vector<OrtcNode> trie{{0, {}}};
  std::deque<Cover::Range> prefixes{{0, low_bits(width), 0}};  // It grows with no second copy.
  for (std::uint32_t i = 0; i < trie.size(); ++i) {
    const auto first = prefixes[i].first;
    const auto last = prefixes[i].last;
    if (const Run& run = run_at(runs, last); run.first <= first) {
      trie[i].value = run.value;
    } else {
      limits::prefixes.check(trie.size() + 2);
      const auto middle = first + (last - first) / 2;
      trie.insert(trie.end(), 2, OrtcNode{i, {}});
      prefixes.insert(prefixes.end(), {{first, middle, 0}, {middle + 1, last, 0}});
    }
  }

  const auto marks = ortc(trie);
  Cover cover{{}, *marks[0]};
  for (auto i = trie.size(); i-- > 1;) {
    if (marks[i]) cover.ranges.push_back({prefixes[i].first, prefixes[i].last, *marks[i]});
  }
  return cover;
}

/// A cover of `runs` by nested ranges. The value of the most runs is the default, and a value
/// that comes back reuses its range, beneath those that lie between.
inline Cover range_cover(const std::vector<Run>& runs, unsigned width) {
  std::vector<std::uint32_t> values;
  values.reserve(runs.size());
  for (const Run& run : runs) values.push_back(run.value);
  std::vector<bool> is_open(*std::max_element(values.begin(), values.end()) + 1);
  keep_most_frequent(values);

  Cover cover{{}, values.front()};
  std::vector<Cover::Range> open;
  const auto close_above = [&](std::uint32_t value) {
    for (; !open.empty() && open.back().value != value; open.pop_back()) {
      is_open[open.back().value] = false;
      cover.ranges.push_back(open.back());
    }
  };
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const auto [first, value] = runs[i];
    const auto last = i + 1 < runs.size() ? runs[i + 1].first - 1 : low_bits(width);
    if (value == cover.otherwise) {
      close_above(value);
    } else if (is_open[value]) {
      close_above(value);
      open.back().last = last;
    } else {
      is_open[value] = true;
      open.push_back({first, last, value});
    }
  }
  close_above(cover.otherwise);
  return cover;
}

}  // namespace innet::detail
