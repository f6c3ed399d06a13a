#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include <boost/align/aligned_allocator.hpp>

#include <innet/core/isa.hpp>
#include <innet/pipeline/flat/program.hpp>

/// The form in which the engine runs a pipeline. docs/reference/engine.md explains it.
namespace innet::detail::engine {

inline constexpr std::size_t block_rows = 128;  ///< Rows that pass through each stage together.
inline constexpr std::size_t most_block_rows = 4 * block_rows;
inline constexpr std::size_t tile_rows = 8;  ///< Rows whose bit vectors are scanned together.

inline constexpr std::size_t max_terms = 6;

/// Vectors grow with a bank's entries and so does their number, so banks stay small.
/// A table that is larger than this has a bank to itself, and goes one row at a time.
inline constexpr std::size_t bank_bytes = 1024;

/// From one row of a tile to the next: room for a vector and its summary.
inline constexpr std::size_t tile_stride = bank_bytes + bank_bytes / 8 + chunk_bytes;

template <class T>
using AlignedVector = std::vector<T, boost::alignment::aligned_allocator<T, 64>>;

/// Sums are added in 32-bit words where they fit, and otherwise in 64. One of the two is in use.
using Words = std::tuple<AlignedVector<std::uint32_t>, AlignedVector<std::uint64_t>>;

/// Turns the keys of a feature too wide for a direct table into the numbers of their intervals.
struct Ranker {
  static constexpr std::uint32_t fan_out = 8;
  std::uint32_t feature;
  /// A search tree, from the root down. A node holds the last key under each of its children.
  std::vector<AlignedVector<std::uint32_t>> levels;
};

/// `table[slots[slot]]`, for each row.
/// A slot is a position within a row of keys, or within the row of results that follows them.
struct Term {
  std::uint32_t slot;
  std::vector<std::uint32_t> table;
};

/// `slots[target] = classes[sum of the terms]`, for each row.
struct Lookup {
  std::vector<Term> terms;
  std::vector<std::uint16_t> classes;
  std::uint32_t target = 0;
};

/// For each class of some features, the entries that those features do not rule out.
struct BitVectors {
  Term offset;  ///< Of a row's vector, in `bytes`.
  AlignedVector<std::uint8_t> bytes;
};

/// Code tables that add to the same sums, at most a chunk of them. A table may be in several.
///
/// A table's bits run down from the top of its last byte, by priority, since counting leading
/// zeros is the cheaper instruction. The lowest stands for its default, and is always set.
struct Scan {
  struct Table {
    std::uint32_t end_byte;
    std::uint32_t first_value;
  };
  std::uint32_t first_sum;
  std::uint32_t sums;
  bool wide;  ///< The tables have more than 64 bits each, and end at a multiple of 8 bytes.
  std::vector<Table> tables{};
};

/// Code tables that share bit vectors.
struct Bank {
  std::size_t bytes = 0;  ///< Of one bit vector.
  std::vector<Lookup> lookups;
  std::vector<BitVectors> vectors;
  std::vector<Scan> scans;
  Words values;  ///< What each bit adds: one word, or a chunk for several sums.
  bool any_wide = false;
};

/// What the AVX2 kernel needs to know of each value in eight rows.
struct KeyPattern {
  AlignedVector<std::uint32_t> bias;
  AlignedVector<std::uint32_t> first;  ///< The least key that it may accept.
  AlignedVector<std::uint32_t> span;   ///< From there to the greatest.
  AlignedVector<std::uint32_t> is_float;
  AlignedVector<std::uint32_t> missing;  ///< An integer's key for NaN, or 0 if it has none.
  bool only_whole = true;                ///< No feature is a float, or may be missing.
};

struct Plan {
  Schema schema;
  std::vector<KeyRange> valid;  ///< For each feature.
  bool classifies = false;
  Link link = Link::identity;

  /// Whether there are banks. Then the program has the steps after them, and the sums are its
  /// inputs. Otherwise it has the whole pipeline.
  bool layered = false;
  flat::Program program;
  /// Rows at a time: fewer without banks if there are many slots, and more to look up a label.
  std::size_t block = block_rows;
  bool short_words = false;
  /// The one bank's last lookup gives the label itself, and nothing after it need run.
  bool looks_up_label = false;
  /// A label that is looked up has its confidence in this many bits below it.
  unsigned confidence_bits = 0;

  std::size_t tile_bytes = tile_rows * tile_stride;  ///< More if one table is wider than a bank.
  std::optional<KeyPattern> pattern;
  std::vector<Ranker> rankers;
  /// By feature, for keys of over 32 bits in a plan with banks: the first key of each interval.
  /// Such a key is ranked as it is read, since a slot cannot hold it.
  std::vector<std::vector<std::uint64_t>> wide_firsts;
  std::vector<Bank> banks;
  std::vector<std::uint64_t> starts;  ///< For each sum.
};

}  // namespace innet::detail::engine
