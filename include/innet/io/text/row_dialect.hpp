#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <innet/io/text/csv.hpp>

namespace innet::detail {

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

  /// As the function `split_row`.
  bool split(LineReader& lines, std::string& record, CsvCells& cells) const {
    if (writer != Writer::zeek) return split_row(lines, record, separator, cells);
    cells.clear();
    for (std::size_t first = 0; first <= record.size();) {
      const auto end = std::min(record.find(separator, first), record.size());
      limits::columns.check(cells.size() + 1);
      cells.push_back(trim(std::string_view(record).substr(first, end - first)));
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

}  // namespace innet::detail
