#pragma once

#include <algorithm>
#include <cmath>
#include <istream>
#include <string>

#include <innet/core/error.hpp>
#include <innet/io/dataset.hpp>
#include <innet/io/rows.hpp>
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

inline std::vector<std::string> feature_columns(std::istream& in, const DatasetOptions& options,
                                                std::vector<std::string>& notes) {
  auto names = column_names(in, options.label);
  const auto remove = [&](std::string_view name) {
    const auto is_it = [&](const std::string& own) {  // A first name has lost any "# ".
      return fold_name(own) == fold_name(name) || fold_name("# " + own) == fold_name(name);
    };
    return std::erase_if(names, is_it) > 0;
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
  for (const auto& name : names) {
    if (name != "index" && name != "level_0") continue;
    notes.push_back(concat("the column ", quote(name), " is a feature; if it is pandas' index, ",
                           "leave it out with --ignore"));
  }
  return names;
}

/// A column named like a packet field is that field, in any letter case.
inline Schema schema_of_columns(std::vector<std::string> names) {
  const bool all_are_fields = std::all_of(names.begin(), names.end(), [](const auto& name) {
    return find_packet_field(fold_name(name)) != nullptr;
  });
  for (auto& name : names) {
    const auto field = fold_name(name);
    if (!all_are_fields && header_field_index(field) == packet_fields.size()) continue;
    if (std::find(names.begin(), names.end(), field) == names.end()) name = field;
  }
  return schema_from_names(names);
}

/// An integer type for the column if that is wanted. Whole numbers are never rounded, and nor are
/// values that lie close together for their size, as times do.
inline FeatureType choose_type(const Matrix& rows, Eigen::Index column, bool integers) {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  bool whole = true;
  bool rounds = false;
  double rounding = 0;  // The most that an f32 moves a value.
  for (const double value : rows.col(column)) {
    low = std::min(low, value);
    high = std::max(high, value);
    whole = whole && value == std::floor(value);
    rounds = rounds || (value == std::floor(value) && static_cast<float>(value) != value);
    rounding = std::max(rounding, std::abs(static_cast<float>(value) - value));
  }
  // Ports need all of 16 bits. Of 32, one can go to a sign, for a later -1 that means unknown.
  for (const auto* candidate : {"u16", "i16", "i32", "u32"}) {
    const FeatureType type(candidate);
    if (whole && (integers || rounds) && type.key(low) && type.key(high)) return type;
  }
  const auto fraction = [](double value) { return value - std::floor(value) > 0; };
  const bool has_fraction = std::any_of(rows.col(column).begin(), rows.col(column).end(), fraction);
  const bool blurs = high > low && rounding > (high - low) * 0x1p-16;
  return FeatureType((rounds && !has_fraction) || blurs ? "f64" : "f32");
}

}  // namespace detail

INNET_API Dataset read_dataset(std::istream& in, const DatasetOptions& options) {
  using namespace detail;
  const bool chosen = options.schema || !options.features.empty();
  if ((options.schema && !options.features.empty()) || (chosen && !options.ignored.empty())) {
    fail("give only one of a schema, the features, and the columns to ignore");
  }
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
  for (Eigen::Index f = 0; f < rows.cols() && !options.schema; ++f) {
    Feature& feature = schema.features[unsigned_index(f)];
    if (!feature.field.empty()) continue;
    feature.type = choose_type(rows, f, options.integers);
  }
  return {std::move(schema), rows, gathered.labels(), std::move(notes)};
}

}  // namespace innet
