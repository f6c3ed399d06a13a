#pragma once

#include <algorithm>
#include <istream>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <innet/classify/five_tuple.hpp>
#include <innet/io/rules/trace_columns.hpp>
#include <innet/io/rules/tuple_lines.hpp>

namespace innet {

/// What the rules need of a trace.
struct TraceOptions {
  /// `rules.ip_version()`. A line that may be of it, though no column can say so, is then refused.
  unsigned ip_version = 0;
  /// The flags to read into `FiveTuple::tcp_flags`, if the trace's header names them.
  std::uint8_t tcp_flags = 0;
};

/// Streams the headers of a ClassBench trace: on each line the two addresses, the two ports and the
/// protocol, then up to two columns that are not used. A line above them may name the columns
/// instead. docs/reference/files.md says which forms it takes.
class TraceReader {
 public:
  /// `in` must outlive the reader.
  explicit TraceReader(std::istream& in, const TraceOptions& options = {})
      : lines_(in, detail::classbench::Holds::trace), options_(options) {}

  /// Nothing at the end of the trace. An Error names the line and the cause.
  [[gnu::flatten]] std::optional<FiveTuple> next() {
    std::optional<FiveTuple> tuple(std::in_place);
    if (!lines_.next([&](detail::PaddedText line) { read_line(line, *tuple); })) tuple.reset();
    return tuple;
  }

  /// What a user should be told of how the lines so far were read.
  std::vector<std::string> notes() const {
    auto notes = lines_.notes();
    if (tshark_) tshark_->add_notes(notes);
    return notes;
  }

 private:
  template <class Reader, class Batch>
  friend class detail::TextParts;

  detail::LineReader& lines() { return lines_.lines(); }
  std::vector<detail::Remark*> remarks() {
    return tshark_ ? tshark_->remarks() : std::vector<detail::Remark*>();
  }
  /// The first line of data settles all else.
  bool reads_like(const TraceReader& other) const {
    return width_ == other.width_ && flags_.has_value() == other.flags_.has_value();
  }

  /// The cells of a line, which are all parts of it.
  struct PaddedCells {
    const detail::CsvCells& cells;
    detail::PaddedText operator[](std::size_t column) const { return {cells[column]}; }
  };

  void read_line(detail::PaddedText line, FiveTuple& tuple) {
    const auto& header = lines_.header();
    if (!header) return fill(tuple, read_in_order(line));
    if (!flags_) find_flags(*header);
    const auto& cells = lines_.cells(line);
    if (!named_ && !tshark_) find_columns(*header);
    if (named_) fill(tuple, named_->read(PaddedCells{cells}));
    if (tshark_) tuple = tshark_->read(cells, lines_.line());
    tuple.tcp_flags = flags_->read(PaddedCells{cells}, tuple);
  }

  /// A copy of the whole would go through memory, and wait for each member to be stored.
  static void fill(FiveTuple& tuple, const FiveTuple& read) {
    tuple.ip_version = read.ip_version;
    tuple.source = read.source;
    tuple.destination = read.destination;
    tuple.source_port = read.source_port;
    tuple.destination_port = read.destination_port;
    tuple.protocol = read.protocol;
  }

  [[gnu::noinline]] void find_flags(const detail::classbench::TupleHeader& header) {
    flags_.emplace(header.names, options_.tcp_flags);
  }

  [[gnu::noinline]] void find_columns(const detail::classbench::TupleHeader& header) {
    if (lines_.is_from_tshark()) {
      tshark_.emplace(header, options_.ip_version);
    } else {
      named_.emplace(header);
    }
  }

  /// A line has one kind of separator, so that a comma within a number cannot move the columns.
  static char separator_of(detail::PaddedText line) {
    if (detail::trimmed(line).find('\t') != std::string_view::npos) return '\t';
    const auto is_other = [](auto c) { return (c == ';') | (c == '|') | (c == ','); };
    if (detail::find_byte(line, 0, is_other) == line.size()) return ' ';
    if (line.find(';') != std::string_view::npos) return ';';
    // Fewer bars than five columns need are text, as in SYN|ACK.
    if (line.find('|') != std::string_view::npos && std::count(line.begin(), line.end(), '|') >= 4)
      return '|';
    return line.find(',') != std::string_view::npos ? ',' : ' ';
  }

  /// Where blanks are side by side, or at an end.
  [[gnu::noinline]] void drop_empty_cells(std::string_view line, bool has_tabs) {
    const auto content = line.substr(0, line.find_last_not_of(" \t") + 1);
    if (has_tabs && (content.starts_with('\t') || content.find("\t\t") != std::string_view::npos))
      detail::fail("a tab at the start, or after another, leaves a column empty");
    std::erase(cells_, std::string_view());
  }

  void split(detail::PaddedText line) {
    const char separator = separator_of(line);
    if (separator != ' ' && separator != '\t') {
      if (detail::split_cells(line, separator, cells_) != detail::Record::whole)
        detail::fail("a quotation mark is out of place");
    } else {
      detail::split_at(
          line, [](auto c) { return (c == ' ') | (c == '\t') | (c == '"'); }, cells_);
      bool has_empty = false;
      for (const auto cell : cells_) has_empty |= cell.empty();
      if (has_empty) drop_empty_cells(line, separator == '\t');
      detail::limits::columns.check(cells_.size());
    }
    while (cells_.size() > 1 && cells_.back().empty()) cells_.pop_back();
  }

  FiveTuple read_in_order(detail::PaddedText line) {
    split(line);
    if (cells_.size() < 5 || cells_.size() > 7) {
      detail::fail("a header is SOURCE DESTINATION PORT PORT PROTOCOL and up to two more columns, ",
                   "and this line has ", cells_.size(), "; a comment begins with # and a space");
    }
    if (width_ == 0) width_ = cells_.size();
    if (cells_.size() != width_) {
      detail::fail("there are ", cells_.size(), " columns, and the first line has ", width_);
    }
    const PaddedCells cells{cells_};
    return detail::classbench::five_tuple(
        std::array{cells[0], cells[1], cells[2], cells[3], cells[4]});
  }

  detail::classbench::TupleLines lines_;
  TraceOptions options_;
  std::optional<detail::classbench::FlagColumns> flags_;
  std::optional<detail::classbench::NamedColumns> named_;
  std::optional<detail::classbench::TsharkColumns> tshark_;
  detail::CsvCells cells_;
  std::size_t width_ = 0;
};

}  // namespace innet
