#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <innet/io/text/cell.hpp>
#include <innet/io/text/digits.hpp>
#include <innet/schema/schema.hpp>

namespace innet::detail {

/// Where commas do not separate cells, 5.353 often means 5353. This looks for proof that it does
/// not: a point that can only be decimal.
class DecimalPoints {
 public:
  explicit DecimalPoints(std::size_t features) : columns_(features) {}

  /// `cell` holds a number.
  void see(std::size_t feature, PaddedText cell, std::size_t line) {
    Column& column = columns_[feature];
    if (column.is_decimal) return;
    const bool is_digits = digits::whole(cell) != digits::declined;
    const auto points = is_digits ? 0 : std::count(cell.begin(), cell.end(), '.');
    if (points == 0) column.has_whole = true;
    if (points != 1) return;
    if (!could_be_thousands(cell)) {
      column.is_decimal = any_is_decimal_ = true;
    } else if (column.doubtful_cell.empty()) {
      column.doubtful_cell = cell;
      column.doubtful_line = line;
    }
  }

  /// Refuses the first cell that could be read both ways. A decimal in another column settles a
  /// column only if all of its own numbers have a point.
  void check(const Schema& schema) const {
    for (std::size_t f = 0; f < columns_.size(); ++f) {
      const Column& column = columns_[f];
      const bool proven = column.is_decimal || (any_is_decimal_ && !column.has_whole);
      if (proven || column.doubtful_cell.empty()) continue;
      fail("line ", column.doubtful_line, ": feature ", quote(schema.features[f].name), ": ",
           quote(column.doubtful_cell),
           " could be a decimal or have a point between its thousands; save the file with ",
           "commas between its cells, and no thousands separator");
    }
  }

  bool operator==(const DecimalPoints&) const = default;

 private:
  struct Column {
    std::string doubtful_cell;
    std::size_t doubtful_line = 0;
    bool is_decimal = false;
    bool has_whole = false;
    bool operator==(const Column&) const = default;
  };

  std::vector<Column> columns_;
  bool any_is_decimal_ = false;
};

}  // namespace innet::detail
