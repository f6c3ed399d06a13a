#pragma once

#include <bit>
#include <cstdint>

#include <innet/core/bits.hpp>
#include <innet/pipeline/table.hpp>

namespace innet {

/// A field's value, or a constant.
struct Operand {
  bool is_field = false;
  std::uint64_t value = 0;  ///< The field's id, or the constant.

  static constexpr Operand field(FieldId id) { return {true, id}; }
  static constexpr Operand constant(std::uint64_t value) { return {false, value}; }
  bool operator==(const Operand&) const = default;
};

/// One arithmetic step on unsigned values. The result is cut to the width of its target.
struct Alu {
  enum class Op {
    add,          ///< a + b
    less,         ///< 1 if a < b, else 0
    select,       ///< b if a is not 0, else c
    bit_and,      ///< a & b
    xnor,         ///< ~(a ^ b)
    popcount,     ///< The number of bits set in a.
    first_set,    ///< The position of the lowest bit set in a, or all ones if a is 0.
    shift_left,   ///< a << b, for a constant b below 64.
    shift_right,  ///< a >> b, likewise.
  };
  Op op;
  FieldId target;
  Operand a;
  Operand b{};
  Operand c{};

  bool operator==(const Alu&) const = default;
};

namespace detail {

constexpr std::uint64_t evaluate(Alu::Op op, std::uint64_t a, std::uint64_t b, std::uint64_t c) {
  switch (op) {
    case Alu::Op::add:
      return a + b;
    case Alu::Op::less:
      return a < b ? 1 : 0;
    case Alu::Op::select:
      return a != 0 ? b : c;
    case Alu::Op::bit_and:
      return a & b;
    case Alu::Op::xnor:
      return ~(a ^ b);
    case Alu::Op::popcount:
      return static_cast<std::uint64_t>(std::popcount(a));
    case Alu::Op::first_set:
      return a == 0 ? ~std::uint64_t{0} : static_cast<std::uint64_t>(std::countr_zero(a));
    case Alu::Op::shift_left:
      return a << b;
    case Alu::Op::shift_right:
      return a >> b;
  }
  return 0;
}

/// The most that `evaluate` can give for operands of at most `a`, `b` and `c`.
constexpr std::uint64_t greatest_result(Alu::Op op, std::uint64_t a, std::uint64_t b,
                                        std::uint64_t c) {
  constexpr auto all = low_bits(64);
  if (op == Alu::Op::add) return a > all - b ? all : a + b;
  if (op == Alu::Op::less) return 1;
  if (op == Alu::Op::select) return std::max(b, c);
  if (op == Alu::Op::bit_and) return std::min(a, b);
  if (op == Alu::Op::popcount) return width_for(a);
  if (op == Alu::Op::shift_left && b < 64 && a <= all >> b) return a << b;
  return op == Alu::Op::shift_right && b < 64 ? a >> b : all;
}

}  // namespace detail
}  // namespace innet
