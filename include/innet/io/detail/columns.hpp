#pragma once

#include <algorithm>
#include <array>
#include <istream>
#include <string>
#include <vector>

#include <innet/io/detail/cell.hpp>
#include <innet/io/detail/csv.hpp>

namespace innet::detail {

inline constexpr std::size_t header_within = 20;  // Lines, which leaves room for a title.
inline constexpr std::string_view empty_rows_note = "rows of empty cells, first on line ";
inline constexpr std::array separators{',', ';', '\t', '|'};

/// Splits `record` into cells, and takes in more lines while a quoted one goes on.
inline Record split_record(LineReader& lines, std::string& record, char separator,
                           std::vector<std::string_view>& cells) {
  auto state = split_cells(record, separator, cells);
  for (; state == Record::open; state = split_cells(record, separator, cells)) {
    // Only a line with a quotation mark can close the cell.
    for (auto seen = record.size(); record.find('"', seen) == std::string::npos;) {
      seen = record.size();
      if (!lines.append_to(record += '\n')) fail("a quotation mark is never closed");
    }
  }
  return state;
}

[[noreturn]] inline void fail_without_label(std::string_view label) {
  fail("the header has no column ", quote(label), " for the labels; name theirs with --label");
}

/// "None" and "NA" may well be classes, so fewer marks mean missing here than in a feature.
inline std::string label_text(std::string_view cell) {
  const auto word = fold_name(cell);
  if (word.empty() || word == "nan" || word == "<na>" || word == "#n/a") {
    fail("the label is missing; give the row one, or remove it");
  }
  return cell_text(cell);
}

/// Whether `cell`, which has a point, could be a whole number with a point after its thousands.
inline bool could_be_thousands(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  const auto point = cell.find('.');
  return point >= 1 && point <= 3 && cell.size() == point + 4 && cell[0] != '0';
}

/// The names in the header, where no schema says what to look for. It is the first line that has
/// the label's column or, failing that, the first line of names above a line with a number.
/// Empty if there is neither.
inline std::vector<std::string> column_names(std::istream& in, std::string_view label) {
  const auto is_label = [&](auto cell) { return fold_name(cell_text(cell)) == fold_name(label); };
  const auto is_value = [](auto cell) { return !cell.empty() && parse_cell(cell); };
  const auto is_number = [](auto cell) { return !std::isnan(parse_cell(cell).value_or(NAN)); };

  LineReader lines(in);
  std::array<std::vector<std::string>, separators.size()> above;  // The names in the line before.
  std::vector<std::string> fallback;
  std::vector<std::string_view> cells;
  for (std::string record; lines.line() <= header_within && lines.append_to(record); record = "") {
    const bool settled = !fallback.empty();
    for (std::size_t s = 0; s < separators.size(); ++s) {
      if (split_record(lines, record, separators[s], cells) == Record::malformed) continue;
      if (record.find_first_not_of(" \t,;|\"") == std::string::npos) break;
      std::vector<std::string> names;
      names.reserve(cells.size());
      for (const auto cell : cells) names.push_back(cell_text(cell));
      if (cells.size() > 1 && std::any_of(cells.begin(), cells.end(), is_label)) return names;

      const auto width = above[s].size();
      const bool fits =
          cells.size() == width || (cells.size() == width + 1 && cells.back().empty());
      if (!settled && fits && width > fallback.size() &&
          std::any_of(cells.begin(), cells.end(), is_number)) {
        fallback = above[s];
      }
      if (std::any_of(cells.begin(), cells.end(), is_value)) names.clear();
      above[s] = std::move(names);
    }
  }
  return fallback;
}

}  // namespace innet::detail
