#pragma once

#include <bit>
#include <string>

#include <innet/io/text/cell.hpp>
#include <innet/io/text/digits.hpp>

namespace support {

struct ShortCuts {
  bool is_taken = false;  ///< Not all of them declined.
  bool is_right = true;   ///< Each that did not gave the very bits of `parse_cell`.
};

/// `filler` is all around the cell.
inline ShortCuts short_cuts_on(const std::string& cell, char filler) {
  using namespace innet::detail;
  const std::string margin(PaddedText::margin, filler);
  const auto padded = margin + cell + margin;
  const PaddedText text{std::string_view(padded).substr(margin.size(), cell.size())};
  ShortCuts cuts;
  const auto check = [&](double value) {
    const auto truth = parse_cell(cell);
    cuts.is_taken = true;
    cuts.is_right &=
        truth && std::bit_cast<std::uint64_t>(*truth) == std::bit_cast<std::uint64_t>(value);
  };
  if (const double value = digits::decimal(text); !std::isnan(value)) check(value);
  for (const auto value : {digits::whole(text), digits::dotted(text)}) {
    if (value != digits::declined) check(static_cast<double>(value));
  }
  return cuts;
}

}  // namespace support
