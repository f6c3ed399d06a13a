#pragma once

#include <array>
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

/// What a quick way gives for a row that needs a closer look.
inline constexpr std::uint32_t no_label = ~std::uint32_t{0};

using Floats = float __attribute__((vector_size(chunk_bytes), may_alias));

/// Vectors grow with a bank's entries and so does their number, so banks stay small.
/// A table that is larger than this has a bank to itself, and goes one row at a time.
inline constexpr std::size_t bank_bytes = 1024;

/// From one row of a tile to the next: room for a vector and its summary.
inline constexpr std::size_t tile_stride = bank_bytes + bank_bytes / 8 + chunk_bytes;

template <class T>
using AlignedVector = std::vector<T, boost::alignment::aligned_allocator<T, 64>>;

/// Sums are added in 32-bit words where they fit, and otherwise in 64. One of the two is in use.
using Words = std::tuple<AlignedVector<std::uint32_t>, AlignedVector<std::uint64_t>>;

template <class Word>
inline constexpr std::size_t lanes_of = chunk_bytes / sizeof(Word);

template <class Word>
constexpr std::size_t chunks_for(std::size_t words) {
  return (words + lanes_of<Word> - 1) / lanes_of<Word>;
}

/// Turns the keys of a feature too wide for a direct table into the numbers of their intervals.
struct Ranker {
  static constexpr std::uint32_t fan_out = 8;
  std::uint32_t feature = 0;
  /// A search tree, from the root down. A node holds the last key under each of its children.
  std::vector<AlignedVector<std::uint32_t>> levels{};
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

/// Goes on to node `next + 1` if `key - low < size`, and otherwise to `next`. A leaf has no size
/// and is its own `next`, so a walk may take more steps than it needs. Its `low` is what it holds.
struct Node {
  std::uint32_t feature;
  std::uint32_t low;
  std::uint32_t size;
  std::uint32_t next;

  bool is_leaf() const { return size == 0; }
};

/// Code tables as decision trees on the features' keys.
struct Walk {
  struct Tree {
    std::uint32_t root;
    std::uint32_t sure_steps;  ///< To take before looking whether a leaf is reached.
    std::uint32_t first_sum = 0;
    std::uint32_t chunks = 0;  ///< That a leaf adds from there on, or 0 if it adds one word.
  };
  AlignedVector<Node> nodes;
  std::vector<Tree> trees;
  Words values;               ///< A leaf holds a position in these,
  bool gives_labels = false;  ///< or else the label, as `Plan::confidence_bits` says.
  bool reads_values = false;  ///< Every feature takes any f32, and no keys are made beforehand.
  double steps = 0;           ///< About how many a row takes.
};

/// A function of a key, within one interval. With no mask it is the constant `add`.
struct Piece {
  std::uint64_t mask = 0;
  std::uint64_t add = 0;
  std::uint64_t cut = ~std::uint64_t{0};
  std::uint32_t left = 0;
  std::uint32_t right = 0;

  std::uint64_t of(std::uint32_t key) const {
    return (((key & mask) << left >> right) + add) & cut;
  }
};

/// `word >> shift & mask`, for the 32-bit word at `byte` in a row of keys or of numbers.
struct Slice {
  std::uint32_t byte;
  std::uint32_t shift;
  std::uint32_t mask;
};

/// Tables that each depend on one feature, and add to all the sums.
struct Terms {
  /// 64 bits: a piece for each interval of a key or, with no pieces, two earlier slices added.
  struct Number {
    Ranker ranker{};
    std::vector<Piece> pieces{};
    std::array<Slice, 2> pair{};
  };
  struct Table {
    Slice key;
    std::size_t first_value;
  };
  std::vector<Number> numbers;  ///< With none, the slices are of the keys.
  std::vector<Table> tables;
  Words values;  ///< For each key of each table, whole chunks.
};

/// Scores as straight lines in a row's values. A score that leads all others by more than
/// `margin + share * sum(sizes[f] * abs(row[f]))` is sure to win.
struct Screen {
  static constexpr std::size_t most_features = 1024;
  static constexpr std::size_t most_scores = 64;
  std::size_t features = 0;
  AlignedVector<float> weights{};  ///< For each chunk of scores, a chunk for each feature.
  AlignedVector<float> biases{};   ///< And then minus infinity, up to a whole chunk.
  AlignedVector<float> sizes{};    ///< And then zeros, up to a whole chunk.
  float share = 0;
  float margin = 0;
  std::vector<std::uint32_t> labels{};
};

/// A class in an argmax.
struct Rival {
  std::uint32_t sum;
  std::uint32_t label;
};

/// Of a row's features. With no `mixed`, making keys takes fewer instructions.
enum class Kinds {
  whole,   ///< Integers that are never missing.
  floats,  ///< Any f32.
  mixed,
};

/// What the AVX2 kernel needs to know of each value in eight rows.
struct KeyPattern {
  AlignedVector<std::uint32_t> bias;
  AlignedVector<std::uint32_t> first;  ///< The least key that it may accept.
  AlignedVector<std::uint32_t> span;   ///< From there to the greatest.
  AlignedVector<std::uint32_t> is_float;
  AlignedVector<std::uint32_t> missing;  ///< An integer's key for NaN, or 0 if it has none.
  std::size_t features = 0;
  Kinds kinds = Kinds::mixed;
};

struct Plan {
  Schema schema;
  std::vector<KeyRange> valid;  ///< For each feature.
  bool classifies = false;
  Link link = Link::identity;

  /// Whether there are banks. They, a walk or terms add up the sums, which are the inputs of the
  /// program. With none of the three, the program has the whole pipeline.
  bool layered = false;
  std::optional<Walk> walk;
  std::size_t walks_below = 0;  ///< A block of fewer rows than this takes the walk.
  std::optional<Terms> terms;
  std::optional<Screen> screen;  ///< Spares most rows the terms.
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

  std::size_t sums = 0;
  Words starts;  ///< For each sum, and then zeros up to a whole chunk.
  /// If the program is only an argmax of sums: those, from the one that wins a tie.
  std::vector<Rival> rivals;
  bool sum_is_label = false;     ///< There is one sum, and nothing to decide.
  bool rivals_in_order = false;  ///< They are all the sums, and each one's label is its position.

  bool walks(std::size_t rows) const { return rows < walks_below; }
};

}  // namespace innet::detail::engine
