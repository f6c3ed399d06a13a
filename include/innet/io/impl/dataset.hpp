#pragma once

#include <algorithm>
#include <cmath>
#include <istream>
#include <string>

#include <innet/core/error.hpp>
#include <innet/io/dataset.hpp>
#include <innet/io/rows.hpp>
#include <innet/io/rows/column_types.hpp>
#include <innet/io/rows/frame_rows.hpp>
#include <innet/io/rows/training_rows.hpp>

namespace innet {
namespace detail {

/// Lets the start of a stream be read twice, though it may be a pipe.
class Replay : private std::streambuf {
 public:
  explicit Replay(std::istream& in) : source_(in.rdbuf()) {
    if (in.fail()) fail("the stream cannot be read");
  }

  std::istream& stream() { return stream_; }

  /// Goes back to the start. From here on, it holds only a block at a time.
  void rewind() {
    keeps_all_ = false;
    setg(held_.data(), held_.data(), held_.data() + held_.size());
  }

 private:
  int_type underflow() override {
    constexpr std::streamsize block = 16'384;
    const auto kept = keeps_all_ ? held_.size() : 0;
    held_.resize(kept + block);
    held_.resize(kept + static_cast<std::size_t>(source_->sgetn(held_.data() + kept, block)));
    setg(held_.data(), held_.data() + kept, held_.data() + held_.size());
    return held_.size() == kept ? traits_type::eof() : traits_type::to_int_type(*gptr());
  }

