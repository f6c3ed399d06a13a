#pragma once

#include <cmath>
#include <string>
#include <vector>

#include <innet/io/text/columns.hpp>
#include <innet/schema/data_frame.hpp>

/// What every reader of a DataFrame needs.
namespace innet::detail {

/// `text` as it stands between the quotation marks of a CSV cell.
inline std::string as_cell(std::string_view text) {
  std::string cell;
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell;
}

/// Names as a CSV's header would have them.
inline ColumnNames names_of(const DataFrame& frame) {
  limits::columns.check(frame.width);
  if (!frame.names.empty() && frame.names.size() != frame.width)
    fail("there are ", frame.width, " columns, but ", frame.names.size(), " names");
  ColumnNames::Names names;
  names.reserve(frame.names.size());
  for (const auto& name : frame.names) names.push_back(as_cell(trim(name)));
  return ColumnNames({names.begin(), names.end()});
}

/// False if the columns are only numbered from 0, as pandas has those of an array.
inline bool has_names(const DataFrame& frame) {
  for (std::size_t c = 0; c < frame.names.size(); ++c) {
    if (frame.names[c] != concat(c)) return true;
  }
  return false;
}

inline std::vector<double> values_of(const Column& column, std::size_t rows) {
  std::vector<double> values(rows);
  column.read(0, rows, values.data());
  return values;
}

/// The word that `code`, a value of a column of text, stands for. Empty if it is missing.
inline std::string_view word_of(const Column& column, double code) {
  const auto& words = column.words.value();
  if (!(code >= 0)) return {};
  if (code >= static_cast<double>(words.size())) fail("the code ", code, " has no word");
  return trim(words[static_cast<std::size_t>(code)]);
}

/// Whether a value that was read from `column` may have lost digits on its way to a double.
inline bool may_be_rounded(const Column& column, double value) {
  const bool is_long = column.type == Column::Type::i64 || column.type == Column::Type::u64;
  return is_long && std::abs(value) >= 0x1p53;
}

/// The `value` that was read from `row` of any column, as text. Empty if it is missing.
inline std::string text_of(const Column& column, std::size_t row, double value) {
  if (column.words) return std::string(word_of(column, value));
  if (std::isnan(value)) return {};
  if (column.type == Column::Type::boolean) return value != 0 ? "True" : "False";
  if (may_be_rounded(column, value)) {
    return value < 0 ? concat(column.at<std::int64_t>(row)) : concat(column.at<std::uint64_t>(row));
  }
  const bool is_whole = std::abs(value) < 0x1p53 && value == std::floor(value);
  return is_whole ? concat(static_cast<std::int64_t>(value)) : concat(value);
}

/// `frame` with no column `name`, if it has one.
inline DataFrame without_column(const DataFrame& frame, const std::string& name) {
  const auto found = names_of(frame).find({name});
  if (!found) return frame;
  DataFrame rest{frame.rows, frame.width - 1, frame.names};
  rest.names.erase(rest.names.begin() + static_cast<std::ptrdiff_t>(*found));
  rest.column = [all = frame.column, at = *found](std::size_t c) {
    return all(c < at ? c : c + 1);
  };
  return rest;
}

/// The text of each value in the column `name`.
inline std::vector<std::string> labels_in(const DataFrame& frame, const std::string& name) {
  const auto found = names_of(frame).find({name});
  if (!found) fail("there is no column ", quote(name), " for the labels");
  const Column column = frame.column(*found);
  std::vector<std::string> labels;
  labels.reserve(frame.rows);
  try {
    for (const double value : values_of(column, frame.rows))
      labels.push_back(label_text(as_cell(text_of(column, labels.size(), value))));
  } catch (const Error& error) {
    fail("row ", labels.size(), ": ", error.what());
  }
  return labels;
}

}  // namespace innet::detail
