#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include <innet/core/text.hpp>

namespace innet::detail {

/// A number as people and tools write one: decimal, 0x hexadecimal, true or false, or a dotted
/// IPv4 address. An empty cell and the usual marks for a missing value are NaN.
inline std::optional<double> parse_cell(std::string_view cell) {
  if (const auto number = parse_number<double>(cell)) {
    return std::isnan(*number) ? std::nan("") : *number;
  }
  const auto word = fold_name(cell);
  for (const auto* missing : {"", "na", "n/a", "#n/a", "<na>", "null", "none"}) {
    if (word == missing) return std::nan("");
  }
  if (word == "true" || word == "false") return word == "true" ? 1 : 0;
  if (word.starts_with("0x")) return parse_number<std::uint32_t>(word.substr(2), 16);
  if (word.starts_with('+') && !word.starts_with("+-")) return parse_number<double>(word.substr(1));

  const auto parts = split(cell, '.');
  if (parts.size() != 4 || join(parts, ".") != cell) return std::nullopt;
  double address = 0;
  for (const auto part : parts) {
    const auto byte = parse_number<std::uint8_t>(part);
    if (!byte || (part.size() > 1 && part[0] == '0')) return std::nullopt;
    address = address * 256 + *byte;
  }
  return address;
}

/// As `parse_cell`, but a missing value gives nothing too.
inline std::optional<double> parse_present(std::string_view cell) {
  const auto value = parse_cell(cell);
  return value && std::isnan(*value) ? std::nullopt : value;
}

/// Whether `cell` could be a whole number with a point after its thousands.
inline bool could_be_thousands(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  const auto point = cell.find('.');
  return point >= 1 && point <= 3 && cell.size() == point + 4 && cell[0] != '0';
}

}  // namespace innet::detail
