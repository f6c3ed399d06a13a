#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <iterator>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <innet/core/bits.hpp>
#include <innet/core/intervals.hpp>
#include <innet/core/limits.hpp>

/// Tables of few entries for a function of a key.
namespace innet::detail {

/// A node of a tree that is listed parents first, from the root at 0. Only leaves have a value.
struct OrtcNode {
  std::uint32_t parent;
  std::optional<std::uint32_t> value;
};

/// Keeps one of each value that is most frequent in `bag`, in ascending order.
inline void keep_most_frequent(std::vector<std::uint32_t>& bag) {
  if (!std::is_sorted(bag.begin(), bag.end())) std::sort(bag.begin(), bag.end());
  std::size_t kept = 0;
  std::size_t most = 0;
  for (std::size_t first = 0, end = 0; first < bag.size(); first = end) {
    while (end < bag.size() && bag[end] == bag[first]) ++end;
    if (end - first > most) {
      most = end - first;
      kept = 0;
    }
    if (end - first == most) bag[kept++] = bag[first];
  }
  bag.resize(kept);
}

/// Optimal routing table construction (Draves, King, Venkatachary and Zill), for any fan-out.
///
/// Marks the fewest nodes with values such that each leaf's nearest marked ancestor, itself
/// included, has that leaf's value. The root is always marked, and becomes a table's default.
/// The other marks become its entries, from the last node to the first.
/// For a leaf that is set in `or_next`, the value after its own does as well.
inline std::vector<std::optional<std::uint32_t>> ortc(const std::vector<OrtcNode>& nodes,
                                                      const std::vector<bool>& or_next = {}) {
  // Lists of children. The root is nobody's child, so 0 ends a list.
  std::vector<std::uint32_t> first_child(nodes.size());
  std::vector<std::uint32_t> next_sibling(nodes.size());
  for (std::uint32_t i = 1; i < nodes.size(); ++i) {
    next_sibling[i] = std::exchange(first_child[nodes[i].parent], i);
  }

  // Bottom up: the values that cost a subtree the least when it inherits them, in one pool.
  std::vector<std::uint32_t> pool;
  std::vector<std::size_t> ends(nodes.size() + 1);
  const auto best = [&](std::size_t i) {
    return std::span(pool.data() + ends[i + 1], ends[i] - ends[i + 1]);
  };
  std::vector<std::uint32_t> bag;
  for (auto i = nodes.size(); i-- > 0;) {
    bag.clear();
    if (nodes[i].value) bag.push_back(*nodes[i].value);
    if (i < or_next.size() && or_next[i]) bag.push_back(bag[0] + 1);
    const auto first = first_child[i];
    if (const auto second = next_sibling[first]; second != 0 && next_sibling[second] == 0) {
      const auto a = best(first);  // Two children are the usual case, and need no sorting.
      const auto b = best(second);
      std::merge(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(bag));
    } else {
      for (auto child = first; child != 0; child = next_sibling[child]) {
        for (const auto value : best(child)) bag.push_back(value);
      }
    }
    keep_most_frequent(bag);
    pool.insert(pool.end(), bag.begin(), bag.end());
    ends[i] = pool.size();
  }

  // Top down: mark a node only if what it inherits is not among those.
  std::vector<std::optional<std::uint32_t>> marks(nodes.size());
  std::vector<std::uint32_t> in_force(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const auto inherited = in_force[nodes[i].parent];
    const auto own = best(i);
    if (i == 0 || !std::binary_search(own.begin(), own.end(), inherited)) marks[i] = own.front();
    in_force[i] = marks[i].value_or(inherited);
  }
  return marks;
}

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

/// What serves all the keys of a prefix: `value`, and perhaps the next value just as well.
struct Served {
  std::uint32_t value;
  bool or_next = false;
};

/// The smallest cover by prefixes of a key of `width` bits. `serve(first, last)` gives what serves
/// those keys, or nothing if they must be divided.
template <class Serve>
Cover smallest_cover(unsigned width, const Serve& serve) {
  std::vector<OrtcNode> trie{{0, {}}};
  std::vector<bool> or_next;
  std::deque<Cover::Range> prefixes{{0, low_bits(width), 0}};  // It grows with no second copy.
  for (std::uint32_t i = 0; i < trie.size(); ++i) {
    const auto first = prefixes[i].first;
    const auto last = prefixes[i].last;
    const std::optional<Served> served = serve(first, last);
    or_next.push_back(served && served->or_next);
    if (served) {
      trie[i].value = served->value;
    } else {
      limits::prefixes.check(trie.size() + 2);
      const auto middle = first + (last - first) / 2;
      trie.insert(trie.end(), 2, OrtcNode{i, {}});
      prefixes.insert(prefixes.end(), {{first, middle, 0}, {middle + 1, last, 0}});
    }
  }

  const auto marks = ortc(trie, or_next);
  Cover cover{{}, *marks[0]};
  for (auto i = trie.size(); i-- > 1;) {
    if (marks[i]) cover.ranges.push_back({prefixes[i].first, prefixes[i].last, *marks[i]});
  }
  return cover;
}

/// The smallest cover of `runs` by prefixes.
inline Cover prefix_cover(const std::vector<Run>& runs, unsigned width) {
  return smallest_cover(width, [&](std::uint64_t first, std::uint64_t last) {
    const Run& run = run_at(runs, last);
    return run.first <= first ? std::optional(Served{run.value}) : std::nullopt;
  });
}

/// The smallest cover by prefixes that leaves one comparison to make. Its values are positions in
/// `runs`: a key that gets `i` is in run `i` unless it is below that run, and then in run `i - 1`.
/// An edge thus costs about one prefix, where `prefix_cover` needs several to spell it out.
inline Cover nearest_edge_cover(const std::vector<Run>& runs, unsigned width) {
  return smallest_cover(width, [&](std::uint64_t first, std::uint64_t last) {
    const auto i = static_cast<std::uint32_t>(&run_at(runs, last) - runs.data());
    if (runs[i].first <= first) return std::optional(Served{i, i + 1 < runs.size()});
    return runs[i - 1].first <= first ? std::optional(Served{i}) : std::nullopt;
  });
}

/// A cover of `runs` by nested ranges. The value of the most runs is the default, and a value
/// that comes back reuses its range, beneath those that lie between.
inline Cover range_cover(const std::vector<Run>& runs, unsigned width) {
  std::vector<std::uint32_t> values(runs.size());
  for (std::size_t i = 0; i < runs.size(); ++i) values[i] = runs[i].value;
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
