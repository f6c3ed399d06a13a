#pragma once

#include <cmath>
#include <deque>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include <innet/io/models/feature_names.hpp>
#include <innet/io/rows/frame_columns.hpp>
#include <innet/io/rows/tshark.hpp>
#include <innet/io/rows/word_column.hpp>

namespace innet::detail {

/// The column of each of a schema's features: by name, or in order if either side has no names.
inline std::vector<std::size_t> find_columns(const DataFrame& frame, const Schema& schema) {
  const ColumnNames names = names_of(frame);
  const auto width = schema.features.size();
  std::vector<std::size_t> columns;
  std::vector<std::string> absent;
  for (const Feature& feature : schema.features) {
    const auto column = names.find({feature.name, feature.field, unpadded(feature.name)});
    column ? columns.push_back(*column) : absent.push_back(feature.name);
  }
  if (absent.empty()) {
    if (std::set(columns.begin(), columns.end()).size() == width) return columns;
    fail("two features would read one column; give each a column of exactly its name");
  }
  if (!columns.empty() || (schema.named && has_names(frame)))
    fail("there is no column for ", first_few_quoted(absent));
  if (frame.width != width)
    fail("there are ", frame.width, " columns, but the model has ", width, " features");
  while (columns.size() < width) columns.push_back(columns.size());
  return columns;
}

/// Gives a DataFrame's values as rows of a schema's features. Many threads may read at once.
class FrameRows {
 public:
  /// The frame's values and `schema` must outlive this.
  FrameRows(const DataFrame& frame, const Schema& schema) : schema_(schema) {
    const auto positions = find_columns(frame, schema);
    if (!schema.named && has_names(frame) && !names_of(frame).has({schema.features[0].name}))
      notes_.emplace_back("the model has no feature names, so the columns are taken in order");
    for (std::size_t f = 0; f < positions.size(); ++f) {
      const Feature& feature = schema.features[f];
      if (feature.is_dropped) {
        const auto& value = decoded_.emplace_back(1, dropped_value(feature));
        columns_.push_back({.first = value.data(), .stride = 0});
        continue;
      }
      const auto name = frame.names.empty() ? "" : fold_name(frame.names[positions[f]]);
      if (missing_is_zero(feature, name)) zeroed_.push_back(f);
      Column& column = columns_.emplace_back(frame.column(positions[f]));
      if (!column.words && feature.categories.empty()) continue;
      if (!column.words && !has_names(frame)) check_not_codes(feature);
      column = {.first = decoded_.emplace_back(decode(column, frame.rows, feature)).data()};
    }
  }

  /// Replaces `values` with `count` rows, from `first` on.
  void read(std::size_t first, std::size_t count, std::vector<double>& values) const {
    const auto width = columns_.size();
    values.resize(count * width);
    constexpr std::size_t tile = 64;  // These rows stay in the nearest cache for all the columns.
    for (std::size_t r = 0; r < count; r += tile) {
      for (std::size_t f = 0; f < width; ++f)
        columns_[f].read(first + r, std::min(tile, count - r), &values[r * width + f], width);
    }
    for (const auto f : zeroed_) {
      for (auto i = f; i < values.size(); i += width)
        values[i] = std::isnan(values[i]) ? 0 : values[i];
    }
  }

  /// Throws Error, naming the row, if a value from `read` is outside its feature's type.
  void check(std::size_t first, std::span<const double> values) const {
    const auto width = columns_.size();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Feature& feature = schema_.features[i % width];
      if (valid_key(feature, values[i])) continue;
      at_place(concat("row ", first + i / width), [&] { checked_key(feature, values[i]); });
    }
  }

  const std::vector<std::string>& notes() const { return notes_; }

 private:
  /// As for an empty cell of a CSV, in the column `name`.
  static bool missing_is_zero(const Feature& feature, const std::string& name) {
    if (feature.absent == Absent::zero) return true;
    if (feature.type.may_be_missing() || feature.absent == Absent::assumed_zero) return false;
    return !name.empty() && name == feature.field && tshark::empty_is_zero(feature.field);
  }

  /// An array of numbers cannot hold all of a feature's words, so it may well hold their codes.
  static void check_not_codes(const Feature& feature) {
    const auto& words = feature.categories;
    if (std::all_of(words.begin(), words.end(), parse_present)) return;
    for (std::size_t code = 0; code < words.size(); ++code) {
      const auto number = parse_present(words[code]);
      if (!number || *number == static_cast<double>(code)) continue;
      fail("feature ", quote(feature.name), " has words that are numbers, so an array could hold ",
           "either those or their codes; give a data frame");
    }
  }

  /// Each distinct value is read once, as a CSV's cell would be.
  std::vector<double> decode(const Column& column, std::size_t rows, const Feature& feature) {
    WordColumn categories(feature);
    const auto number_for = [&](double value, std::size_t row) {
      const auto cell = as_cell(text_of(column, row, value));
      if (!feature.categories.empty()) return categories.code_of(cell, row);
      const auto number = parse_cell(cell);
      if (!number) fail(quote(cell), " is not a number");
      return *number;
    };
    auto values = values_of(column, rows);
    std::unordered_map<double, double> known;
    for (std::size_t row = 0; row < rows; ++row) {
      double& value = values[row];
      if (std::isnan(value)) continue;
      if (column.words && value < 0) {
        value = std::nan("");
        continue;
      }
      const auto [own, is_new] = known.try_emplace(value);
      if (is_new || may_be_rounded(column, value)) {
        own->second = at_place(concat("row ", row, ": feature ", quote(feature.name)),
                               [&] { return number_for(value, row); });
      }
      value = own->second;
    }
    categories.add_notes(notes_, feature.name, "row");
    return values;
  }

  const Schema& schema_;
  std::vector<Column> columns_;
  std::deque<std::vector<double>> decoded_;  ///< The values of the columns that had words.
  std::vector<std::size_t> zeroed_;          ///< The features that take a missing value as 0.
  std::vector<std::string> notes_;
};

}  // namespace innet::detail
