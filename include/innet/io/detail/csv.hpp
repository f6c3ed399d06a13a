#pragma once

#include <istream>
#include <string>
#include <vector>

#include <innet/core/limits.hpp>
#include <innet/io/detail/file.hpp>

namespace innet::detail {

/// Reads a stream line by line. A line ends at LF, CRLF or CR.
class LineReader {
 public:
  explicit LineReader(std::istream& in) : in_(in.rdbuf()) {}

  /// Appends the next line to `text`. False at the end of the stream.
  bool append_to(std::string& text) {
    constexpr auto end = std::char_traits<char>::eof();
    auto c = in_->sbumpc();
    if (c == end) return false;
    ++line_;
    for (; c != end && c != '\n' && c != '\r'; c = in_->sbumpc()) {
      if (c == 0) fail("this is not UTF-8 text; save it in UTF-8");
      text += static_cast<char>(c);
      limits::record_bytes.check(text.size());
    }
    if (c == '\r' && in_->sgetc() == '\n') in_->sbumpc();
    if (line_ == 1 && text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
    return true;
  }

  std::size_t line() const { return line_; }

 private:
  std::streambuf* in_;
  std::size_t line_ = 0;
};

enum class Record {
  whole,
  open,       ///< It ends inside quotation marks, and so goes on in the next line.
  malformed,  ///< Text follows a closing quotation mark.
};

/// Splits a record as RFC 4180 says, and trims each cell. A quoted cell loses its outer quotation
/// marks only.
inline Record split_cells(std::string_view record, char separator,
                          std::vector<std::string_view>& cells) {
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
    cells.push_back(closed > start ? trim(record.substr(start + 1, closed - start - 2)) : unquoted);
    first = end + 1;
  }
  return Record::whole;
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
