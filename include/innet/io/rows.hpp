#pragma once

#include <algorithm>
#include <istream>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <innet/io/detail/columns.hpp>
#include <innet/schema/schema.hpp>

namespace innet {

/// Streams the rows of a CSV file, finding each feature's column by its name.
/// docs/command.md says which forms it takes. Every Error names the line and the cause.
class RowReader {
 public:
  /// Reads as far as the header. `in` must outlive the reader.
  /// `label` names a column of text that every row must have, which `labels` then gives.
  RowReader(std::istream& in, Schema schema, std::optional<std::string> label = std::nullopt)
      : lines_(in), schema_(std::move(schema)), label_(std::move(label)) {
    find_header();
  }

  /// Replaces `values` with up to `rows` rows, one after another, in the schema's order.
  /// Every value is within its feature's type. False if there were no more rows.
  bool read(std::vector<double>& values, std::size_t rows = 4096) {
    values.clear();
    labels_.clear();
    try {
      for (; rows > 0 && next_record(); --rows) append_row(values);
    } catch (const Error& error) {
      detail::fail("line ", line_, ": ", error.what());
    }
    return !values.empty();
  }

  /// The label of each row that the last `read` gave.
  const std::vector<std::string>& labels() const { return labels_; }

  /// What a user should be told of how the rows so far were read.
  std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    if (!header_.absent.empty())
      notes.emplace_back("the model has no feature names, so the columns are taken in order");
    if (first_empty_row_ != 0) {
      notes.push_back(detail::concat(detail::empty_rows_note, first_empty_row_,
                                     ", are taken as rows of missing values"));
    }
    if (const auto f = std::find(points_.begin(), points_.end(), Points::doubtful);
        f != points_.end()) {
      notes.push_back(detail::concat(
          "feature ", detail::quote(schema_.features[std::size_t(f - points_.begin())].name),
          ": its points are read as decimal points; if they separate thousands, remove them"));
    }
    return notes;
  }

 private:
  /// Where semicolons separate cells, 5.353 often means 5353. It is doubtful until a cell of the
  /// column has a point that can only be decimal.
  enum class Points { none, doubtful, decimal };

  /// The columns that a line would give the features, were it the header.
  struct Header {
    char separator = ',';
    std::size_t width = 0;
    std::vector<std::size_t> columns{};
    std::vector<std::string> absent{};
    std::string repeated{};
    std::optional<std::size_t> label{};

    std::size_t found() const { return columns.size() + (label ? 1 : 0); }
  };

  Header try_header(char separator) {
    split_record(separator);
    std::multimap<std::string, std::size_t> exact;
    std::multimap<std::string, std::size_t> folded;
    for (std::size_t c = 0; c < cells_.size(); ++c) {
      const auto name = detail::cell_text(cells_[c]);
      exact.emplace(name, c);
      folded.emplace(detail::fold_name(name), c);
    }
    Header header{separator, cells_.size()};
    const auto find = [&](std::string_view given, const std::string& field) {
      const std::string name(detail::trim(given));
      auto found = exact.equal_range(name);
      if (found.first == found.second) found = folded.equal_range(detail::fold_name(name));
      if (found.first == found.second) found = folded.equal_range(field);
      std::optional<std::size_t> column;
      if (found.first == found.second || found.first->first.empty()) return column;
      if (std::next(found.first) != found.second) header.repeated = detail::quote(name);
      return column = found.first->second;
    };
    for (const Feature& feature : schema_.features) {
      if (const auto column = find(feature.name, feature.field)) {
        header.columns.push_back(*column);
      } else {
        header.absent.push_back(detail::quote(detail::trim(feature.name)));
      }
    }
    if (label_) header.label = find(*label_, "");
    return header;
  }

  void find_header() {
    std::optional<Header> nearest;
    for (bool first = true; lines_.line() < detail::header_within && lines_.append_to(record_);
         record_.clear()) {
      if (detail::trim(record_).empty()) continue;
      for (const char separator : detail::separators) {
        header_ = try_header(separator);
        if (header_.absent.empty() && has_label(header_)) return check_header();
        if (first && !schema_.named && take_in_order()) return;
        if (!nearest || header_.found() > nearest->found()) nearest = header_;
      }
      first = false;
    }
    if (!nearest) detail::fail("the file is empty");
    auto& absent = nearest->absent;
    if (label_ && absent.empty()) detail::fail_without_label(*label_);
    if (absent.size() > 5)
      absent = {absent[0], absent[1], detail::concat(absent.size() - 2, " more")};
    detail::fail("the header has no column for ", detail::join(absent, ", "),
                 schema_.named ? "" : "; the model has no feature names, so give a schema");
  }

