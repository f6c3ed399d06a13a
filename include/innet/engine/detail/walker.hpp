#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <span>
#include <utility>

#include <innet/engine/detail/plan.hpp>

/// Walks trees from the root to a leaf. A `Cell` is a key, or else a float or a double that is
/// known to be an f32.
namespace innet::detail::engine {

inline constexpr std::size_t walk_lanes = 8;  ///< Walks that take their steps in turn.

/// Floats are walked as they come. Keys have just been made, and doubles have just been checked.
template <class Cell>
inline constexpr bool is_cold = std::is_same_v<Cell, float>;

template <class Cell>
[[gnu::always_inline]] inline std::uint32_t key_in(Cell cell) {
  if constexpr (std::is_integral_v<Cell>) {
    return cell;
  } else {
    const auto bits = std::bit_cast<std::int32_t>(static_cast<float>(cell));
    return static_cast<std::uint32_t>(bits ^ ((bits >> 31) | INT32_MIN));
  }
}

template <class Cell>
[[gnu::always_inline]] inline bool is_inside(const Node& node, const Cell* row) {
  return key_in(row[node.feature]) - node.low < node.size;
}

/// Takes a step in each lane, whose row is `row_of(lane)`. It has no branch, so the loads overlap.
template <std::size_t Lanes>
[[gnu::always_inline]] inline void step_together(const Node* nodes,
                                                 std::array<std::uint32_t, Lanes>& at,
                                                 const auto& row_of) {
#pragma GCC unroll 10
  for (std::size_t i = 0; i < Lanes; ++i) {
    const Node& node = nodes[at[i]];
    auto next = node.next + static_cast<std::uint32_t>(is_inside(node, row_of(i)));
    asm("" : "+r"(next));  // Or compilers gather the lanes into a vector.
    at[i] = next;
  }
}

/// What the leaf holds that one row reaches in one tree.
template <class Cell>
[[gnu::always_inline]] inline std::uint32_t walk_alone(const Node* nodes, const Walk::Tree& tree,
                                                       const Cell* row) {
  const Node* node = nodes + tree.root;
  while (!node->is_leaf()) {
    if (is_inside(*node, row)) {
      // With a branch the processor guesses its way down, and need not wait for each comparison.
      asm volatile("");
      node = nodes + node->next + 1;
    } else {
      node = nodes + node->next;
    }
  }
  return node->low;
}

/// For each of `count` rows of `width` cells, what its leaf of `tree` holds. It goes in rounds of a
/// few steps, each for the rows that are not at a leaf yet, so a long path holds up no other row.
/// With `fetch`, the rows are not in a cache, and are fetched ahead.
template <class Cell>
[[gnu::noinline]] void walk_rows(const Walk& walk, const Walk::Tree tree, const Cell* rows,
                                 std::size_t width, std::size_t count, bool fetch,
                                 std::uint32_t* found) {
  constexpr std::size_t line = 64 / sizeof(Cell);
  const Node* const nodes = walk.nodes.data();
  std::array<std::uint32_t, most_block_rows + walk_lanes> open;
  std::iota(open.begin(), open.begin() + count, 0U);
  std::fill_n(found, count, tree.root);
  std::uint32_t steps = std::max(tree.sure_steps, 1U);
  // Fetching whole rows pays unless they have far more lines than a row has steps.
  const bool fetches = fetch && width > line && static_cast<double>(width) < 2 * line * walk.steps;
  std::size_t ahead = fetches ? 0 : count * width;
  const std::size_t stride = (walk_lanes * width + steps - 1) / steps;
  for (std::size_t left = count, kept = 0; left > 0; left = std::exchange(kept, 0), steps = 4) {
    std::fill_n(&open[left], walk_lanes, open[left - 1]);
    for (std::size_t first = 0; first < left; first += walk_lanes) {
      std::array<std::uint32_t, walk_lanes> at;
      std::array<const Cell*, walk_lanes> own;
#pragma GCC unroll 10
      for (std::size_t i = 0; i < walk_lanes; ++i) {
        at[i] = found[open[first + i]];
        own[i] = rows + open[first + i] * width;
      }
      for (std::size_t s = 0; s < steps; ++s) {
        const auto end =
            std::min((first + 2 * walk_lanes) * width + (s + 1) * stride, count * width);
        for (; ahead < end; ahead += line) __builtin_prefetch(rows + ahead);
        step_together(nodes, at, [&own](std::size_t i) INNET_DETAIL_INLINE { return own[i]; });
      }
#pragma GCC unroll 10
      for (std::size_t i = 0; i < walk_lanes; ++i) {
        const auto row = open[kept] = open[first + i];
        found[row] = at[i];
        kept += static_cast<std::size_t>(!nodes[at[i]].is_leaf()) &
                static_cast<std::size_t>(first + i < left);
      }
    }
  }
  for (std::size_t r = 0; r < count; ++r) found[r] = nodes[found[r]].low;
}

/// For `Lanes` trees from `first` on, what the leaf of one row holds. Past the last tree it is that
/// tree's again.
template <std::size_t Lanes, class Cell>
[[gnu::noinline]] void walk_trees(const Walk& walk, std::size_t first, const Cell* row,
                                  std::uint32_t* found) {
  const Node* const nodes = walk.nodes.data();
  const Walk::Tree* const trees = walk.trees.data();
  const auto last = walk.trees.size() - 1;
  std::array<std::uint32_t, Lanes> at;
#pragma GCC unroll 10
  for (std::size_t i = 0; i < Lanes; ++i) at[i] = trees[std::min(first + i, last)].root;
  for (std::uint32_t steps = trees[first].sure_steps, open = 1; open != 0; steps = 2) {
    for (; steps > 0; --steps)
      step_together(nodes, at, [row](std::size_t /*lane*/) INNET_DETAIL_INLINE { return row; });
    open = 0;
#pragma GCC unroll 10
    for (std::size_t i = 0; i < Lanes; ++i) open |= nodes[at[i]].size;
  }
#pragma GCC unroll 10
  for (std::size_t i = 0; i < Lanes; ++i) found[i] = nodes[at[i]].low;
}

/// Gives the sums of `count` rows, each in whole chunks, their starts.
template <class Word>
[[gnu::always_inline]] inline void start_row_sums(const Plan& plan, std::size_t count, Word* sums) {
  using Lanes = typename Chunk<Word>::Lanes;
  const auto& starts = std::get<AlignedVector<Word>>(plan.starts);
  const auto stride = starts.size();
  for (std::size_t i = 0; i < stride; i += lanes_of<Word>) {
    const Lanes start = *reinterpret_cast<const Lanes*>(&starts[i]);
    for (std::size_t r = 0; r < count; ++r)
      *reinterpret_cast<Lanes*>(sums + r * stride + i) = start;
  }
}

/// Writes the sums of `count` rows, each in whole chunks. It may rewrite a chunk more after them.
template <class Word, class Cell>
[[gnu::always_inline]] inline void sum_leaves(const Plan& plan, const Cell* rows, std::size_t width,
                                              std::size_t count, Word* sums) {
  using Lanes = typename Chunk<Word>::Lanes;
  const Walk& walk = *plan.walk;
  const auto stride = round_up(plan.sums, lanes_of<Word>);
  start_row_sums(plan, count, sums);
  const Word* const values = std::get<AlignedVector<Word>>(walk.values).data();
  const auto add = [values](const Walk::Tree tree, std::uint32_t leaf, Word* own)
                       INNET_DETAIL_INLINE {
                         own += tree.first_sum;
                         if (tree.chunks == 0) *own += values[leaf];
                         for (std::size_t c = 0; c < tree.chunks; ++c, own += lanes_of<Word>) {
                           Lanes total;
                           std::memcpy(&total, own, chunk_bytes);
                           total += reinterpret_cast<const Lanes*>(values + leaf)[c];
                           std::memcpy(own, &total, chunk_bytes);
                         }
                       };
  std::array<std::uint32_t, most_block_rows> found;
  const std::span trees = walk.trees;
  if (count >= walk_lanes) {
    for (const Walk::Tree& tree : trees) {
      walk_rows(walk, tree, rows, width, count, is_cold<Cell> && &tree == trees.data(),
                found.data());
      for (std::size_t r = 0; r < count; ++r) add(tree, found[r], sums + r * stride);
    }
    return;
  }
  for (std::size_t r = 0; r < count; ++r) {
    for (std::size_t t = 0; t < trees.size();) {
      // Ten walks are as many as the registers hold.
      const auto left = trees.size() - t;
      const std::size_t lanes = left > 8 ? 10 : left > 4 ? 8 : 4;
      (lanes == 10  ? walk_trees<10, Cell>
       : lanes == 8 ? walk_trees<8, Cell>
                    : walk_trees<4, Cell>)(walk, t, rows + r * width, found.data());
      for (std::size_t i = 0; i < std::min(lanes, left); ++i, ++t)
        add(trees[t], found[i], sums + r * stride);
    }
  }
}

}  // namespace innet::detail::engine
