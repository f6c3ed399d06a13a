#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include <boost/align/aligned_allocator.hpp>

#include <innet/pipeline/pipeline.hpp>

/// The form in which the engine runs a pipeline. docs/engine.md explains it.
namespace innet::detail::engine {

inline constexpr std::size_t block_rows = 128;  ///< Rows that pass through each stage together.
inline constexpr std::size_t tile_rows = 8;     ///< Rows whose bit vectors are scanned together.
inline constexpr std::size_t chunk_bytes = 32;  ///< Bit vectors are whole chunks.
inline constexpr std::size_t chunk_lanes = 4;   ///< Rows of several sums are whole chunks too.
inline constexpr std::size_t max_terms = 6;

template <class T>
using AlignedVector = std::vector<T, boost::alignment::aligned_allocator<T, 64>>;

/// Turns the keys of a feature too wide for a direct table into the numbers of their intervals.
struct Ranker {
  std::uint32_t feature;
  std::vector<std::uint32_t> lasts;  ///< Each interval's last key, padded to a power of two.
};

/// `slots[target] = classes[sum of term.table[slots[term.slot]]]`, for each row.
///
/// A slot is a position within a row of keys, or within the row of results that follows them.
struct Lookup {
  struct Term {
    std::uint32_t slot;
    std::vector<std::uint16_t> table;
  };
  std::vector<Term> terms;
  std::vector<std::uint16_t> classes;
  std::uint32_t target = 0;
};

/// For each class of some features, the entries that those features do not rule out.
struct BitVectors {
  std::uint32_t slot;
  AlignedVector<std::uint8_t> bytes;
};

/// Code tables that add to the same sums. A table's bits begin at a byte, in priority order.
/// The last is for its default, and is always set.
struct Scan {
  struct Table {
    std::uint32_t first_byte;
    std::uint32_t first_value;
  };
  std::uint32_t first_sum;
  std::uint32_t sums;
  bool wide;  ///< The tables have more than 64 bits each, and begin at a multiple of 8 bytes.
  std::vector<Table> tables{};
};

/// Code tables that share bit vectors.
struct Bank {
  std::size_t bytes = 0;  ///< Of one bit vector.
  std::vector<Lookup> lookups;
  std::vector<BitVectors> vectors;
  std::vector<Scan> scans;
  AlignedVector<std::uint64_t> values;  ///< What each bit adds, to one sum or to a padded row.
  bool any_wide = false;
};

/// What the AVX2 kernel needs to know of each value in eight rows.
struct KeyPattern {
  AlignedVector<std::uint32_t> bias;
  AlignedVector<std::uint32_t> last;
  AlignedVector<std::uint32_t> is_float;
  bool any_float = false;
};

/// The bytes from one row of a tile to the next: a vector, its summary, and room to load past it.
inline std::size_t tile_stride(const Bank& bank) {
  return round_up(bank.bytes + bank.bytes / 8 + 8, chunk_bytes);
}

struct ScratchSize {
  std::size_t slots = 0;
  std::size_t columns = 0;
  std::size_t tile = 0;
  std::size_t addends = 0;
};

struct Plan {
  /// The steps that remain after the banks, over fields numbered anew with the sums first.
  Pipeline rest;
  bool interpreted = false;  ///< There are no banks, and `rest` is the whole pipeline.
  ScratchSize scratch;

  KeyPattern pattern;
  std::vector<Ranker> rankers;
  std::vector<Bank> banks;
  std::vector<std::uint64_t> starts;  ///< For each sum.
  /// The one bank's last lookup gives the label itself, and nothing after it need run.
  bool looks_up_label = false;
};

/// The slot of a bank's `n`th lookup. There are never more lookups than features.
constexpr std::uint32_t result_slot(std::size_t features, std::size_t n) {
  return to_index(features * block_rows + n);
}

}  // namespace innet::detail::engine
