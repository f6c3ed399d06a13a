#pragma once

#include <algorithm>
#include <cmath>
#include <istream>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <innet/io/rows/decimal_points.hpp>
#include <innet/io/rows/header.hpp>
#include <innet/io/rows/sure_values.hpp>
#include <innet/io/rows/word_column.hpp>
#include <innet/schema/schema.hpp>

namespace innet {
namespace detail {

inline constexpr std::string_view empty_rows_note = "rows of empty cells, first on line ";

}  // namespace detail

/// Streams the rows of a CSV file, finding each feature's column by its name.
/// docs/reference/files.md says which forms it takes. Every Error names the line and the cause.
class RowReader {
 public:
  /// Reads as far as the header. `in` must outlive the reader.
  /// `label` names a column of text that every row must have, which `labels` then gives.
  RowReader(std::istream& in, Schema schema, const std::optional<std::string>& label = std::nullopt)
      : lines_(in), schema_(std::make_shared<const Schema>(std::move(schema))), label_(label) {
    take_header(detail::HeaderSearch(lines_, *schema_, label_).run());
    for (std::size_t f = 0; f < schema_->features.size(); ++f) {
      if (!schema_->features[f].categories.empty()) words_.emplace(f, schema_->features[f]);
    }
  }

  /// Replaces `values` with up to `rows` rows, one after another, in the schema's order.
  /// Every value is within its feature's type, and a word is its code. False if there were no more
  /// rows. After an Error, it has the rows before the bad one.
  bool read(std::vector<double>& values, std::size_t rows = 4096) {
    values.clear();
    labels_.clear();
    std::size_t whole = 0;
    try {
      for (; rows > 0 && next_record(); --rows, whole = values.size()) append_row(values);
    } catch (const Error& error) {
      values.resize(whole);
      detail::fail("line ", line_, ": ", error.what());
    }
    if (rows > 0) points_.check(*schema_);  // The file has ended.
    return !values.empty();
  }

  /// The label of each row that the last `read` gave.
  const std::vector<std::string>& labels() const { return labels_; }

  /// What a user should be told of how the rows so far were read.
  std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    if (header_->in_order) {
      notes.emplace_back("the model has no feature names, so the columns are taken in order");
    }
    if (header_->unpadded) {
      notes.emplace_back("a feature's column is found without the _ at the ends of its name");
    }
    if (first_empty_row_ != 0) {
      notes.push_back(detail::concat(detail::empty_rows_note, first_empty_row_,
                                     ", are taken as rows of missing values"));
    }
    zeros_.add_to(notes, "an empty packet field is taken as 0, as in a packet that lacks it");
    for (const auto& [f, column] : words_) column.add_notes(notes, schema_->features[f].name);
    return notes;
  }

 private:
  template <class Reader, class Batch>
  friend class detail::TextParts;

  /// Where a feature's cell is, and the numbers there that need no closer look. A feature that is
  /// not just a number in one column has none.
  struct PlainColumn {
    std::size_t column;
    detail::SureValues sure;
  };

  detail::LineReader& lines() { return lines_; }

  std::vector<detail::Remark*> remarks() {
    std::vector<detail::Remark*> all{&zeros_};
    for (auto& [f, column] : words_) all.push_back(&column.unseen_lines());
    return all;
  }

  bool reads_like(const RowReader& other) const {
    const auto alike = [](const auto& a, const auto& b) { return a.second.reads_like(b.second); };
    return header_ == other.header_ && row_width_ == other.row_width_ &&
           after_blank_ == other.after_blank_ && first_empty_row_ == other.first_empty_row_ &&
           points_ == other.points_ &&
           std::equal(words_.begin(), words_.end(), other.words_.begin(), alike);
  }

  void take_header(detail::RowHeader header) {
    header_ = std::make_shared<const detail::RowHeader>(std::move(header));
    plain_.clear();
    row_width_ = 0;
    all_may_be_empty_ = true;
    has_packet_fields_ = false;
    for (std::size_t f = 0; f < schema_->features.size(); ++f) {
      all_may_be_empty_ &= schema_->features[f].type.may_be_missing() || empty_is_zero(f);
      const Feature& feature = schema_->features[f];
      const auto& own = header_->features[f];
      has_packet_fields_ |= own.named_as_field;
      const bool is_plain =
          !feature.is_dropped && feature.categories.empty() && !own.ports && own.twins.empty();
      plain_.push_back({own.column, is_plain ? detail::SureValues(feature) : detail::SureValues()});
    }
  }

