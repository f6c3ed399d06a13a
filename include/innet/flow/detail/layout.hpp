#pragma once

#include <array>
#include <cstdint>

#include <innet/core/bits.hpp>
#include <innet/net/state_fields.hpp>

/// Where the host keeps the state fields. A flow's record, or a host's, is an array of 16-bit words
/// in which most fields' cells are their values. So a caller's FlowState is mostly a copy of it.
namespace innet::detail::host {

/// Whether a field's cell differs from its value, and so follows it in the record.
constexpr bool has_own_cell(const StateField& field) {
  return field.fold == Fold::previous || field.fold == Fold::differs;
}

constexpr std::size_t words_in_value(const StateField& field) { return field.width > 16 ? 2 : 1; }

/// The words that the first `end` fields take in a record of `scope`.
constexpr std::size_t words_before(Scope scope, std::size_t end = state_fields.size()) {
  std::size_t words = 0;
  for (std::size_t f = 0; f < end; ++f) {
    const StateField& field = state_fields[f];
    if (field.scope == scope) words += words_in_value(field) * (has_own_cell(field) ? 2 : 1);
  }
  return words;
}

/// It is padded so that it lies in as few cache lines as it can.
template <Scope Of>
using Record = std::array<std::uint16_t, round_up(words_before(Of), 16)>;

}  // namespace innet::detail::host
