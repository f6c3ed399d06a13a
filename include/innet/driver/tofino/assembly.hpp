#pragma once

#include <algorithm>
#include <istream>
#include <string>

#include <innet/pipeline/fit.hpp>

namespace innet::detail {

/// What a program takes, by the assembly that the Tofino compiler writes for it. In this excerpt
/// one table has three blocks of TCAM, and one of SRAM for its actions:
///
///     stage 2 ingress:
///       ternary_match tree_0 0:
///         row: [ 0, 1 ]
///         column:
///         - [ 0, 1 ]
///         - 0
///       action tree_0$action_data:
///         row: 15
///         column: 4
inline Fit::Compiled read_assembly(std::istream& in) {
  Fit::Compiled used;
  bool in_stage = false;
  bool in_columns = false;
  std::size_t* blocks = nullptr;  // Of the kind that this table has.
  for (std::string line; std::getline(in, line);) {
    const auto indent = line.find_first_not_of(' ');
    if (indent == std::string::npos || line[indent] == '#') continue;
    const auto text = std::string_view(line).substr(indent);
    in_columns = indent == 4 && (text.starts_with("column:") || (in_columns && text[0] == '-'));
    if (indent == 0) {
      const auto words = split(text, ' ');
      const auto stage = words.size() == 3 && words[0] == "stage"
                             ? parse_number<std::size_t>(words[1])
                             : std::nullopt;
      in_stage = stage.has_value();
      if (stage) used.stages = std::max(used.stages, *stage + 1);
      blocks = nullptr;
    } else if (indent == 2 && in_stage) {
      blocks = text.starts_with("ternary_match ") ? &used.tcam_blocks : &used.sram_blocks;
    } else if (in_columns && blocks != nullptr) {
      if (text.find_first_of("0123456789") != std::string_view::npos)
        *blocks += split(text, ',').size();
    }
  }
  return used;
}

}  // namespace innet::detail
