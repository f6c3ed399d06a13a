#pragma once

#include <cstdint>
#include <vector>

#include <innet/pipeline/pipeline.hpp>

/// A pipeline as plain arrays, for the engine and for CUDA. Fields have become slots, which fields
/// share if they are not needed at the same time. targets/cuda/pipeline.cu includes it, so it
/// keeps to C++17.
namespace innet::detail::flat {

/// The slots of a warp's threads are interleaved, so that the warp reads neighbouring words.
inline constexpr std::size_t warp = 32;

/// What makes a feature's value a key.
struct Input {
  std::uint32_t float_bits;  ///< 32 or 64, or 0 for the other types.
  double zero;               ///< The key of an integer 0.
  std::uint64_t first;       ///< The least valid key.
  std::uint64_t last;
  std::uint64_t missing;  ///< The key for NaN. If it is 0, NaN is like any other value.
  double min;             ///< Of a q3.13. In other types the two are equal.
  double max;
};

/// An ALU step, or a table. Either may write a slot that it reads.
struct Step {
  bool is_table;
  Alu::Op op;
  std::uint32_t target;  ///< A slot, or a position in Program::tables.
  std::uint64_t mask;    ///< The bits of the target.
  Operand a;             ///< A slot, or a constant.
  Operand b;
  Operand c;
};

/// A link with this bit is an action's number. Any other is a position in Program::branches.
inline constexpr std::uint32_t leaf = 0x8000'0000;

/// Goes on to `next[1]` if `(slot & mask) - low <= span`, and otherwise to `next[0]`.
struct Branch {
  std::uint64_t mask;
  std::uint64_t low;
  std::uint64_t span;
  std::uint32_t slot;
  std::uint32_t next[2];
};

/// How a table finds the number of its action.
enum class Index {
  /// `numbers[first + i]`, where i is the key less `base`, clamped to 0 and `count - 1`.
  direct,
  /// `numbers[first + i]`, where i is the last of `count` with `words[base + i]` at most the key.
  search,
  /// Follows links, of which `first` is the first.
  tree,
};

struct Table {
  Index index;
  std::uint32_t slot;  ///< The key's. A tree's branches name their own.
  std::uint32_t first;
  std::uint32_t count;
  std::uint64_t base;
  std::uint32_t outputs;
  std::uint32_t first_target;  ///< In `numbers`: the slot of each output.
  std::uint32_t first_value;   ///< In `words`: the outputs' values, action after action.
};

struct Program {
  std::vector<Step> steps;
  std::vector<Table> tables;
  std::vector<Branch> branches;
  std::vector<std::uint32_t> numbers;
  std::vector<std::uint64_t> words;
  std::vector<Output> outputs;  ///< With slots for fields.
  std::uint32_t slots = 0;      ///< The first are the inputs.
};

}  // namespace innet::detail::flat
