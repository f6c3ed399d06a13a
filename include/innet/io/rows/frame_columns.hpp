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

/// A value of any column, as text. Empty if it is missing.
inline std::string text_of(const Column& column, double value) {
  if (column.words) return std::string(word_of(column, value));
  if (std::isnan(value)) return {};
  const bool is_whole = std::abs(value) < 0x1p53 && value == std::floor(value);
  return is_whole ? concat(static_cast<std::int64_t>(value)) : concat(value);
}

struct LabelledFrame {
  DataFrame features;
  std::vector<std::string> labels;
};

/// Takes the column `label` out of a frame. If no other column has a name, none is left with one.
inline LabelledFrame split_labels(const DataFrame& frame, const std::string& label) {
  const auto found = names_of(frame).find({label});
  if (!found) fail("there is no column ", quote(label), " for the labels");
  LabelledFrame out{{frame.rows, frame.width - 1, frame.names}, {}};
  auto& names = out.features.names;
  names.erase(names.begin() + static_cast<std::ptrdiff_t>(*found));
  if (std::all_of(names.begin(), names.end(), [](const auto& name) { return name.empty(); }))
    names.clear();
  out.features.column = [all = frame.column, at = *found](std::size_t c) {
    return all(c < at ? c : c + 1);
  };
  const Column column = frame.column(*found);
  out.labels.reserve(frame.rows);
  try {
    for (const double value : values_of(column, frame.rows))
      out.labels.push_back(label_text(as_cell(text_of(column, value))));
  } catch (const Error& error) {
    fail("row ", out.labels.size(), ": ", error.what());
  }
  return out;
}

}  // namespace innet::detail
