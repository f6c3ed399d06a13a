#pragma once

#include <algorithm>
#include <cmath>
#include <istream>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <innet/io/detail/row_header.hpp>
#include <innet/schema/schema.hpp>

namespace innet {
namespace detail {

inline constexpr std::string_view empty_rows_note = "rows of empty cells, first on line ";

}  // namespace detail

/// Streams the rows of a CSV file, finding each feature's column by its name.
/// docs/files.md says which forms it takes. Every Error names the line and the cause.
class RowReader {
 public:
  /// Reads as far as the header. `in` must outlive the reader.
  /// `label` names a column of text that every row must have, which `labels` then gives.
  RowReader(std::istream& in, Schema schema, const std::optional<std::string>& label = std::nullopt)
      : lines_(in),
        schema_(std::move(schema)),
        header_(detail::HeaderSearch(lines_, schema_, label).run()) {
    for (std::size_t f = 0; f < schema_.features.size(); ++f) {
      all_may_be_empty_ &= schema_.features[f].type.may_be_missing() || empty_is_zero(f);
      has_packet_fields_ |= header_.features[f].named_as_field;
    }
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
    if (header_.in_order) {
      notes.emplace_back("the model has no feature names, so the columns are taken in order");
    }
    if (header_.unpadded) {
      notes.emplace_back("a feature's column is found without the _ at the ends of its name");
    }
    if (first_empty_row_ != 0) {
      notes.push_back(detail::concat(detail::empty_rows_note, first_empty_row_,
                                     ", are taken as rows of missing values"));
    }
    skipped_.add_to(notes, "its cells are all empty, so it is left out, though it may be a packet");
    zeros_.add_to(notes, "an empty packet field is taken as 0, as in a packet that lacks it");
    if (const auto f = std::find(points_.begin(), points_.end(), Points::doubtful);
        f != points_.end()) {
      notes.push_back(detail::concat(
          "feature ", detail::quote(schema_.features[std::size_t(f - points_.begin())].name),
          ": its points are read as decimal points; if they separate thousands, remove them"));
    }
    return notes;
  }

 private:
  /// Where commas do not separate cells, 5.353 often means 5353. It is doubtful until a cell of the
  /// column has a point that can only be decimal.
  enum class Points { none, doubtful, decimal };

  bool empty_is_zero(std::size_t f) const {
    const Feature& feature = schema_.features[f];
    const auto& own = header_.features[f];
    if (feature.absent == Absent::zero) return true;
    if (feature.type.may_be_missing()) return false;
    return own.ports || (own.named_as_field && detail::tshark::empty_is_zero(feature.field));
  }

  /// Skips blank lines, and the rows of empty cells that spreadsheets leave, unless they can be
  /// data.
  bool next_record() {
    for (bool after_blank = false;;) {
      record_.clear();
      line_ = lines_.line() + 1;
      if (!lines_.append_to(record_)) return false;
      if (detail::trim(record_).empty() && record_.find(header_.separator) == std::string::npos) {
        after_blank = true;
        if (header_.width == 1 && has_packet_fields_) skipped_.count(line_);
        continue;
      }
      const bool is_filled = detail::split_row(lines_, record_, header_.separator, cells_);
      if (after_blank && header_.width == 1 && all_may_be_empty_) {
        detail::fail("a blank line before it could be a missing value; remove it, or write ",
                     empty_is_zero(0) ? "0" : "NaN");
      }
      if (is_filled) return true;
      if (header_.label) continue;
      if (all_may_be_empty_) break;
      if (has_packet_fields_) skipped_.count(line_);
    }
    if (first_empty_row_ == 0) first_empty_row_ = line_;
    return true;
  }

  /// Some writers end every row with a separator. In one row alone, it may be a number's comma.
  void check_width() {
    if (row_width_ == 0) {
      const bool ends_early = cells_.size() == header_.width + 1 && cells_.back().empty();
      row_width_ = header_.width + (ends_early ? 1 : 0);
    }
    if (cells_.size() != row_width_ || (row_width_ > header_.width && !cells_.back().empty())) {
      detail::fail(
          "it has ", cells_.size(), " cells, but the header has ", header_.width,
          row_width_ > header_.width ? ", and the first row an empty one after those" : "");
    }
  }

  /// The outermost, where tshark lists several.
  std::optional<double> protocol() const {
    const auto cell = header_.protocol ? cells_[*header_.protocol] : "";
    const auto value = detail::parse_cell(cell.substr(0, cell.find(',')));
    return value && !std::isnan(*value) ? value : std::nullopt;
  }

  [[noreturn]] void refuse_cell(std::size_t f, std::string_view cell) const {
    const auto subject = detail::concat("feature ", detail::quote(schema_.features[f].name), ": ");
    if (cell.empty()) {
      detail::fail(subject, "the value is missing, which only an f32 may be; tshark leaves it out ",
                   "for all but IPv4, so give tshark -Y ip, or give innet the capture itself");
    }
    detail::fail(subject, detail::quote(cell), " is not a number",
                 cell.find(',') == std::string_view::npos ? ""
                 : header_.features[f].named_as_field
                     ? detail::concat("; write no comma or, ", detail::tshark::occurrence_advice)
                     : "; write decimals with a point, and no thousands separator");
  }

  double value_of(std::size_t f, std::string_view cell) {
    const Feature& feature = schema_.features[f];
    const bool is_field = header_.features[f].named_as_field;
    const auto value = detail::parse_cell(cell);
    if (!value || (cell.empty() && is_field && !feature.type.may_be_missing() &&
                   detail::tshark::is_ipv4_only(feature.field))) {
      refuse_cell(f, cell);
    }
    if (header_.separator != ',' && cell.find('.') != std::string_view::npos) {
      points_[f] = std::max(points_[f],
                            detail::could_be_thousands(cell) ? Points::doubtful : Points::decimal);
    }
    const bool is_wide_flags = *value > 0xff && feature.field == "tcp.flags";
    return is_wide_flags ? detail::tshark::low_flags(cell, *value) : *value;
  }

  void append_row(std::vector<double>& values) {
    check_width();
    bool has_zeros = false;
    for (std::size_t f = 0; f < schema_.features.size(); ++f) {
      const auto& own = header_.features[f];
      const auto cell = own.ports ? own.ports->cell(cells_, protocol()) : cells_[own.column];
      const bool is_zero = cell.empty() && empty_is_zero(f);
      has_zeros |= is_zero && schema_.features[f].absent != Absent::zero;
      values.push_back(is_zero ? 0 : value_of(f, cell));
      detail::checked_key(schema_.features[f], values.back());
    }
    if (has_zeros) zeros_.count(line_);
    if (header_.label) labels_.push_back(detail::label_text(cells_[*header_.label]));
  }

  detail::LineReader lines_;
  Schema schema_;
  detail::RowHeader header_;
  bool all_may_be_empty_ = true;
  bool has_packet_fields_ = false;

  std::size_t line_ = 0;  ///< Where the current record begins.
  std::string record_;
  detail::CsvCells cells_;
  std::size_t row_width_ = 0;
  std::vector<std::string> labels_;

  std::vector<Points> points_ = std::vector<Points>(schema_.features.size());
  std::size_t first_empty_row_ = 0;
  detail::Remark skipped_;
  detail::Remark zeros_;
};

}  // namespace innet