  std::streambuf* source_;
  std::string held_;
  bool keeps_all_ = true;
  std::istream stream_{this};
};

/// False if there is no such column.
inline bool remove_column(std::vector<std::string>& names, std::string_view name) {
  const auto is_it = [&](const std::string& own) {  // A first name has lost any "# ".
    return fold_name(own) == fold_name(name) || fold_name("# " + own) == fold_name(name);
  };
  return std::erase_if(names, is_it) > 0;
}

inline std::vector<std::string> without_ignored(std::vector<std::string> names,
                                                const DatasetOptions& options,
                                                std::vector<std::string>& notes) {
  for (const auto& name : options.ignored) {
    if (!remove_column(names, name)) fail("the header has no column ", quote(name), " to ignore");
  }
  // pandas writes its index with no name, and calls it this when it has read it back.
  for (const auto* name : {"", "Unnamed: 0"}) {
    if (remove_column(names, name)) notes.emplace_back("a column with no name is left out");
  }
  for (const auto& name : names) {
    if (name != "index" && name != "level_0") continue;
    notes.push_back(concat("the column ", quote(name), " is a feature; if it is pandas' index, ",
                           "leave it out with --ignore"));
  }
  return names;
}

inline std::vector<std::string> feature_columns(std::istream& in, const DatasetOptions& options,
                                                std::vector<std::string>& notes) {
  auto names = column_names(in, options.label);
  if (names.empty()) {
    fail("there is no header above rows of numbers",
         options.labelled ? concat(", nor one with the column ", quote(options.label)) : "");
  }
  if (!remove_column(names, options.label) && options.labelled) fail_without_label(options.label);
  return without_ignored(std::move(names), options, notes);
}

/// Whether the options say what the features are.
inline bool chooses_features(const DatasetOptions& options) {
  const bool chosen = options.schema || !options.features.empty();
  if ((options.schema && !options.features.empty()) || (chosen && !options.ignored.empty())) {
    fail("give only one of a schema, the features, and the columns to ignore");
  }
  return chosen;
}

/// For a field of which a model does not say whether it learnt 0 or missing: its rows do.
inline void settle_absence(Feature& feature, const Column& column, std::size_t rows) {
  const auto values = values_of(column, rows);
  const bool has_gaps = std::any_of(values.begin(), values.end(), [&](double value) {
    return column.words ? word_of(column, value).empty() : std::isnan(value);
  });
  feature.absent = has_gaps ? Absent::missing : Absent::assumed_zero;
  if (!has_gaps) feature.type = FeatureType(feature.type.name());
}

inline Schema frame_schema(const DataFrame& frame, const DatasetOptions& options,
                           std::vector<std::string>& notes) {
  if (chooses_features(options))
    return options.schema.value_or(schema_of_columns(options.features));
  if (!has_names(frame) && options.ignored.empty()) return unnamed_schema(frame.width);
  return schema_of_columns(without_ignored(names_of(frame).distinct(), options, notes));
}

}  // namespace detail

INNET_API Dataset read_dataset(std::istream& in, const DatasetOptions& options) {
  using namespace detail;
  const bool chosen = chooses_features(options);
  Replay text(in);
  std::vector<std::string> notes;
  const auto names = chosen ? options.features : feature_columns(text.stream(), options, notes);
  Schema schema = options.schema.value_or(schema_of_columns(names));
  validate(schema);

  text.rewind();
  RowReader reader(text.stream(), schema,
                   options.labelled ? std::optional(options.label) : std::nullopt);
  TrainingRows gathered(schema.features.size());
  try {
    for (std::vector<double> row; reader.read(row, 1);) {
      if (options.labelled) {
        gathered.add(row, reader.labels()[0]);
      } else if (!std::all_of(row.begin(), row.end(), [](double x) { return std::isnan(x); })) {
        gathered.add(row);  // Spreadsheets leave rows of empty cells, which say nothing.
      }
    }
  } catch (const Error& error) {
    if (chosen || !std::string_view(error.what()).ends_with("is not a number")) throw;
    fail(error.what(), "; if the column is text, leave it out with --ignore or --features");
  }

  if (gathered.size() == 0) fail("there are no rows");

  for (const auto& note : reader.notes()) {
    if (!note.starts_with(empty_rows_note)) notes.push_back(note);
  }
  gathered.add_notes(notes);

  const Matrix rows = gathered.take_values();
  if (!options.schema) choose_types(schema, rows, options.integers);
  return {std::move(schema), rows, gathered.labels(), std::move(notes)};
}

INNET_API Dataset read_dataset(const DataFrame& frame, const DatasetOptions& options) {
  using namespace detail;
  if (frame.rows == 0) fail("there are no rows");
  limits::training_rows.check(frame.rows);
  const auto labels =
      options.labelled ? labels_in(frame, options.label) : std::vector<std::string>();
  const DataFrame features = without_column(frame, options.label);
  std::vector<std::string> notes;
  Schema schema = frame_schema(features, options, notes);
  validate(schema);
  const FrameRows reader(features, schema);
  notes.insert(notes.end(), reader.notes().begin(), reader.notes().end());
  std::vector<double> values;
  reader.read(0, frame.rows, values);
  const Eigen::Map<const Matrix> rows(values.data(), static_cast<Eigen::Index>(frame.rows),
                                      std::ssize(schema.features));
  if (!options.schema) choose_types(schema, rows, options.integers);
  return {std::move(schema), rows, labels, std::move(notes)};
}

INNET_API Schema infer_schema(const DataFrame& frame, const std::optional<Schema>& own) {
  using namespace detail;
  if (frame.rows == 0) fail("there are no rows");
  Schema schema = own                 ? *own
                  : !has_names(frame) ? unnamed_schema(frame.width)
                                      : schema_of_columns(names_of(frame).distinct());
  validate(schema);
  const auto positions = find_columns(frame, schema);
  for (std::size_t f = 0; f < positions.size(); ++f) {
    Feature& feature = schema.features[f];
    if (feature.absent == Absent::unknown && feature.type.is_integer() && !feature.range)
      settle_absence(feature, frame.column(positions[f]), frame.rows);
    if (!feature.field.empty() || !feature.categories.empty() || (own && own->typed)) continue;
    if (feature.is_dropped) continue;
    const Column column = frame.column(positions[f]);
    const auto whole = integer_type_of(column, frame.rows);
    if (whole && !is_missing_when_absent(feature) && !feature.range) feature.type = *whole;
    if (!whole && !own)
      feature.type = FeatureType(column.type == Column::Type::f32 ? "f32" : "f64");
  }
  return schema;
}

}  // namespace innet