  /// Files that were joined have a header each, and their columns may differ. What passed for
  /// NumPy's header may also have been a comment above the real one.
  bool take_another_header(std::string_view record) {
    const bool below_comment =
        row_width_ == 0 && header_->dialect.writer == detail::RowDialect::Writer::numpy;
    const auto& telltale = header_->telltale;
    if (!below_comment && (telltale.empty() || record.find(telltale) == std::string::npos)) {
      return false;
    }
    return try_as_header(record, below_comment);
  }

  [[gnu::noinline]] bool try_as_header(std::string_view record, bool below_comment) {
    auto header = detail::HeaderSearch(lines_, *schema_, label_).match(std::string(record));
    if (!header) return false;
    // With columns taken in order, any line of words looks like a header. Require the same names.
    if (header->in_order && header->names != header_->names &&
        !(below_comment && header_->in_order)) {
      return false;
    }
    take_header(*std::move(header));
    return true;
  }

  bool empty_is_zero(std::size_t f) const {
    const Feature& feature = schema_->features[f];
    const auto& own = header_->features[f];
    if (feature.absent == Absent::zero) return true;
    if (feature.type.may_be_missing() || feature.absent == Absent::assumed_zero) return false;
    return own.ports || (own.named_as_field && detail::tshark::empty_is_zero(feature.field));
  }

  /// Skips blank lines, comments, further headers, and the rows of empty cells that spreadsheets
  /// leave, unless those can be data.
  [[gnu::flatten, gnu::noinline]] bool next_record() {
    for (after_blank_ = false;;) {
      line_ = lines_.line() + 1;
      detail::PaddedText record;  // Its first line.
      if (!lines_.next(record)) return false;
      const auto& dialect = header_->dialect;
      if (detail::trimmed(record).empty() &&
          (dialect.separator == ' ' || record.find(dialect.separator) == std::string::npos)) {
        if (header_->width == 1 && has_packet_fields_) refuse_blank("it is blank, and");
        after_blank_ = true;
        continue;
      }
      if (take_another_header(record) || dialect.is_comment(record)) continue;
      const bool is_filled = dialect.split(lines_, record, joined_, cells_);
      if (after_blank_ && header_->width == 1 && all_may_be_empty_) {
        refuse_blank("a blank line before it");
      }
      if (is_filled) return true;
      // To leave out a packet would shift the answers for all that follow it.
      if (!header_->label && (all_may_be_empty_ || has_packet_fields_)) break;
    }
    if (first_empty_row_ == 0) first_empty_row_ = line_;
    return true;
  }

  [[noreturn, gnu::noinline]] void refuse_blank(std::string_view place) const {
    detail::fail(place, " could be a missing value; remove it, or write ",
                 empty_is_zero(0) ? "0" : "NaN");
  }

  std::string subject(std::size_t f) const {
    return detail::concat("feature ", detail::quote(schema_->features[f].name), ": ");
  }

  /// Some writers end every row with a separator. If only some rows have it, a decimal comma may
  /// have split a cell, so all must be as wide as the first.
  void check_width() {
    if (row_width_ == 0) {
      const bool ends_early = cells_.size() == header_->width + 1 && cells_.back().empty();
      row_width_ = header_->width + (ends_early ? 1 : 0);
    }
    if (cells_.size() != row_width_ || (row_width_ > header_->width && !cells_.back().empty())) {
      detail::fail(
          "it has ", cells_.size(), " cells, but the header has ", header_->width,
          row_width_ > header_->width ? ", and the first row an empty one after those" : "");
    }
  }

  /// The outermost, where tshark lists several.
  std::optional<double> protocol() const {
    const auto cell = header_->protocol ? cells_[*header_->protocol] : "";
    return detail::parse_present(cell.substr(0, cell.find(',')));
  }

  [[noreturn]] void refuse_cell(std::size_t f, std::string_view cell) const {
    if (cell.empty()) {
      detail::fail(subject(f), "the value is missing; tshark leaves it out for all but IPv4, ",
                   "so give tshark -Y ip, or give innet the capture itself");
    }
    detail::fail(subject(f), detail::quote(cell), " is not a number",
                 cell.find(',') == std::string_view::npos ? ""
                 : header_->features[f].named_as_field
                     ? detail::concat("; write no comma or, ", detail::tshark::occurrence_advice)
                     : "; write decimals with a point, and no thousands separator");
  }

