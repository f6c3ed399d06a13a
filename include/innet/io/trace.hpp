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
  explicit TraceReader(std::istream& in) : lines_(in, true) {}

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
    const auto least = named_ ? std::max<std::size_t>(width_, 1) : 1;
    while (cells_.size() > least && cells_.back().empty()) cells_.pop_back();
  }

  static bool begins_with_address(std::string_view line) {
    const auto words = detail::classbench::words_of(line, " \t,;\"");
    return words[0].find_first_of("0123456789") == 0 ||
           std::count(words[0].begin(), words[0].end(), ':') > 1;
  }

  /// The column of the title that has this name, if there is one.
  std::optional<std::size_t> column(const std::string& name) const {
    const auto is_it = [&](std::string_view cell) { return detail::fold_name(cell) == name; };
    const auto found = std::find_if(cells_.begin(), cells_.end(), is_it);
    if (found == cells_.end()) return std::nullopt;
    if (std::any_of(found + 1, cells_.end(), is_it)) detail::fail("two columns are named ", name);
    return static_cast<std::size_t>(found - cells_.begin());
  }

  void read_title() {
    for (std::size_t f = 0; f < columns_.size(); ++f) {
      auto found = column(ipv4_five_tuple()[f].name);
      if (!found) found = column(ipv6_five_tuple()[f].name);
      if (!found) {
        detail::fail("it begins with no address, and does not name ip.src, ip.dst, l4.srcport, ",
                     "l4.dstport and ip.proto; a comment begins with # and a space");
      }
      columns_[f] = *found;
    }
    version_column_ = column("ip.version");
    for (unsigned w = 0; w < 8; ++w) {
      const auto found = column(detail::concat(w < 4 ? "ipv6.src." : "ipv6.dst.", w % 4));
      if (found) ipv6_columns_.push_back(*found);
    }
  }

  /// `innet features` writes 0 for the IPv4 addresses of a packet that has none.
  void read_ip_version(FiveTuple& header) const {
    using detail::classbench::number;
    if (!version_column_) {
      if (header.ip_version == 6 || header.source != 0 || header.destination != 0) return;
      detail::fail("both addresses are 0, so it may not be IPv4; add a column ip.version");
    }
    const auto version = number(cells_[*version_column_], "IP version", 15);
    if (version == header.ip_version) return;
    if (version != 0 && (version != 6 || ipv6_columns_.size() != 8)) {
      detail::fail("the IP version is ", version, ", but the addresses are not; for IPv6, add the ",
                   "columns ipv6.src.0 to ipv6.dst.3");
    }
    header.ip_version = version;
    for (std::size_t w = 0; w < 8 && version == 6; ++w) {
      auto& address = w < 4 ? header.source : header.destination;
      address = address << 32U | number(cells_[ipv6_columns_[w]], "word of an address", ~0U);
    }
  }

  std::optional<FiveTuple> read_line(std::string_view line) {
    using detail::classbench::number;
    const bool is_first = width_ == 0;
    if (is_first) named_ = !begins_with_address(line);
    split(line);
    if (is_first) width_ = cells_.size();
    if (is_first && named_) {
      read_title();
      return std::nullopt;
    }
    if (!named_ && (cells_.size() < 5 || cells_.size() > 7)) {
      detail::fail("a header is SOURCE DESTINATION PORT PORT PROTOCOL and up to two more columns, ",
                   "and this line has ", cells_.size(), "; a comment begins with # and a space");
    }
    if (cells_.size() != width_) {
      detail::fail("there are ", cells_.size(), " columns, and the first line has ", width_);
    }
    const auto source = detail::classbench::address(cells_[columns_[0]]);
    const auto destination = detail::classbench::address(cells_[columns_[1]]);
    detail::classbench::check_same_version(source, destination);
    FiveTuple header{source.ip_version,
                     source.value,
                     destination.value,
                     static_cast<std::uint16_t>(number(cells_[columns_[2]], "port", 65'535)),
                     static_cast<std::uint16_t>(number(cells_[columns_[3]], "port", 65'535)),
                     static_cast<std::uint8_t>(number(cells_[columns_[4]], "protocol", 255))};
    if (named_) read_ip_version(header);
    return header;
  }

  detail::classbench::ContentLines lines_;
  std::vector<std::string_view> cells_;
  std::array<std::size_t, 5> columns_{0, 1, 2, 3, 4};
  std::optional<std::size_t> version_column_;
  std::vector<std::size_t> ipv6_columns_;
  std::size_t width_ = 0;
  bool named_ = false;
};

}  // namespace innet
