#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <innet/core/text.hpp>

namespace innet::detail::p4 {

/// Some bits of a P4 field. As in P4, bit 0 is the lowest.
struct Slice {
  std::string field;
  unsigned field_width;
  unsigned first = 0;
  unsigned width = field_width;

  /// Up to `most` of these bits, from the one at `from`.
  Slice part(unsigned from, unsigned most) const {
    return {field, field_width, first + from, std::min(most, width - from)};
  }

  std::string text() const {
    return width == field_width ? field : concat(field, "[", first + width - 1, ":", first, "]");
  }
};

/// The members that hold `width` bits from bit `first` of a header, the most significant first.
/// For "hdr.tcp" it reads `header tcp_t {` in `program`, which declares one member on a line.
inline std::vector<Slice> members_at(std::string_view program, std::string_view header,
                                     unsigned first, unsigned width) {
  const auto start = concat("header ", header.substr(header.find('.') + 1), "_t {");
  program.remove_prefix(program.find(start));
  std::vector<Slice> slices;
  unsigned at = 0;
  for (const auto line : split(program.substr(0, program.find('}')), '\n')) {
    if (!line.starts_with("bit<")) continue;
    const auto bracket = line.find('>');
    const auto size = parse_number<unsigned>(line.substr(4, bracket - 4)).value();
    const auto name = trim(line.substr(bracket + 1, line.find(';') - bracket - 1));
    const auto begin = std::max(first, at);
    at += size;
    const auto end = std::min(first + width, at);
    if (begin < end) slices.push_back({concat(header, ".", name), size, at - end, end - begin});
  }
  return slices;
}

}  // namespace innet::detail::p4
