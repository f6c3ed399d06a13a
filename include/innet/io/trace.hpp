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
  std::optional<FiveTuple> next() {
    std::optional<FiveTuple> tuple;
    lines_.next([&](std::string_view line) { tuple = read_line(line); });
    return tuple;
  }

  /// What a user should be told of how the lines so far were read.
  std::vector<std::string> notes() const {
    auto notes = lines_.notes();
    if (tshark_) tshark_->add_notes(notes);
    return notes;
  }

 private:
  FiveTuple read_line(std::string_view line) {
    const auto& header = lines_.header();
    if (!header) return read_in_order(line);
    if (!flags_) flags_.emplace(header->names, options_.tcp_flags);
    const auto& cells = lines_.cells(line);
    FiveTuple tuple;
    if (lines_.is_from_tshark()) {
      if (!tshark_) tshark_.emplace(*header, options_.ip_version);
      tuple = tshark_->read(cells, lines_.line());
    } else {
      if (!named_) named_.emplace(*header);
      tuple = named_->read(cells);
    }
    tuple.tcp_flags = flags_->read(cells, tuple);
    return tuple;
  }

  /// A line has one kind of separator, so that a comma within a number cannot move the columns.
  void split(std::string_view line) {
    constexpr std::string_view separators = "\t;|,";
    const auto separator = std::find_if(separators.begin(), separators.end(), [&](char c) {
      const auto text = detail::trim(line);
      // Fewer bars than five columns need are text, as in SYN|ACK.
      return std::count(text.begin(), text.end(), c) >= (c == '|' ? 4 : 1);
    });
    if (separator == separators.end() || *separator == '\t') {
      const auto content = line.substr(0, line.find_last_not_of(" \t") + 1);
      const bool has_tabs = separator != separators.end();
      if (has_tabs &&
          (content.starts_with('\t') || content.find("\t\t") != std::string_view::npos)) {
        detail::fail("a tab at the start, or after another, leaves a column empty");
      }
      cells_ = detail::classbench::words_of(line, " \t\"");
    } else if (detail::split_cells(line, *separator, cells_) != detail::Record::whole) {
      detail::fail("a quotation mark is out of place");
    }
    while (cells_.size() > 1 && cells_.back().empty()) cells_.pop_back();
  }

  FiveTuple read_in_order(std::string_view line) {
    split(line);
    if (cells_.size() < 5 || cells_.size() > 7) {
      detail::fail("a header is SOURCE DESTINATION PORT PORT PROTOCOL and up to two more columns, ",
                   "and this line has ", cells_.size(), "; a comment begins with # and a space");
    }
    if (width_ == 0) width_ = cells_.size();
    if (cells_.size() != width_) {
      detail::fail("there are ", cells_.size(), " columns, and the first line has ", width_);
    }
    return detail::classbench::five_tuple({cells_[0], cells_[1], cells_[2], cells_[3], cells_[4]});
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
