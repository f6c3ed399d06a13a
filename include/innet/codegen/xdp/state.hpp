#pragma once

#include <array>
#include <charconv>
#include <string>
#include <vector>

#include <innet/codegen/common/header_features.hpp>
#include <innet/codegen/xdp/image.hpp>
#include <innet/flow/detail/hash.hpp>
#include <innet/flow/size.hpp>

namespace innet::detail::xdp {

/// The header fields that the state and the events need, whatever the model reads. The parser
/// leaves each in `struct notes`, by its name.
inline std::vector<const PacketField*> noted_fields(bool keeps_state) {
  std::vector<const PacketField*> fields;
  const auto note = [&](std::string_view name) {
    const PacketField* const field = find_packet_field(name);
    const bool is_header = field != nullptr && field->derived != Derived::state;
    if (is_header && std::count(fields.begin(), fields.end(), field) == 0) fields.push_back(field);
  };
  for (const auto* name : {"ip.version", "ip.proto", "l4.srcport", "l4.dstport"}) note(name);
  for (std::size_t f = 0; keeps_state && f < state_fields.size(); ++f) {
    note(state_fields[f].input);
    note(state_fields[f].condition.field);
  }
  return fields;
}

/// The narrowest of the program's types that holds `largest`.
inline std::string_view type_for(std::uint64_t largest) {
  return largest <= 0xff ? "u8" : largest <= 0xffff ? "u16" : "u32";
}

inline std::string hexadecimal(std::uint64_t number) {
  std::array<char, 16> digits{};
  char* const first = digits.data();
  return "0x" + std::string(first, std::to_chars(first, first + digits.size(), number, 16).ptr);
}

/// Writes the parts of targets/xdp/state.h that come from the state fields' descriptors.
class StateWriter {
 public:
  explicit StateWriter(const Schema& schema) : schema_(schema) {}

  const StateOptions& options() const { return options_; }

  StateSize size() const {
    const auto bits = [](Scope scope, std::size_t bytes) {
      for (const StateField* field : cells_of(scope)) bytes += field->width > 16 ? 4U : 2U;
      return to_index(8 * (8 + round_up(bytes, 8)));  // Its owner has 8 bytes.
    };
    constexpr std::size_t stuck_bytes = 4;
    return {options_, bits(Scope::flow, stuck_bytes), bits(Scope::host, 0)};
  }

  static void declare_cells(Writer& out, Scope scope) {
    for (const StateField* field : cells_of(scope))
      out.line(field->width > 16 ? "u32 " : "u16 ", cell_of(*field), ";");
  }

  /// Names all that gives the maps' bytes their meaning.
  void write_layout(Writer& out) const {
    auto text = concat(options_.flow_slots, " ", options_.host_slots, " ", options_.ways);
    for (const StateField& field : state_fields) append(text, " ", field.name);
    out.line("const char innet_state[] __attribute__((section(\".rodata.state\"), used)) =");
    out.line("    \"", text, "\";");
  }

  static void write_hash_terms(Writer& out) {
    for (const auto& row : FlowHash::get().terms) {
      std::vector<std::string> of_bits(8);
      for (std::size_t b = 0; b < of_bits.size(); ++b) of_bits[b] = hexadecimal(row.at(0x80U >> b));
      out.list("{SPAN8(", of_bits, ")},");
    }
  }

  static void declare_values(Writer& out) {
    for (const StateField& field : state_fields)
      out.line("u64 ", identifier_part(field.name), " __attribute__((unused)) = 0;");
  }

  /// Each feature is stored as soon as it is known, so that few values are held at once.
  void write_folds(Writer& out, Scope scope) const {
    std::vector<std::string> known;
    const auto once = [&](const std::string& expression) {
      const auto position = std::find(known.begin(), known.end(), expression) - known.begin();
      if (position == std::ssize(known)) {
        known.push_back(expression);
        out.line("const u64 x", position, " = ", expression, ";");
      }
      return concat("x", position);
    };
    for (const StateField& field : state_fields) {
      if (field.scope != scope) continue;
      const auto value = identifier_part(field.name);
      const auto x = once(input_of(field));
      out.line(value, " = ", field.has_cell() ? fold_of(field, x) : x, ";");
      for (std::size_t f = 0; f < schema_.features.size(); ++f) {
        const Feature& feature = schema_.features[f];
        if (feature.field != field.name) continue;
        const auto zero = feature.type.key(0).value();
        out.line("slot[", f,
                 "] = ", saturated(value, low_bits(field.width), saturation_of(feature)),
                 zero == 0 ? "" : concat(" + ", zero), ";  // ", quote(feature.name));
      }
    }
  }

  void write_checks(Writer& out) const {
    for (std::size_t f = 0; f < schema_.features.size(); ++f) {
      const Feature& feature = schema_.features[f];
      if (!feature.range || find_state_field(feature.field) == nullptr) continue;
      const auto [first, last] = key_range(feature);
      out.line("bad |= outside(slot[", f, "], ", first, ", ", last, ");");
    }
  }

 private:
  /// The wide ones come first, so that the struct has no holes.
  static std::vector<const StateField*> cells_of(Scope scope) {
    std::vector<const StateField*> cells;
    for (const bool wide : {true, false}) {
      for (const StateField& field : state_fields) {
        if (field.scope == scope && field.has_cell() && (field.width > 16) == wide)
          cells.push_back(&field);
      }
    }
    return cells;
  }

  static std::string cell_of(const StateField& field) {
    return identifier_part(field.name.substr(field.name.find('.') + 1));
  }

  static std::string saturated(const std::string& x, std::uint64_t largest, std::uint64_t most) {
    return largest <= most ? x : concat("saturated(", x, ", ", most, "u)");
  }

  static std::string operand(std::string_view name) {
    const bool is_noted = name == input::gap || header_field_index(name) < packet_fields.size();
    return concat(is_noted ? "notes->" : "", identifier_part(name));
  }

  static std::string input_of(const StateField& field) {
    const PacketField* const source = find_packet_field(field.input);
    const auto largest = source != nullptr           ? largest_value(*source)
                         : field.input == input::gap ? low_bits(32)
                                                     : 1;
    return saturated(operand(field.input), largest, low_bits(field.width));
  }

  static std::string fold_of(const StateField& field, const std::string& x) {
    constexpr std::array folds{"SUM", "GREATEST", "LEAST", "LATEST", "PREVIOUS", "DIFFERS"};
    const auto most = low_bits(field.width);
    const auto& [tested, number, equal] = field.condition;
    return concat("FOLD_", folds.at(static_cast<std::size_t>(field.fold)), "(",
                  name_of(field.scope), "->", cell_of(field), ", ", x, ", ", most, "u, ",
                  tested.empty() ? "1" : concat(operand(tested), equal ? " == " : " != ", number),
                  ")");
  }

  const Schema& schema_;
  StateOptions options_ = schema_.state.value_or(StateOptions());
};

}  // namespace innet::detail::xdp
