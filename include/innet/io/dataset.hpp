#pragma once

#include <istream>
#include <iterator>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include <innet/io/rows.hpp>
#include <innet/models/dataset.hpp>

namespace innet {

struct DatasetOptions {
  std::string label = "label";  ///< The column of labels, which is never a feature.
  bool labelled = true;         ///< If false, that column is not read, and may be absent.
  /// The features are the schema's, or else those in `features`, or else all the other columns
  /// but for those in `ignored`.
  std::optional<Schema> schema{};
  std::vector<std::string> features{};
  std::vector<std::string> ignored{};
  /// With no schema, a column of whole numbers gets 16 or 32 bits, rather than f32.
  bool integers = false;
};

namespace detail {

inline std::vector<std::string> feature_columns(std::istream& in, const DatasetOptions& options,
                                                std::vector<std::string>& notes) {
  auto names = column_names(in, options.label);
  const auto remove = [&](std::string_view name) {
    return std::erase_if(names, [&](auto& own) { return fold_name(own) == fold_name(name); }) > 0;
  };
  if (names.empty()) {
    fail("there is no header above rows of numbers",
         options.labelled ? concat(", nor one with the column ", quote(options.label)) : "");
  }
  if (!remove(options.label) && options.labelled) fail_without_label(options.label);
  for (const auto& name : options.ignored) {
    if (!remove(name)) fail("the header has no column ", quote(name), " to ignore");
  }
  // pandas writes its index with no name, and calls it this when it has read it back.
  for (const auto* name : {"", "Unnamed: 0"}) {
    if (remove(name)) notes.emplace_back("a column with no name is left out");
  }
  return names;
}

/// An integer type for the column if that is wanted, or if an f32 would round it.
inline FeatureType choose_type(const std::string& name, const Matrix& rows, Eigen::Index column,
                               bool integers, std::vector<std::string>& notes) {
  double low = 0;
  double high = 0;
  bool whole = true;
  bool rounds = false;
  for (const double value : rows.col(column)) {
    low = std::min(low, value);
    high = std::max(high, value);
    whole = whole && value == std::floor(value);
    rounds = rounds || (value == std::floor(value) && static_cast<float>(value) != value);
  }
  // Ports need all of 16 bits. Of 32, one can go to a sign, for a later -1 that means unknown.
  for (const auto* candidate : {"u16", "i16", "i32", "u32"}) {
    const FeatureType type(candidate);
    if (whole && (integers || rounds) && type.key(low) && type.key(high)) return type;
  }
  const auto fraction = [](double value) { return value - std::floor(value) > 0; };
  if (rounds && std::none_of(rows.col(column).begin(), rows.col(column).end(), fraction)) {
    notes.push_back(concat("feature ", quote(name), " has missing values or needs over 32 bits, ",
                           "so it is an f32, which rounds its integers above 16777216"));
  }
  return FeatureType("f32");
}

}  // namespace detail

/// Reads a whole CSV file, in any form that RowReader takes. docs/training.md says which types the
/// features get without a schema. Throws Error, naming the line and the cause.
inline Dataset read_dataset(std::istream& in, const DatasetOptions& options = {}) {
  using namespace detail;
  const bool chosen = options.schema || !options.features.empty();
  if ((options.schema && !options.features.empty()) || (chosen && !options.ignored.empty())) {
    fail("give only one of a schema, the features, and the columns to ignore");
  }
  // The header is read twice, and `in` may be a pipe.
  std::istringstream text(std::string(std::istreambuf_iterator<char>(in), {}));
  if (trim(text.view()).empty()) fail("the file is empty");
  std::vector<std::string> notes;
  const auto names = chosen ? options.features : feature_columns(text, options, notes);
  Schema schema = options.schema.value_or(schema_from_names(names));
  validate(schema);

  text.seekg(0);
  RowReader reader(text, schema, options.labelled ? std::optional(options.label) : std::nullopt);
  std::vector<double> values;
  std::vector<std::string> labels;
  try {
    for (std::vector<double> row; reader.read(row, 1);) {
      if (options.labelled) {
        labels.push_back(reader.labels()[0]);
      } else if (std::all_of(row.begin(), row.end(), [](double x) { return std::isnan(x); })) {
        continue;  // Spreadsheets leave such rows, and they say nothing.
      }
      values.insert(values.end(), row.begin(), row.end());
    }
  } catch (const Error& error) {
    if (chosen || !std::string_view(error.what()).ends_with("is not a number")) throw;
    fail(error.what(), "; if the column is text, leave it out with --ignore or --features");
  }

  for (const auto& note : reader.notes()) {
    if (!note.starts_with(empty_rows_note)) notes.push_back(note);
  }

  const auto width = std::ssize(schema.features);
  const Matrix rows = Matrix::Map(values.data(), std::ssize(values) / width, width);
  for (Eigen::Index f = 0; f < width && !options.schema; ++f) {
    Feature& feature = schema.features[unsigned_index(f)];
    if (!feature.field.empty()) continue;
    feature.type = choose_type(feature.name, rows, f, options.integers, notes);
  }
  return {std::move(schema), rows, labels, std::move(notes)};
}

}  // namespace innet
