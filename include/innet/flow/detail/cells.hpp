#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include <innet/core/bits.hpp>
#include <innet/net/detail/field_values.hpp>
#include <innet/net/state_fields.hpp>

/// How the host keeps the state fields. Each is compiled from its descriptor.
namespace innet::detail::host {

using StateValues = std::array<std::uint32_t, state_fields.size()>;

/// How many of the first `end` fields have a cell in `scope`: of 32 bits, or else of 16.
constexpr std::size_t count_cells(Scope scope, bool wide, std::size_t end = state_fields.size()) {
  std::size_t count = 0;
  for (std::size_t f = 0; f < end; ++f) {
    const StateField& field = state_fields[f];
    if (field.scope == scope && field.has_cell() && (field.width > 16) == wide) ++count;
  }
  return count;
}

/// The state of one flow or one host.
template <Scope Of>
struct alignas(32) Cells {
  std::array<std::uint32_t, count_cells(Of, true)> wide;
  std::array<std::uint16_t, count_cells(Of, false)> narrow;
};

/// What one packet brings to the folds of one scope.
struct FoldInputs {
  const Headers& headers;
  StateValues& values;
  std::uint32_t gap;
  std::uint32_t direction;
};

/// The input of field `F`, or else the field that its condition tests.
template <std::size_t F, bool OfCondition>
[[gnu::always_inline]] inline std::uint32_t read_input(const FoldInputs& in) {
  constexpr auto name = OfCondition ? state_fields[F].condition.field : state_fields[F].input;
  if constexpr (name == input::one) {
    return 1;
  } else if constexpr (name == input::gap) {
    return in.gap;
  } else if constexpr (name == input::direction) {
    return in.direction;
  } else if constexpr (state_field_index(name) < F) {
    return std::get<state_field_index(name)>(in.values);
  } else {
    static_assert(header_field_index(name) < packet_fields.size(),
                  "a state field reads only packet fields, and the state fields above it");
    return read<header_field_index(name)>(in.headers);
  }
}

/// Does what `Fold` says to `cell`, and gives the field's value.
template <Fold How, std::uint32_t Most>
constexpr std::uint32_t fold(std::uint32_t& cell, std::uint32_t x, bool takes_part) {
  const auto old = cell;
  if constexpr (How == Fold::sum) {
    cell += std::min(takes_part ? x : 0, Most - old);
  } else if constexpr (How == Fold::greatest || How == Fold::least) {
    cell = std::max(old, !takes_part ? 0 : How == Fold::least ? Most - x : x);
  } else {
    cell = takes_part ? x : old;
  }
  if constexpr (How == Fold::least) return Most - cell;
  if constexpr (How == Fold::previous) return old;
  return How == Fold::differs ? cell ^ x : cell;
}

template <std::size_t F, Scope Of>
[[gnu::always_inline]] inline void update_field(Cells<Of>& cells, const FoldInputs& in) {
  constexpr StateField field = state_fields[F];
  if constexpr (field.scope == Of) {
    constexpr auto most = static_cast<std::uint32_t>(low_bits(field.width));
    const auto x = std::min(read_input<F, false>(in), most);
    bool takes_part = true;
    if constexpr (!field.condition.field.empty())
      takes_part = (read_input<F, true>(in) == field.condition.number) == field.condition.equal;
    constexpr auto position = count_cells(Of, field.width > 16, F);
    if constexpr (!field.has_cell()) {
      in.values[F] = x;
    } else if constexpr (field.width > 16) {
      in.values[F] = fold<field.fold, most>(cells.wide[position], x, takes_part);
    } else {
      std::uint32_t cell = cells.narrow[position];
      in.values[F] = fold<field.fold, most>(cell, x, takes_part);
      cells.narrow[position] = static_cast<std::uint16_t>(cell);
    }
  }
}

/// Folds a packet into `cells`, and sets the values of that scope's fields.
template <Scope Of, std::size_t... F>
[[gnu::always_inline]] inline void update_fields(Cells<Of>& cells, const FoldInputs& in,
                                                 std::index_sequence<F...> /*all*/) {
  (update_field<F>(cells, in), ...);
}

}  // namespace innet::detail::host
