#pragma once

#include <array>
#include <cstring>
#include <utility>

#include <innet/engine/detail/isa.hpp>

namespace innet::detail::engine {

/// Calls `use` with the index sequence of length `count`, which is 1 to max_terms.
template <std::size_t Count = 1, class Use>
[[gnu::always_inline]] inline void with_indices(std::size_t count, const Use& use) {
  if constexpr (Count < max_terms) {
    if (count > Count) return with_indices<Count + 1>(count, use);
  }
  use(std::make_index_sequence<Count>{});
}

/// Some of the vectors of a tile's rows, and where their intersections go.
struct TilePass {
  std::array<std::array<const std::uint8_t*, max_terms>, tile_rows> vectors;
  std::uint8_t* tile;
  std::size_t rows;
  std::size_t bytes;  ///< Of one vector.
  bool again;         ///< The tile holds the intersections of earlier vectors.
  bool summarize;     ///< After each vector goes a bit for each of its bytes that is not 0.
};

/// One row of a TilePass.
template <class Isa, std::size_t... T>
[[gnu::always_inline]] inline void and_vectors(
    const std::array<const std::uint8_t*, sizeof...(T)>& from, std::size_t bytes, bool again,
    bool summarize, std::uint8_t* out, std::index_sequence<T...> /*terms*/) {
  using Bits = Chunk<std::uint64_t>::Lanes;
  std::uint8_t* summary = out + bytes;
#pragma GCC unroll 2
  for (std::size_t i = 0; i < bytes; i += chunk_bytes, summary += chunk_bytes / 8) {
    Bits all = (*reinterpret_cast<const Bits*>(from[T] + i) & ...);
    if (again) all &= *reinterpret_cast<const Bits*>(out + i);
    *reinterpret_cast<Bits*>(out + i) = all;
    if (!summarize) continue;
    const std::uint32_t nonzero = Isa::nonzero_bytes(all);
    std::memcpy(summary, &nonzero, sizeof nonzero);
  }
}

template <class Isa, std::size_t... T>
void and_into_tile(const TilePass& pass, std::index_sequence<T...> terms) {
  const auto loop = [&pass, terms](auto again, auto summarize) INNET_DETAIL_INLINE {
    const auto bytes = pass.bytes;
    for (std::size_t r = 0, rows = pass.rows; r < rows; ++r) {
      const std::array from{pass.vectors[r][T]...};
      and_vectors<Isa>(from, bytes, again, summarize, pass.tile + r * tile_stride, terms);
    }
  };
  Isa::run([&]() INNET_DETAIL_INLINE {
    if (pass.again) return loop(std::true_type{}, pass.summarize);
    pass.summarize ? loop(std::false_type{}, std::true_type{})
                   : loop(std::false_type{}, std::false_type{});
  });
}

/// The winning entry of a table whose bits end at `bits`, and whose summary ends at `summary`.
/// A load may reach into the table before, but this one's default has a bit that comes first.
template <class Isa, bool Wide>
[[gnu::always_inline]] inline std::size_t first_entry(const std::uint8_t* bits,
                                                      const std::uint8_t* summary) {
  std::size_t byte = 0;
  if constexpr (Wide) {
    // Only a table of over 512 entries needs a second word.
    while (__builtin_expect(std::memcmp(summary - 8, "\0\0\0\0\0\0\0", 8) == 0, 0)) {
      summary -= 8;
      byte += 64;
    }
    byte += Isa::zeros_before(summary);
  }
  return byte * 8 + Isa::zeros_before(bits - byte);
}

/// Intersects a bank's vectors for `Rows` rows, and adds what each table's winner gives to the
/// rows' sums. Every loop copies what it needs, so that no store can be taken to change it.
template <class Isa, class Word, std::size_t Rows>
class TileScorer {
 public:
  /// `slots` are the first row's, and `sums` is its place in the first column.
  TileScorer(const Bank& bank, const std::uint32_t* slots, std::size_t features, Word* sums,
             std::uint8_t* tile)
      : bank_(bank), slots_(slots), features_(features), sums_(sums), tile_(tile) {}

