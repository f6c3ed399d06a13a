#pragma once

#include <cstdint>
#include <vector>

#include <innet/pipeline/pipeline.hpp>

/// A pipeline as plain arrays, for the engine and for CUDA. Fields have become slots, which fields
/// share if they are not needed at the same time. targets/cuda/pipeline.cu repeats
/// these types, and changes with them.
namespace innet::detail::flat {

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
  std::uint32_t slot;  ///< The key, but for a tree.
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
