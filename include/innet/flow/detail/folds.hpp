#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include <innet/flow/detail/layout.hpp>
#include <innet/net/detail/field_values.hpp>

/// How the host folds a packet into a record. Each field is compiled from its descriptor.
namespace innet::detail::host {

/// A cell of `Fold::least` is kept as its value, and so begins as all ones.
template <Scope Of>
inline constexpr Record<Of> new_record = [] {
  Record<Of> record{};
  for (std::size_t f = 0; f < state_fields.size(); ++f) {
    const StateField& field = state_fields[f];
    if (field.scope != Of || field.fold != Fold::least) continue;
    std::fill_n(&record[words_before(Of, f)], words_in_value(field),
                static_cast<std::uint16_t>(low_bits(field.width)));
  }
  return record;
}();

/// One packet's way through the fields. It lives in registers, since all of it is inlined.
class Folder {
 public:
  /// The headers are read first, since the compiler must assume that a store could change them.
  template <std::size_t... F>
  [[gnu::always_inline]] Folder(const Headers& headers, std::uint32_t direction,
                                std::index_sequence<F...> /*all*/)
      : inputs_{from_headers<header_field_index(state_fields[F].input)>(headers)...},
        tested_{from_headers<header_field_index(state_fields[F].condition.field)>(headers)...},
        direction_(direction) {}

  /// It leaves the same in `copy`. Each change goes to both, since a wide read of narrow writes
  /// would stall the processor.
  template <Scope Of, std::size_t... F>
  [[gnu::always_inline]] void fold(Record<Of>& record, Record<Of>& copy, std::uint32_t gap,
                                   std::index_sequence<F...> /*all*/) {
    gap_ = gap;
    copy = record;
    (fold_field<F, Of>(record, copy), ...);
  }

 private:
  using Values = std::array<std::uint32_t, state_fields.size()>;

  template <std::size_t Index>
  [[gnu::always_inline]] static std::uint32_t from_headers(const Headers& headers) {
    if constexpr (Index < packet_fields.size()) return read<Index>(headers);
    return 0;
  }

  /// The input of field `F`, or else the field that its condition tests.
  template <std::size_t F, bool OfCondition>
  [[gnu::always_inline]] std::uint32_t operand() const {
    constexpr auto name = OfCondition ? state_fields[F].condition.field : state_fields[F].input;
    if constexpr (name == input::one) {
      return 1;
    } else if constexpr (name == input::gap) {
      return gap_;
    } else if constexpr (name == input::direction) {
      return direction_;
    } else if constexpr (state_field_index(name) < F) {
      return std::get<state_field_index(name)>(values_);
    } else {
      static_assert(header_field_index(name) < packet_fields.size(),
                    "a state field reads only packet fields, and the state fields above it");
      return std::get<F>(OfCondition ? tested_ : inputs_);
    }
  }

  /// The new cell, as `Fold` says. `mask` is all ones if the packet takes part, and otherwise 0.
  template <Fold How, std::uint32_t Most>
  [[gnu::always_inline]] static std::uint32_t folded(std::uint32_t old, std::uint32_t x,
                                                     std::uint32_t mask) {
    if constexpr (How == Fold::sum) {
      const auto total = std::uint64_t{old} + (x & mask);
      return static_cast<std::uint32_t>(std::min<std::uint64_t>(total, Most));
    }
    if constexpr (How == Fold::greatest) return std::max(old, x & mask);
    if constexpr (How == Fold::least) return std::min(old, x | ~mask);
    return old ^ ((x ^ old) & mask);
  }

  template <std::size_t F, Scope Of>
  [[gnu::always_inline]] void fold_field(Record<Of>& record, Record<Of>& copy) {
    constexpr StateField field = state_fields[F];
    if constexpr (field.scope == Of) {
      using Cell = std::conditional_t<(field.width > 16), std::uint32_t, std::uint16_t>;
      constexpr auto most = static_cast<std::uint32_t>(low_bits(field.width));
      constexpr auto value_at = words_before(Of, F);
      constexpr auto cell_at = value_at + (has_own_cell(field) ? words_in_value(field) : 0);
      const auto store = [&](std::size_t at, std::uint32_t number) {
        const auto narrow = static_cast<Cell>(number);
        if (at == cell_at) std::memcpy(&record[at], &narrow, sizeof narrow);
        if (at == value_at) std::memcpy(&copy[at], &narrow, sizeof narrow);
      };
      Cell old = 0;
      std::memcpy(&old, &record[cell_at], sizeof old);
      std::uint32_t cell = old;
      const auto x = std::min(operand<F, false>(), most);
      if constexpr (field.condition.field.empty()) {
        store(cell_at, cell = folded<field.fold, most>(old, x, ~0U));
      } else {
        const bool takes_part =
            (operand<F, true>() == field.condition.number) == field.condition.equal;
        // A counter soon passes the number, so the processor foresees that. It cannot foresee
        // headers.
        if constexpr (state_field_index(field.condition.field) < F) {
          if (takes_part) store(cell_at, cell = folded<field.fold, most>(old, x, ~0U));
        } else {
          store(cell_at, cell = folded<field.fold, most>(old, x, takes_part ? ~0U : 0));
        }
      }
      values_[F] = field.fold == Fold::previous  ? old
                   : field.fold == Fold::differs ? cell ^ x
                                                 : cell;
      if constexpr (has_own_cell(field)) store(value_at, values_[F]);
    }
  }

  Values inputs_;  ///< For each field, its input if that is in the headers.
  Values tested_;  ///< The same for its condition.
  Values values_{};
  std::uint32_t direction_;
  std::uint32_t gap_ = 0;
};

}  // namespace innet::detail::host
