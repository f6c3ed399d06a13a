#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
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
[[gnu::noinline]] inline Record split_cells(std::string_view record, char separator,
                                            CsvCells& cells) {
  cells.clear();
  for (std::size_t first = 0; first <= record.size();) {
    const auto start = std::min(record.find_first_not_of(' ', first), record.size());
    auto closed = start;
    while (closed < record.size() && record[closed] == '"') {  // Again for each doubled mark.
      closed = record.find('"', closed + 1);
      if (closed++ == std::string_view::npos) return Record::open;
    }
    const auto end = std::min(record.find(separator, closed), record.size());
    const auto unquoted = trimmed(record.substr(closed, end - closed));
    if (closed > start && !unquoted.empty()) return Record::malformed;
    limits::columns.check(cells.size() + 1);
    cells.push_back(closed > start ? trimmed(record.substr(start + 1, closed - start - 2))
                                   : unquoted);
    first = end + 1;
  }
  return Record::whole;
}

/// Trims the pieces of `line`, and drops the quotation marks around whole ones. False if that
/// leaves any mark.
[[gnu::flatten, gnu::noinline]] inline bool strip_pieces(PaddedText line, CsvCells& pieces) {
  auto marks = count_bytes(line, [](auto c) { return c == '"'; });
  for (auto& piece : pieces) {
    const bool is_quoted = piece.size() >= 2 && piece.front() == '"' && piece.back() == '"';
    piece = trimmed(is_quoted ? std::string_view(piece.data() + 1, piece.size() - 2) : piece);
    marks -= is_quoted ? 2 : 0;
  }
  return marks == 0;
}

/// As `split_cells` above, and quicker where every separator ends a cell.
inline Record split_cells(PaddedText line, char separator, CsvCells& cells) {
  if (separator != ' ' && line.size() < limits::columns.most) {
    const auto own = static_cast<signed char>(separator);
    const auto is_separator = [own](auto c) { return c == own; };
    const auto is_mark_or_blank = [own](auto c) { return (c <= '"') & (c != own); };
    const bool is_bare = find_byte(line, 0, is_mark_or_blank) == line.size();
    split_at(line, is_separator, cells);
    if (is_bare || strip_pieces(line, cells)) return Record::whole;
  }
  return split_cells(std::string_view(line), separator, cells);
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

inline bool any_is_filled(const CsvCells& cells) {
  return !cells[0].empty() ||
         std::any_of(cells.begin(), cells.end(), [](auto cell) { return !cell.empty(); });
}

/// As `split_record`, below the header. False if all the cells are empty.
inline bool split_row(LineReader& lines, std::string& record, char separator, CsvCells& cells) {
  if (split_record(lines, record, separator, cells) == Record::malformed) {
    fail("text follows a closing quotation mark; is one missing, or not doubled?");
  }
  return any_is_filled(cells);
}

/// How a file of rows is written, as its header shows.
struct RowDialect {
  enum class Writer {
    any,
    numpy,  ///< savetxt begins its header and its footer with "# ".
    zeek,   ///< The header begins with "#fields", other lines with "#", and nothing is quoted.
  };

  Writer writer = Writer::any;
  char separator = ',';

  /// The dialects in which `record` could be a header, the likeliest first.
  static std::vector<RowDialect> of_header(std::string_view record) {
    if (record.starts_with("#fields") && record.size() > 7) return {{Writer::zeek, record[7]}};
    std::vector<RowDialect> all;
    all.reserve(2 * separators.size() + 1);
    for (const char separator : separators) all.push_back({Writer::any, separator});
    if (!record.starts_with('#')) return all;
    for (const char separator : separators) all.push_back({Writer::numpy, separator});
    all.push_back({Writer::numpy, ' '});
    return all;
  }

  /// Splits a header. With `lines`, it takes in more of them while a quoted name goes on.
  bool split_header(std::string& record, CsvCells& cells, LineReader* lines = nullptr) const {
    if (writer == Writer::any && lines != nullptr) {
      return split_record(*lines, record, separator, cells) == Record::whole;
    }
    std::string_view names = record;
    names.remove_prefix(writer == Writer::zeek ? 8 : writer == Writer::numpy ? 1 : 0);
    return split_cells(separator == ' ' ? trim(names) : names, separator, cells) == Record::whole;
  }

  bool is_comment(std::string_view record) const {
    if (writer == Writer::zeek) return record.starts_with('#');
    return writer == Writer::numpy && (record.starts_with("# ") || record == "#");
  }

  [[gnu::noinline]] void split_joined(LineReader& lines, std::string_view first_line,
                                      std::string& joined, CsvCells& cells) const {
    split_row(lines, joined = first_line, separator, cells);
    const auto size = joined.size();
    joined.insert(0, PaddedText::margin, ' ').append(PaddedText::margin, ' ');
    split_cells(std::string_view(joined).substr(PaddedText::margin, size), separator, cells);
  }

  /// As the function `split_row`, and each cell is a PaddedText. A record of several lines is put
  /// together in `joined`.
  bool split(LineReader& lines, PaddedText record, std::string& joined, CsvCells& cells) const {
    if (writer != Writer::zeek) {
      if (split_cells(record, separator, cells) != Record::whole)
        split_joined(lines, record, joined, cells);
      return any_is_filled(cells);
    }
    cells.clear();
    for (std::size_t first = 0; first <= record.size();) {
      const auto end = std::min(record.find(separator, first), record.size());
      limits::columns.check(cells.size() + 1);
      cells.push_back(trimmed(record.substr(first, end - first)));
      first = end + 1;
    }
    return true;
  }

  /// The usual spelling of a value that this writer spells in its own way.
  std::string_view usual(std::string_view cell) const {
    if (writer != Writer::zeek) return cell;
    return cell == "-" ? "" : cell == "T" ? "true" : cell == "F" ? "false" : cell;
  }

  /// Whether a spreadsheet may have put points between the thousands of a number.
  bool may_group_digits() const {
    return writer != Writer::zeek && separator != ',' && separator != ' ';
  }
};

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
