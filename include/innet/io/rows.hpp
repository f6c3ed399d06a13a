#pragma once

#include <algorithm>
#include <istream>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <innet/io/detail/cell.hpp>
#include <innet/io/detail/csv.hpp>
#include <innet/schema/schema.hpp>

namespace innet {

/// Streams the rows of a CSV file, finding each feature's column by its name.
/// docs/command.md says which forms it takes. Every Error names the line and the cause.
class RowReader {
 public:
  /// Reads as far as the header. `in` must outlive the reader.
  RowReader(std::istream& in, Schema schema) : lines_(in), schema_(std::move(schema)) {
    find_header();
  }

  /// Replaces `values` with up to `rows` rows, one after another, in the schema's order.
  /// Every value is within its feature's type. False if there were no more rows.
  bool read(std::vector<double>& values, std::size_t rows = 4096) {
    values.clear();
    try {
      for (; rows > 0 && next_record(); --rows) append_row(values);
    } catch (const Error& error) {
      detail::fail("line ", line_, ": ", error.what());
    }
    return !values.empty();
  }

  /// What a user should be told of how the rows so far were read.
  std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    if (!header_.absent.empty())
      notes.emplace_back("the model has no feature names, so the columns are taken in order");
    if (first_empty_row_ != 0) {
      notes.push_back(detail::concat("rows of empty cells, first on line ", first_empty_row_,
                                     ", are taken as rows of missing values"));
    }
    return notes;
  }

 private:
  static constexpr std::size_t header_within = 20;  // Lines, which leaves room for a title.

  /// The columns that a line would give the features, were it the header.
  struct Header {
    char separator = ',';
    std::size_t width = 0;
    std::vector<std::size_t> columns{};
    std::vector<std::string> absent{};
    std::string repeated{};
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
    for (const Feature& feature : schema_.features) {
      const std::string name(detail::trim(feature.name));
      auto found = exact.equal_range(name);
      if (found.first == found.second) found = folded.equal_range(detail::fold_name(name));
      if (found.first == found.second) found = folded.equal_range(feature.field);
      if (found.first == found.second || found.first->first.empty()) {
        header.absent.push_back(detail::quote(name));
        continue;
      }
      if (std::next(found.first) != found.second) header.repeated = detail::quote(name);
      header.columns.push_back(found.first->second);
    }
    return header;
  }

  void find_header() {
    std::optional<Header> nearest;
    for (bool first = true; lines_.line() < header_within && lines_.append_to(record_);
         record_.clear()) {
      if (detail::trim(record_).empty()) continue;
      for (const char separator : {',', ';', '\t', '|'}) {
        header_ = try_header(separator);
        if (header_.absent.empty()) {
          if (std::set(header_.columns.begin(), header_.columns.end()).size() <
              header_.columns.size()) {
            detail::fail(
                "line ", lines_.line(),
                ": two features would read one column; give each a column of exactly its name");
          }
          if (header_.repeated.empty()) return;
          detail::fail("line ", lines_.line(), ": two columns are named ", header_.repeated);
        }
        if (first && !schema_.named && take_in_order()) return;
        if (!nearest || header_.columns.size() > nearest->columns.size()) nearest = header_;
      }
      first = false;
    }
    if (!nearest) detail::fail("the file is empty");
    auto& absent = nearest->absent;
    if (absent.size() > 5)
      absent = {absent[0], absent[1], detail::concat(absent.size() - 2, " more")};
    detail::fail("the header has no column for ", detail::join(absent, ", "),
                 schema_.named ? "" : "; the model has no feature names, so give a schema");
  }

  /// A model without names takes the columns as they come, if there is one for each feature.
  bool take_in_order() {
    if (header_.width != schema_.features.size() || !header_.columns.empty()) return false;
    for (std::size_t c = 0; c < header_.width; ++c) {
      if (detail::parse_cell(cells_[c])) return false;  // Data, or an index with no name.
    }
    for (std::size_t c = 0; c < header_.width; ++c) header_.columns.push_back(c);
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
      if (!all_real()) continue;
      if (first_empty_row_ == 0) first_empty_row_ = line_;
      return true;
    }
  }

  /// Splits the record into cells, and takes in more lines while a quoted one goes on.
  detail::Record split_record(char separator) {
    auto state = detail::split_cells(record_, separator, cells_);
    for (; state == detail::Record::open; state = detail::split_cells(record_, separator, cells_)) {
      // Only a line with a quotation mark can close the cell.
      for (auto seen = record_.size(); record_.find('"', seen) == std::string::npos;) {
        seen = record_.size();
        if (!lines_.append_to(record_ += '\n')) detail::fail("a quotation mark is never closed");
      }
    }
    return state;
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
    }
  }

  detail::LineReader lines_;
  Schema schema_;
  Header header_;
  std::size_t line_ = 0;  ///< Where the current record begins.
  std::size_t row_width_ = 0;
  std::size_t first_empty_row_ = 0;
  std::string record_;
  std::vector<std::string_view> cells_;
};

}  // namespace innet
