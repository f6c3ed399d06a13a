#pragma once

#include <istream>
#include <optional>
#include <string>

#include <innet/io/text/columns.hpp>

namespace innet::detail {

/// Streams a CSV file whose cells are text, in the layouts that RowReader takes.
class TextTable {
 public:
  using Names = ColumnNames::Names;

  /// The header is the first line of several cells that has one of `expected`.
  TextTable(std::istream& in, const Names& expected) : lines_(in) {
    for (; lines_.within_title() && lines_.append_to(record_); record_.clear()) {
      for (const char separator : separators) {
        if (split_record(lines_, record_, separator, cells_) == Record::malformed) continue;
        header_ = ColumnNames(cells_);
        separator_ = separator;
        if (header_.size() > 1 && header_.has(expected)) return;
      }
    }
    if (lines_.line() == 0) fail("the file is empty");
    fail("there is no header of two or more columns, one of them ", alternatives(expected));
  }

  /// The column with the first of `names` that the header has.
  std::optional<std::size_t> find(const Names& names) const { return header_.find(names); }

  std::size_t require(const Names& names) const {
    if (const auto column = find(names)) return *column;
    fail("the header has no column ", alternatives(names));
  }

  /// Calls `take` for each row that is not empty, and puts its line before any Error.
  template <class Take>
  void for_each_row(const Take& take) {
    std::size_t rows = 0;
    for (record_.clear(); lines_.append_to(record_); record_.clear()) {
      at_place(concat("line ", lines_.line()), [&] {
        if (!split_row(lines_, record_, separator_, cells_)) return;
        if (cells_.size() == header_.size() + 1 && cells_.back().empty()) cells_.pop_back();
        if (cells_.size() != header_.size()) {
          fail("it has ", cells_.size(), " cells, but the header has ", header_.size());
        }
        ++rows;
        take();
      });
    }
    if (rows == 0) fail("there are no rows");
  }

  /// Of the current row. Throws Error if it is empty.
  std::string cell(std::size_t column) const {
    if (cells_[column].empty()) fail("column ", quote(header_[column]), " is empty");
    limits::label_bytes.check(cells_[column].size());
    return cell_text(cells_[column]);
  }

  /// As `cell`, but the marks for a missing label are refused too.
  std::string label(std::size_t column) const {
    return at_place(concat("column ", quote(header_[column])),
                    [&] { return label_text(cells_[column]); });
  }

 private:
  static std::string alternatives(Names names) {
    for (auto& name : names) name = quote(name);
    return join(names, " or ");
  }

  LineReader lines_;
  char separator_ = ',';
  ColumnNames header_;
  std::string record_;
  CsvCells cells_;
};

}  // namespace innet::detail
