#pragma once

#include <algorithm>
#include <array>
#include <istream>
#include <optional>
#include <string_view>
#include <vector>

#include <innet/classify/five_tuple.hpp>
#include <innet/io/detail/classbench.hpp>

namespace innet {

/// Streams the headers of a ClassBench trace: on each line the two addresses, the two ports and the
/// protocol, then up to two columns that are not used. A first line may name the columns instead.
class TraceReader {
 public:
  /// `in` must outlive the reader.
  explicit TraceReader(std::istream& in) : lines_(in) {}

  /// Nothing at the end of the trace. An Error names the line and the cause.
  std::optional<FiveTuple> next() {
    std::optional<FiveTuple> header;
    while (!header && lines_.next([&](std::string_view line) { header = read_line(line); })) {
    }
    return header;
  }

 private:
  /// A line has one kind of separator, so that a comma within a number cannot move the columns.
  void split(std::string_view line) {
    constexpr std::string_view separators = "\t;,";
    const auto separator = std::find_if(separators.begin(), separators.end(), [&](char c) {
      return detail::trim(line).find(c) != std::string_view::npos;
    });
    if (separator == separators.end() || (*separator == '\t' && !named_)) {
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
    while (!named_ && cells_.back().empty() && cells_.size() > 1) cells_.pop_back();
  }

  /// True if the cells name the columns, which it then remembers.
  bool read_names() {
    const auto column = [&](const std::string& ipv4_name, const std::string& ipv6_name) {
      const auto is_it = [&](std::string_view cell) {
        return detail::fold_name(cell) == ipv4_name || detail::fold_name(cell) == ipv6_name;
      };
      if (std::count_if(cells_.begin(), cells_.end(), is_it) != 1) return cells_.size();
      return static_cast<std::size_t>(std::find_if(cells_.begin(), cells_.end(), is_it) -
                                      cells_.begin());
    };
    const auto first = cells_[0];
    const bool is_address =
        first.find(':') != std::string_view::npos || first.find_first_of("0123456789") == 0;
    if (is_address) return false;
    for (std::size_t f = 0; f < columns_.size(); ++f) {
      columns_[f] = column(ipv4_five_tuple()[f].name, ipv6_five_tuple()[f].name);
      if (columns_[f] == cells_.size()) {
        detail::fail("it begins with no address, and does not name each of ip.src, ip.dst, ",
                     "l4.srcport, l4.dstport and ip.proto once; a comment begins with #");
      }
    }
    return true;
  }

  std::optional<FiveTuple> read_line(std::string_view line) {
    using detail::classbench::number;
    split(line);
    if (width_ == 0) {
      width_ = cells_.size();
      if ((named_ = read_names())) return std::nullopt;
      if (width_ < 5 || width_ > 7) {
        detail::fail("a header is SOURCE DESTINATION PORT PORT PROTOCOL and up to two more ",
                     "columns, and this line has ", width_);
      }
    }
    if (cells_.size() != width_) {
      detail::fail("there are ", cells_.size(), " columns, and the first line has ", width_);
    }
    const auto source = detail::classbench::address(cells_[columns_[0]]);
    const auto destination = detail::classbench::address(cells_[columns_[1]]);
    detail::classbench::check_same_version(source, destination);
    return FiveTuple{source.ip_version,
                     source.value,
                     destination.value,
                     static_cast<std::uint16_t>(number(cells_[columns_[2]], "port", 65'535)),
                     static_cast<std::uint16_t>(number(cells_[columns_[3]], "port", 65'535)),
                     static_cast<std::uint8_t>(number(cells_[columns_[4]], "protocol", 255))};
  }

  detail::classbench::ContentLines lines_;
  std::vector<std::string_view> cells_;
  std::array<std::size_t, 5> columns_{0, 1, 2, 3, 4};
  std::size_t width_ = 0;
  bool named_ = false;
};

}  // namespace innet
