#pragma once

#include <cstring>

#include <innet/engine/detail/plan.hpp>

/// Adds up tables that each depend on one feature. A row's sums stay in registers meanwhile.
namespace innet::detail::engine {

/// The interval of one key.
template <class Isa>
[[gnu::always_inline]] inline std::uint32_t rank_of(const Ranker& ranker, std::uint32_t key) {
  std::uint32_t at = 0;
  for (const auto& level : ranker.levels) {
    at *= Ranker::fan_out;
    at += Isa::count_below(level.data() + at, key);
  }
  return at;
}

[[gnu::always_inline]] inline std::uint32_t read_slice(const Slice& slice, const std::byte* row) {
  std::uint32_t word = 0;
  std::memcpy(&word, row + slice.byte, sizeof word);
  return word >> slice.shift & slice.mask;
}

/// Works out the numbers of `count` rows from their keys.
template <class Isa>
[[gnu::always_inline]] inline void find_numbers(const Terms& terms, const std::uint32_t* keys,
                                                std::size_t width, std::size_t count,
                                                std::uint64_t* numbers) {
  const auto each = terms.numbers.size();
  for (std::size_t r = 0; r < count; ++r) {
    std::uint64_t* out = numbers + r * each;
    const auto* const own = reinterpret_cast<const std::byte*>(out);
    for (const auto& [ranker, pieces, pair] : terms.numbers) {
      const auto key = keys[r * width + ranker.feature];
      *out++ = pieces.empty() ? read_slice(pair[0], own) + read_slice(pair[1], own)
                              : pieces[rank_of<Isa>(ranker, key)].of(key);
    }
  }
}

/// Writes `Chunks` chunks, from the `first` on, of the sums of `Rows` rows. A row has `chunks` in
/// all, and its keys or numbers take `row_bytes`.
template <std::size_t Rows, std::size_t Chunks, class Word>
[[gnu::always_inline]] inline void add_chunks(const Plan& plan, const std::byte* rows,
                                              std::size_t row_bytes, std::size_t first,
                                              std::size_t chunks, Word* sums) {
  using Lanes = typename Chunk<Word>::Lanes;
  const auto chunks_at = [first](const Word* words) INNET_DETAIL_INLINE {
    return reinterpret_cast<const Lanes*>(words) + first;
  };
  const Word* const values = std::get<AlignedVector<Word>>(plan.terms->values).data();
  const Lanes* const starts = chunks_at(std::get<AlignedVector<Word>>(plan.starts).data());
  const auto stride = chunks * lanes_of<Word>;
  Lanes totals[Rows * Chunks];
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Rows * Chunks; ++i) totals[i] = starts[i % Chunks];
  for (const Terms::Table table : plan.terms->tables) {
#pragma GCC unroll 4
    for (std::size_t r = 0; r < Rows; ++r) {
      const Lanes* const own = chunks_at(values + table.first_value +
                                         read_slice(table.key, rows + r * row_bytes) * stride);
#pragma GCC unroll 2
      for (std::size_t c = 0; c < Chunks; ++c) totals[r * Chunks + c] += own[c];
    }
  }
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Rows * Chunks; ++i)
    reinterpret_cast<Lanes*>(sums + i / Chunks * stride)[first + i % Chunks] = totals[i];
}

/// Writes the sums of `count` rows, each in whole chunks. `numbers` is room for those of the terms.
template <class Isa, class Word>
[[gnu::always_inline]] inline void sum_terms(const Plan& plan, const std::uint32_t* keys,
                                             std::size_t width, std::size_t count,
                                             std::uint64_t* numbers, Word* sums) {
  const auto each = plan.terms->numbers.size();
  if (each > 0) find_numbers<Isa>(*plan.terms, keys, width, count, numbers);
  const void* const keys_or_numbers = each > 0 ? static_cast<const void*>(numbers) : keys;
  const auto row_bytes = each > 0 ? each * sizeof *numbers : width * sizeof *keys;
  const auto chunks = chunks_for<Word>(plan.sums);
  const auto add_rows = [&](auto rows, std::size_t r) INNET_DETAIL_INLINE {
    const auto* const from = static_cast<const std::byte*>(keys_or_numbers) + r * row_bytes;
    Word* const to = sums + r * chunks * lanes_of<Word>;
    std::size_t c = 0;
    for (; c + 2 <= chunks; c += 2) add_chunks<rows(), 2>(plan, from, row_bytes, c, chunks, to);
    if (c < chunks) add_chunks<rows(), 1>(plan, from, row_bytes, c, chunks, to);
  };
  std::size_t r = 0;
  for (; r + 4 <= count; r += 4) add_rows(std::integral_constant<std::size_t, 4>(), r);
  for (; r < count; ++r) add_rows(std::integral_constant<std::size_t, 1>(), r);
}

}  // namespace innet::detail::engine