  bool has_label(const Header& header) const { return !label_ || header.label; }

  void check_header() const {
    detail::at_place(detail::concat("line ", lines_.line()), [&] {
      const std::set columns(header_.columns.begin(), header_.columns.end());
      if (columns.size() < header_.columns.size()) {
        detail::fail("two features would read one column; give each a column of exactly its name");
      }
      if (!header_.repeated.empty()) detail::fail("two columns are named ", header_.repeated);
      if (label_ && header_.label && columns.contains(*header_.label)) {
        detail::fail("column ", detail::quote(*label_), " cannot be both the label and a feature");
      }
    });
  }

  /// A model without names takes the columns as they come, if there is one for each feature.
  bool take_in_order() {
    if (!header_.columns.empty() || !has_label(header_) || !header_.repeated.empty()) return false;
    if (header_.width != schema_.features.size() + header_.found()) return false;
    for (std::size_t c = 0; c < header_.width; ++c) {
      if (detail::parse_cell(cells_[c])) return false;  // Data, or an index with no name.
    }
    for (std::size_t c = 0; c < header_.width; ++c) {
      if (c != header_.label) header_.columns.push_back(c);
    }
    return true;
  }

  /// Skips blank lines, and the rows of empty cells that spreadsheets leave, unless they can be
  /// data.
  bool next_record() {
    const auto& features = schema_.features;
    for (bool after_blank = false;;) {
      record_.clear();
      line_ = lines_.line() + 1;
      if (!lines_.append_to(record_)) return false;
      if (detail::trim(record_).empty() && record_.find(header_.separator) == std::string::npos) {
        after_blank = true;
        continue;
      }
      if (split_record(header_.separator) == detail::Record::malformed) {
        detail::fail("text follows a closing quotation mark; is one missing, or not doubled?");
      }
      const auto all_real = [&] {
        return std::all_of(features.begin(), features.end(),
                           [](const Feature& f) { return f.type.is_float(); });
      };
      if (after_blank && header_.width == 1 && all_real()) {
        detail::fail("a blank line before it could be a missing value; remove it, or write NaN");
      }
      if (!std::all_of(cells_.begin(), cells_.end(), [](auto cell) { return cell.empty(); }))
        return true;
      if (label_ || !all_real()) continue;
      if (first_empty_row_ == 0) first_empty_row_ = line_;
      return true;
    }
  }

  detail::Record split_record(char separator) {
    return detail::split_record(lines_, record_, separator, cells_);
  }

  void append_row(std::vector<double>& values) {
    // Some writers end every row with a separator. In one row alone, it may be a number's comma.
    if (row_width_ == 0)
      row_width_ =
          header_.width + (cells_.size() == header_.width + 1 && cells_.back().empty() ? 1 : 0);
    if (cells_.size() != row_width_ || (row_width_ > header_.width && !cells_.back().empty())) {
      detail::fail(
          "it has ", cells_.size(), " cells, but the header has ", header_.width,
          row_width_ > header_.width ? ", and the first row an empty one after those" : "");
    }
    for (std::size_t f = 0; f < schema_.features.size(); ++f) {
      const Feature& feature = schema_.features[f];
      const auto cell = cells_[header_.columns[f]];
      const auto value = detail::parse_cell(cell);
      if (!value) {
        detail::fail("feature ", detail::quote(feature.name), ": ", detail::quote(cell),
                     " is not a number",
                     cell.find(',') == std::string_view::npos
                         ? ""
                         : "; write decimals with a point, and no thousands separator");
      }
      detail::checked_key(feature, *value);
      values.push_back(*value);
      if (header_.separator == ';' && cell.find('.') != std::string_view::npos) {
        points_[f] = std::max(
            points_[f], detail::could_be_thousands(cell) ? Points::doubtful : Points::decimal);
      }
    }
    if (header_.label) labels_.push_back(detail::label_text(cells_[*header_.label]));
  }

  detail::LineReader lines_;
  Schema schema_;
  std::optional<std::string> label_;
  std::vector<std::string> labels_;
  std::vector<Points> points_ = std::vector<Points>(schema_.features.size());
  Header header_;
  std::size_t line_ = 0;  ///< Where the current record begins.
  std::size_t row_width_ = 0;
  std::size_t first_empty_row_ = 0;
  std::string record_;
  std::vector<std::string_view> cells_;
};

}  // namespace innet
