#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include <innet/core/text.hpp>

namespace innet::detail {

/// Four numbers up to 255 with points between them. A leading 0, which may mean octal, is refused.
inline std::optional<std::uint32_t> dotted_address(std::string_view text) {
  if (text.size() > 15) return std::nullopt;
  std::uint32_t address = 0;
  std::size_t at = 0;
  for (int part = 0; part < 4; ++part, ++at) {
    const auto first = at;
    std::uint64_t byte = 0;
    for (; at < text.size() && text[at] >= '0' && text[at] <= '9'; ++at)
      byte = 10 * byte + static_cast<unsigned>(text[at] - '0');
    const bool has_end = part == 3 ? at == text.size() : at < text.size() && text[at] == '.';
    if (!has_end || at == first || byte > 255 || (text[first] == '0' && at > first + 1))
      return std::nullopt;
    address = address << 8U | static_cast<std::uint32_t>(byte);
  }
  return address;
}

/// A number as people and tools write one: decimal, 0x hexadecimal, true or false, or a dotted
/// IPv4 address. An empty cell and the usual marks for a missing value are NaN.
inline std::optional<double> parse_cell(std::string_view cell) {
  if (cell.empty()) return std::nan("");
  if (const auto number = parse_number<double>(cell)) {
    return std::isnan(*number) ? std::nan("") : *number;
  }
  if (const auto address = dotted_address(cell)) return *address;
  const auto word = fold_name(cell);
  for (const std::string_view missing : {"", "na", "n/a", "#n/a", "<na>", "null", "none"}) {
    if (word == missing) return std::nan("");
  }
  if (word == "true" || word == "false") return word == "true" ? 1 : 0;
  if (word.starts_with("0x")) return parse_number<std::uint32_t>(word.substr(2), 16);
  if (word.starts_with('+') && !word.starts_with("+-")) return parse_number<double>(word.substr(1));
  return std::nullopt;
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