  void run() const {
    for (std::size_t v = 0; v < bank_.vectors.size(); v += max_terms) intersect(v);
    for (const Scan& scan : bank_.scans) {
      if (scan.sums == 1) {
        scan.wide ? add_one<true>(scan) : add_one<false>(scan);
      } else {
        scan.wide ? add_many<true>(scan) : add_many<false>(scan);
      }
    }
  }

 private:
  using Lanes = typename Chunk<Word>::Lanes;
  static constexpr std::size_t lanes = chunk_bytes / sizeof(Word);

  /// ANDs some of each row's vectors, from the `v`th on, into the tile. It finds them all before it
  /// reads any, so that no read waits for its address.
  void intersect(std::size_t v) const {
    const auto count = std::min(max_terms, bank_.vectors.size() - v);
    TilePass pass;
    for (std::size_t t = 0; t < count; ++t) {
      const auto& [offset, bytes] = bank_.vectors[v + t];
      for (std::size_t r = 0; r < Rows; ++r) {
        pass.vectors[r][t] = bytes.data() + offset.table[slots_[r * features_ + offset.slot]];
      }
    }
    pass.tile = tile_;
    pass.rows = Rows;
    pass.bytes = bank_.bytes;
    pass.again = v > 0;
    pass.summarize = bank_.any_wide && v + count == bank_.vectors.size();
    with_indices(count, [&](auto terms) { and_into_tile<Isa>(pass, terms); });
  }

  template <bool Wide>
  void add_one(const Scan& scan) const {
    Isa::run([&]() INNET_DETAIL_INLINE {
      const Word* const values = std::get<AlignedVector<Word>>(bank_.values).data();
      const std::uint8_t* const tile = tile_;
      const std::uint8_t* const summaries = tile + bank_.bytes;
      std::array<Word, Rows> sums{};
      for (const Scan::Table table : scan.tables) {
        const Word* own = values + table.first_value;
        asm("" : "+r"(own));  // Or compilers redo this addition for each row.
#pragma GCC unroll 8
        for (std::size_t r = 0; r < Rows; ++r) {
          sums[r] += own[first_entry<Isa, Wide>(tile + table.end_byte + r * tile_stride,
                                                summaries + table.end_byte / 8 + r * tile_stride)];
          // Keeps the sums in scalar registers. Compilers would gather them into a vector.
          asm("" : "+r"(sums[r]));
        }
      }
      Word* const totals = sums_ + scan.first_sum * block_rows;
#pragma GCC unroll 8
      for (std::size_t r = 0; r < Rows; ++r) totals[r] += sums[r];
    });
  }

  template <bool Wide>
  void add_many(const Scan& scan) const {
    Isa::run([&]() INNET_DETAIL_INLINE {
      const Word* const values = std::get<AlignedVector<Word>>(bank_.values).data();
      const std::uint8_t* const tile = tile_;
      const std::uint8_t* const summaries = tile + bank_.bytes;
      Lanes sums[Rows] = {};
      for (const Scan::Table table : scan.tables) {
        const auto* const own = reinterpret_cast<const Lanes*>(values + table.first_value);
#pragma GCC unroll 8
        for (std::size_t r = 0; r < Rows; ++r) {
          sums[r] += own[first_entry<Isa, Wide>(tile + table.end_byte + r * tile_stride,
                                                summaries + table.end_byte / 8 + r * tile_stride)];
        }
      }
      alignas(chunk_bytes) std::array<Word, Rows * lanes> words;
#pragma GCC unroll 8
      for (std::size_t r = 0; r < Rows; ++r) *reinterpret_cast<Lanes*>(&words[r * lanes]) = sums[r];
      for (std::size_t k = 0; k < scan.sums; ++k) {
        Word* const totals = sums_ + (scan.first_sum + k) * block_rows;
#pragma GCC unroll 8
        for (std::size_t r = 0; r < Rows; ++r) totals[r] += words[r * lanes + k];
      }
    });
  }

  const Bank& bank_;
  const std::uint32_t* slots_;
  std::size_t features_;
  Word* sums_;
  std::uint8_t* tile_;
};

}  // namespace innet::detail::engine
