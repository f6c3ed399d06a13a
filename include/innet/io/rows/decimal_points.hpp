#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <innet/io/text/cell.hpp>

namespace innet::detail {

/// Where commas do not separate cells, 5.353 often means 5353. This looks for proof that it does
/// not: a point that can only be decimal.
class DecimalPoints {
 public:
  struct Doubt {
    std::size_t feature;
    std::size_t line;
    std::string cell;
  };

  explicit DecimalPoints(std::size_t features) : columns_(features) {}

  /// `cell` holds a number.
  void see(std::size_t feature, std::string_view cell, std::size_t line) {
    Column& column = columns_[feature];
    const auto points = std::count(cell.begin(), cell.end(), '.');
    if (points == 0) column.has_whole = true;
    if (points != 1) return;
    if (!could_be_thousands(cell)) {
      column.is_decimal = any_is_decimal_ = true;
    } else if (!column.doubt) {
      column.doubt = {feature, line, std::string(cell)};
    }
  }

  /// The first cell that could be read both ways. A decimal in another column settles a column only
  /// if all of its own numbers have a point.
  std::optional<Doubt> doubt() const {
    for (const Column& column : columns_) {
      const bool proven = column.is_decimal || (any_is_decimal_ && !column.has_whole);
      if (column.doubt && !proven) return column.doubt;
    }
    return std::nullopt;
  }

 private:
  struct Column {
    std::optional<Doubt> doubt;
    bool is_decimal = false;
    bool has_whole = false;
  };

  std::vector<Column> columns_;
  bool any_is_decimal_ = false;
};

}  // namespace innet::detail
