#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <innet/core/bits.hpp>
#include <innet/core/limits.hpp>

/// What a pipeline becomes for BPF: arithmetic on 64-bit words, and loads from constant arrays.
/// Only a lone tree has branches. Otherwise the processor has none to mispredict, and the kernel's
/// verifier has one path.
namespace innet::detail::xdp {

/// docs/reference/xdp.md lists these.
namespace limits {
inline constexpr Limit table_bytes{std::size_t{64} << 20U, "bytes in an XDP program's tables"};
/// The kernel's verifier takes a million instructions, and an operation can be several.
inline constexpr Limit operations{100'000, "operations in an XDP program"};
/// A per-CPU value is at most 32 KiB.
inline constexpr Limit slots{4'000, "values that an XDP program holds at once"};
/// A jump must get past the code that reads them, and has 16 bits.
inline constexpr Limit request_bytes{1'024, "bytes of features in an XDP program"};
/// A reply grows into the room that the driver leaves before the frame.
inline constexpr Limit reply_growth{128, "bytes by which an XDP reply is longer than its request"};
}  // namespace limits

inline constexpr std::uint32_t none = ~std::uint32_t{0};
inline constexpr std::uint64_t ones = ~std::uint64_t{0};

using Column = std::vector<std::uint64_t>;

/// The result of a node, or a constant.
struct Term {
  std::uint32_t node = none;
  std::uint64_t largest = 0;  ///< The most that it can be, which for a constant is its value.

  bool is_constant() const { return node == none; }
  bool is(std::uint64_t value) const { return is_constant() && largest == value; }
  /// The same result, of which the caller knows more.
  Term at_most(std::uint64_t most) const { return {node, std::min(largest, most)}; }
};

constexpr Term constant(std::uint64_t value) { return {none, value}; }

enum class Op {
  add,
  subtract,
  multiply,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  sign,    ///< All ones if the top bit of a is set, and otherwise 0.
  input,   ///< The key of feature b.
  row,     ///< Row a of array b.
  load,    ///< The `bytes` at offset b of the row a.
  branch,  ///< The leaf of `Code::branches` that the features lead to.
};

struct Node {
  Op op;
  Term a;
  Term b;
  std::size_t bytes;
  std::uint32_t turn;  ///< Nodes run by turn, and within one in the order in which they were made.
};

/// Rows of numbers. What one packet reads lies together, in one row.
struct Array {
  std::size_t rows;
  std::size_t unit = 1;  ///< An index is the row's number times this, which divides the stride.
  std::size_t used = 0;  ///< Bytes of a row.
  std::size_t alignment = unit;
  std::map<std::string, std::size_t> offsets{};  ///< Of each column, by its little-endian bytes.

  std::size_t stride() const { return round_up(used, alignment); }
};

/// A test or a leaf. What follows a test is the tree for the keys below its value.
struct Branch {
  std::uint32_t feature = none;  ///< `none` for a leaf.
  std::uint64_t value = 0;
  std::uint32_t upper = 0;  ///< Where the tree for the other keys is.
};
using Branches = std::vector<Branch>;

/// For the operations up to `sign`.
constexpr std::uint64_t compute(Op op, std::uint64_t a, std::uint64_t b) {
  switch (op) {
    case Op::add:
      return a + b;
    case Op::subtract:
      return a - b;
    case Op::multiply:
      return a * b;
    case Op::bit_and:
      return a & b;
    case Op::bit_or:
      return a | b;
    case Op::bit_xor:
      return a ^ b;
    case Op::shift_left:
      return a << b;
    case Op::shift_right:
      return a >> b;
    default:
      return 0 - (a >> 63U);
  }
}

struct Code {
  std::vector<Node> nodes;
  std::vector<Array> arrays;
  std::vector<Term> outputs;
  Branches branches;
  bool has_64_bit_keys = false;  ///< If not, the sign of a difference compares two keys.
  /// Nodes that say in few bits what matters of some features, such as the interval of one.
  std::set<std::uint32_t> summaries;
  Term memo_key;           ///< A constant if there is no memo.
  std::uint32_t turn = 0;  ///< The earliest for the next node.
  std::size_t table_bytes = 0;

  std::uint32_t turn_of(Term x) const { return x.is_constant() ? 0 : nodes[x.node].turn; }

  /// So is a node that reads the features itself.
  bool is_summary(Term x) const {
    return x.is_constant() || summaries.contains(x.node) || nodes[x.node].op == Op::input ||
           nodes[x.node].op == Op::branch;
  }

  Term add_node(Op op, Term a, Term b, std::uint64_t largest, std::size_t bytes = 0) {
    limits::operations.check(nodes.size() + 1);
    nodes.push_back({op, a, b, bytes, std::max({turn, turn_of(a), turn_of(b)})});
    return {to_index(nodes.size() - 1), largest};
  }

  /// Makes no node where the result is plain. A shift is by a constant.
  Term apply(Op op, Term a, Term b = {}) {
    if (a.is_constant() && b.is_constant()) return constant(compute(op, a.largest, b.largest));
    if (a.is_constant() && op != Op::subtract) std::swap(a, b);
    const auto largest = bound(op, a.largest, b);
    if (largest == 0) return constant(0);
    const bool is_mask = b.is_constant() && (b.largest & (b.largest + 1)) == 0;
    const bool keeps_a = op == Op::bit_and    ? is_mask && a.largest <= b.largest
                         : op == Op::multiply ? b.is(1)
                                              : op != Op::sign && b.is(0);
    return keeps_a ? a : add_node(op, a, b, largest);
  }

  /// Puts `column` into an array, in as few bytes as hold it, and reads it from a row of that.
  Term load(Term row, const Column& column) {
    Array& array = arrays[nodes[row.node].b.largest];
    const auto largest = *std::max_element(column.begin(), column.end());
    const auto bytes = std::bit_ceil(round_up(width_for(largest), 8) / 8);
    std::string packed;
    for (const auto value : column) {
      for (std::size_t i = 0; i < bytes; ++i) packed += static_cast<char>(value >> (8 * i));
    }
    const auto [place, is_new] =
        array.offsets.try_emplace(std::move(packed), round_up(array.used, bytes));
    if (is_new) {
      table_bytes -= array.rows * array.stride();
      array.used = place->second + bytes;
      array.alignment = std::max(array.alignment, bytes);
      limits::table_bytes.check(table_bytes += array.rows * array.stride());
    }
    return add_node(Op::load, row, constant(place->second), largest, bytes);
  }

  /// The nodes that the outputs and the memo need, in the order in which they run.
  std::vector<std::uint32_t> schedule() const {
    std::vector<bool> needed(nodes.size());
    const auto need = [&](Term x) {
      if (!x.is_constant()) needed[x.node] = true;
    };
    for (const Term output : outputs) need(output);
    need(memo_key);
    std::vector<std::uint32_t> order;
    for (auto n = to_index(nodes.size()); n-- > 0;) {
      if (!needed[n]) continue;
      need(nodes[n].a);
      need(nodes[n].b);
      order.push_back(n);
    }
    std::sort(order.begin(), order.end(), [&](auto x, auto y) {
      return std::pair(nodes[x].turn, x) < std::pair(nodes[y].turn, y);
    });
    return order;
  }

 private:
  static std::uint64_t bound(Op op, std::uint64_t a, Term second) {
    const auto b = second.largest;
    switch (op) {
      case Op::add:
        return a > ones - b ? ones : a + b;
      case Op::multiply:
        return b != 0 && a > ones / b ? ones : a * b;
      case Op::bit_and:
        return std::min(a, b);
      case Op::bit_or:
      case Op::bit_xor:
        return low_bits(width_for(a | b));
      case Op::shift_left:
        return a > ones >> b ? ones : a << b;
      case Op::shift_right:
        return a >> b;
      default:
        return ones;
    }
  }
};

}  // namespace innet::detail::xdp