  double number_in(std::size_t f, std::string_view cell) {
    const Feature& feature = schema_->features[f];
    const bool is_field = header_->features[f].named_as_field;
    const auto value = detail::parse_cell(cell);
    if (!value || (cell.empty() && is_field && !feature.type.may_be_missing() &&
                   detail::tshark::is_ipv4_only(feature.field))) {
      refuse_cell(f, cell);
    }
    // Such a dialect has no spelling of its own, so the cell is still in its line.
    if (header_->dialect.may_group_digits() && !std::isnan(*value)) points_.see(f, {cell}, line_);
    const bool is_wide_flags =
        *value > 0xff && feature.field == "tcp.flags" && feature.type.is_integer();
    return is_wide_flags ? detail::tshark::low_flags(cell, *value) : *value;
  }

  std::string_view cell_of(std::size_t f) const {
    const auto& own = header_->features[f];
    if (own.ports) return own.ports->cell(cells_, protocol());
    for (const auto twin : own.twins) {
      if (cells_[twin] == cells_[own.column]) continue;
      detail::fail("two columns are named ", detail::quote(header_->names[own.column]),
                   ", and they differ; remove or rename one");
    }
    return cells_[own.column];
  }

  /// Reads any cell. `has_zeros` is set if it takes an empty one as 0.
  [[gnu::noinline]] double value_of(std::size_t f, bool& has_zeros) {
    const Feature& feature = schema_->features[f];
    if (feature.is_dropped) return detail::dropped_value(feature);
    auto* const words = feature.categories.empty() ? nullptr : &words_.at(f);
    auto cell = cell_of(f);
    auto value = words != nullptr ? words->plain_code(cell) : std::nullopt;
    const bool is_word = value || (words != nullptr && words->has(cell));
    if (!is_word) cell = header_->dialect.usual(cell);
    if (!is_word && cell.empty() && empty_is_zero(f)) {
      has_zeros |= feature.absent != Absent::zero;
      value = 0;
    } else if (words == nullptr) {
      value = number_in(f, cell);
    } else if (!value) {
      try {
        value = words->code_of(cell, line_);
      } catch (const Error& error) {
        detail::fail(subject(f), error.what());
      }
    }
    detail::checked_key(feature, *value);
    return *value;
  }

  [[gnu::flatten, gnu::noinline]] void append_row(std::vector<double>& values) {
    check_width();
    const bool may_group_digits = header_->dialect.may_group_digits();
    const std::string_view* const cells = cells_.data();
    bool has_zeros = false;
    std::size_t f = 0;
    for (const PlainColumn& own : plain_) {
      const detail::PaddedText cell{cells[own.column]};
      const auto count = detail::digits::whole(cell);
      const bool is_count = own.sure.has_count(count);
      double value = is_count ? static_cast<double>(static_cast<std::int64_t>(count))
                              : detail::digits::decimal(cell);
      if (!is_count && !own.sure.has(value)) [[unlikely]] {
        value = value_of(f, has_zeros);
      } else if (may_group_digits) {
        points_.see(f, cell, line_);
      }
      values.emplace_back(value);
      ++f;
    }
    if (has_zeros) zeros_.count(line_);
    if (header_->label) labels_.push_back(detail::label_text(cells_[*header_->label]));
  }

  detail::LineReader lines_;
  std::shared_ptr<const Schema> schema_;  ///< Shared like the header, so that a copy is cheap.
  std::optional<std::string> label_;
  std::shared_ptr<const detail::RowHeader> header_;
  std::vector<PlainColumn> plain_;  ///< By feature.
  bool all_may_be_empty_ = true;
  bool has_packet_fields_ = false;

  std::size_t line_ = 0;      ///< Where the current record begins.
  bool after_blank_ = false;  ///< A blank line has come since the last record.
  std::string joined_;        ///< All of the record, if it has several lines.
  detail::CsvCells cells_;
  std::size_t row_width_ = 0;
  std::vector<std::string> labels_;

  std::map<std::size_t, detail::WordColumn> words_;  ///< By feature.
  detail::DecimalPoints points_{schema_->features.size()};
  std::size_t first_empty_row_ = 0;
  detail::Remark zeros_;
};

}  // namespace innet
