#pragma once

#include <algorithm>
#include <array>

#include <innet/net/state_fields.hpp>
#include <innet/schema/schema.hpp>

namespace innet {

/// The least state from which a switch can make a schema's features: only the fields that they
/// need, each no wider than it must be.
class StatePlan {
 public:
  /// A slot's tag and the time of its latest packet.
  static constexpr unsigned owner_bits = 64;

  explicit StatePlan(const Schema& schema) {
    using namespace detail;
    for (const Feature& feature : schema.features) {
      need(feature.field, width_for(saturation_of(feature)));
    }
    // A field reads only those above it. A saturated value must not pass for a condition's number.
    for (std::size_t f = state_fields.size(); f-- > 0;) {
      if (widths_[f] == 0) continue;
      const StateField& field = state_fields[f];
      need(field.input, widths_[f]);
      need(field.condition.field, width_for(std::uint64_t{field.condition.number} + 1));
    }
  }

  /// The bits at which the field with that position in `FlowField::names()` saturates, or 0 if it
  /// is not needed.
  unsigned width(std::size_t field) const { return widths_.at(field); }

  /// The bits for each flow and each host, with the owner's. They are 0 if it needs no such table.
  unsigned flow_bits() const { return bits(detail::Scope::flow); }
  unsigned host_bits() const { return bits(detail::Scope::host); }
  bool is_empty() const { return flow_bits() == 0 && host_bits() == 0; }

 private:
  void need(std::string_view name, unsigned bits) {
    const auto f = detail::state_field_index(name);
    if (f == widths_.size()) return;
    widths_[f] = std::max(widths_[f], std::min(bits, detail::state_fields[f].width));
  }

  unsigned bits(detail::Scope scope) const {
    unsigned cells = 0;
    bool is_needed = false;
    for (std::size_t f = 0; f < widths_.size(); ++f) {
      if (detail::state_fields[f].scope != scope || widths_[f] == 0) continue;
      is_needed = true;
      if (detail::state_fields[f].has_cell()) cells += widths_[f];
    }
    return is_needed ? owner_bits + cells : 0;
  }

  std::array<unsigned, detail::state_fields.size()> widths_{};
};

}  // namespace innet
