#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include <innet/core/limits.hpp>
#include <innet/io/text/lines.hpp>

namespace innet::detail {

inline constexpr std::array separators{',', ';', '\t', '|'};

using CsvCells = std::vector<std::string_view>;

enum class Record {
  whole,
  open,       ///< It ends inside quotation marks, and so goes on in the next line.
  malformed,  ///< Text follows a closing quotation mark.
};

/// Splits a record as RFC 4180 says, and trims each cell. A quoted cell loses its outer quotation
/// marks only.
inline Record split_cells(std::string_view record, char separator, CsvCells& cells) {
  cells.clear();
  for (std::size_t first = 0; first <= record.size();) {
    const auto start = std::min(record.find_first_not_of(' ', first), record.size());
    auto closed = start;
    while (closed < record.size() && record[closed] == '"') {  // Again for each doubled mark.
      closed = record.find('"', closed + 1);
      if (closed++ == std::string_view::npos) return Record::open;
    }
    const auto end = std::min(record.find(separator, closed), record.size());
    const auto unquoted = trim(record.substr(closed, end - closed));
    if (closed > start && !unquoted.empty()) return Record::malformed;
    limits::columns.check(cells.size() + 1);
    cells.push_back(closed > start ? trim(record.substr(start + 1, closed - start - 2)) : unquoted);
    first = end + 1;
  }
  return Record::whole;
}

/// Splits `record` into cells, and takes in more lines while a quoted one goes on.
inline Record split_record(LineReader& lines, std::string& record, char separator,
                           CsvCells& cells) {
  auto state = split_cells(record, separator, cells);
  if (state != Record::open) return state;
  while (state == Record::open) {
    const auto seen = record.size();
    if (!lines.append_to(record += '\n')) fail("a quotation mark is never closed");
    // Each line is split by itself, which keeps the time linear.
    state = split_cells(concat('"', std::string_view(record).substr(seen)), separator, cells);
  }
  return split_cells(record, separator, cells);
}

/// As `split_record`, below the header. False if all the cells are empty.
inline bool split_row(LineReader& lines, std::string& record, char separator, CsvCells& cells) {
  if (split_record(lines, record, separator, cells) == Record::malformed) {
    fail("text follows a closing quotation mark; is one missing, or not doubled?");
  }
  return std::any_of(cells.begin(), cells.end(), [](auto cell) { return !cell.empty(); });
}

/// The text of a cell from split_cells, with each doubled quotation mark made single.
inline std::string cell_text(std::string_view cell) {
  std::string text;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    text += cell[i];
    if (cell.substr(i, 2) == "\"\"") ++i;
  }
  return text;
}

/// `text` as a cell that reads back as the same text, and that no spreadsheet runs as a formula.
inline std::string csv_cell(std::string text) {
  // What has apostrophes before a formula gets one more, so that the two stay distinct.
  const auto start = text.find_first_not_of('\'');
  const bool is_formula = start < text.size() && text.find_first_of("=+-@\t\r") == start;
  if (is_formula && !parse_number<double>(text)) text = concat("'", text);
  if (!text.empty() && text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string cell = "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

}  // namespace innet::detail
