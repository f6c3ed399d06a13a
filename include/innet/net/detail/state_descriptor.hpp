#pragma once

#include <cstdint>
#include <string_view>

#include <innet/net/detail/descriptor.hpp>

/// The terms in which net/state_fields.hpp describes a flow or host field.
///
/// A field has one cell of state, which is 0 when its flow or host is new. A packet reads and
/// writes that cell once, with at most one comparison, which is what a Tofino's stateful ALU can
/// do.
namespace innet::detail {

/// Whose state a field is: both directions of a five-tuple, or a source address.
enum class Scope { flow, host };

constexpr std::string_view name_of(Scope scope) { return scope == Scope::flow ? "flow" : "host"; }

/// How a packet's input `x`, saturated to the field's width, changes the cell. A packet that fails
/// the field's condition leaves the cell as it is. Unless it says otherwise, the field's value is
/// the new cell.
enum class Fold {
  sum,       ///< cell + x, saturated.
  greatest,  ///< max(cell, x).
  least,     ///< max(cell, ~x). The value is ~cell, so that a cell of 0 stands for no limit.
  latest,    ///< x. With no condition, it needs no cell.
  previous,  ///< x. The value is the old cell.
  differs,   ///< x. The value is the new cell XOR x.
};

/// The inputs that are not fields.
namespace input {
inline constexpr std::string_view one = "1";
/// The ticks since the latest packet of the flow or the host, or 0 for its first.
inline constexpr std::string_view gap = "gap";
/// A bit that differs between the two directions of a flow.
inline constexpr std::string_view direction = "direction";
}  // namespace input

/// Which packets take part in a fold.
struct FoldCondition {
  std::string_view field{};  ///< Empty if all do.
  std::uint32_t number = 0;
  bool equal = true;  ///< Whether the field must have that number, or any other.
};

constexpr FoldCondition when(std::string_view field, std::uint32_t is) { return {field, is, true}; }
constexpr FoldCondition unless(std::string_view field, std::uint32_t is) {
  return {field, is, false};
}

/// Every IP packet has one, which is 0 if its flow or host has no slot.
struct StateField : PacketField {
  Scope scope;
  Fold fold;
  std::string_view input;  ///< A field's name, or one of `input`.
  FoldCondition condition;

  constexpr StateField(std::string_view own_name, unsigned bits, Fold how, std::string_view of,
                       FoldCondition only = {})
      : PacketField(own_name, bits, Derived::state),
        scope(own_name.starts_with("flow.") ? Scope::flow : Scope::host),
        fold(how),
        input(of),
        condition(only) {
    if (scope == Scope::host && !name.starts_with("host.")) fail("begin with flow. or host.");
    if (bits > 16 && bits != 32) fail("a field has up to 16 bits, or 32");
  }

  constexpr bool has_cell() const { return fold != Fold::latest || !condition.field.empty(); }
};

}  // namespace innet::detail
