#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <innet/io/rows/frame_columns.hpp>
#include <innet/io/rules/trace_columns.hpp>

/// A DataFrame as a trace.
namespace innet::detail::classbench {

template <class Number>
bool is_whole_up_to(Number number, std::uint32_t largest) {
  if constexpr (std::is_integral_v<Number>) {
    return std::cmp_greater_equal(number, 0) && std::cmp_less_equal(number, largest);
  } else {
    const double value = number;
    return value >= 0 && value <= largest && value == static_cast<std::uint32_t>(value);
  }
}

/// It stands for a cell's text, but a plain number is never spelt out.
struct FrameCell {
  const Column& column;
  std::size_t row;
  double value;

  bool is_whole_up_to(std::uint32_t largest) const {
    return !column.words && classbench::is_whole_up_to(value, largest);
  }
  std::string text() const { return text_of(column, row, value); }
  bool empty() const { return column.words ? text().empty() : std::isnan(value); }
};

inline std::uint32_t number(const FrameCell& cell, std::string_view what, std::uint32_t largest) {
  return cell.is_whole_up_to(largest) ? static_cast<std::uint32_t>(cell.value)
                                      : number(cell.text(), what, largest);
}

inline Address address(const FrameCell& cell) {
  return cell.is_whole_up_to(~0U) ? Address{4, static_cast<std::uint32_t>(cell.value)}
                                  : address(cell.text());
}

inline std::optional<bool> yes_or_no(const FrameCell& cell) {
  return cell.column.words ? yes_or_no(cell.text()) : std::nullopt;
}

/// Reads a frame's headers as TraceReader reads a file's. An Error names the row, from 0.
class FrameTuples {
 public:
  /// `frame` must outlive this. `tcp_flags` is as in TraceOptions.
  FrameTuples(const DataFrame& frame, std::uint8_t tcp_flags)
      : frame_(frame), header_{' ', names_of(frame)}, flags_(header_.names, tcp_flags) {
    if (!has_names(frame)) {
      if (frame.width < 5 || frame.width > 7) {
        fail("a header is SOURCE DESTINATION PORT PORT PROTOCOL and up to two more columns, and ",
             "there are ", frame.width);
      }
    } else {
      find_columns();
    }
    blocks_.resize(frame.width);
  }

  std::optional<FiveTuple> next() try {
    if (row_ == frame_.rows) return std::nullopt;
    const auto& cells = *this;
    auto tuple = named_ ? named_->read(cells)
                        : five_tuple<FrameCell>({cells[0], cells[1], cells[2], cells[3], cells[4]});
    tuple.tcp_flags = flags_.read(cells, tuple);
    ++row_;
    return tuple;
  } catch (const Error& error) {
    fail("row ", row_, ": ", error.what());
  }

  /// A short cut for `next`: appends the five words of each of up to `most` rows, and says how
  /// many. It takes only rows of IPv4 that are plain numbers in range, and leaves all others to
  /// `next`.
  std::size_t append_plain_rows(std::vector<std::uint32_t>& words, std::size_t most) {
    if (flags_.are_present() || (named_ && named_->has_version())) return 0;
    std::size_t taken = 0;
    while (taken < most && row_ < frame_.rows) {
      const std::size_t count = std::min({most - taken, frame_.rows - row_, block_rows});
      const std::size_t start = words.size();
      words.resize(start + count * largest.size());
      if (!write_plain_rows(count, &words[start])) {
        words.resize(start);
        break;
      }
      row_ += count;
      taken += count;
    }
    return taken;
  }

  /// A cell of the current row. A column is fetched only once a cell of it is wanted.
  FrameCell operator[](std::size_t c) const {
    Block& block = blocks_[c];
    if (row_ >= block.end) fetch(c);
    return {block.column, row_, block.values[row_ - block.first]};
  }

 private:
  static constexpr std::size_t block_rows = 512;
  static constexpr std::array<std::uint32_t, 5> largest{~0U, ~0U, 65'535, 65'535, 255};

  /// Some rows of a column.
  struct Block {
    Column column{};
    std::size_t first = 0;
    std::size_t end = 0;
    std::vector<double> values{};
  };

  void find_columns() {
    if (const auto absent = header_.absent(); !absent.empty())
      fail("there is no column for ", join(absent, ", "));
    for (std::size_t f = 0; f < header_.columns.size(); ++f) {
      const auto column = header_.columns[f] = header_.column_of(tuple_names()[f]);
      const auto name = fold_name(header_.names[column]);
      if (!name.starts_with("tcp.") && !name.starts_with("udp.") && name != "ipv6.nxt") continue;
      fail("the column ", quote(name), " is not that of every packet; give ", tuple_names()[f][0],
           ", or tshark's file itself");
    }
    named_.emplace(header_);
  }

  bool write_plain_rows(std::size_t count, std::uint32_t* words) const {
    for (std::size_t f = 0; f < largest.size(); ++f) {
      const std::size_t c = named_ ? header_.columns[f] : f;
      if (blocks_[c].values.empty()) fetch(c);
      const Column& column = blocks_[c].column;
      if (column.words) return false;
      bool is_plain = true;
      column.with_type([&]<class Value>(Value /*type*/) {
        for (std::size_t r = 0; r < count && is_plain; ++r) {
          const auto value = column.at<Value>(row_ + r);
          is_plain = is_whole_up_to(value, largest[f]);
          if (is_plain) words[r * largest.size() + f] = static_cast<std::uint32_t>(+value);
        }
      });
      if (!is_plain) return false;
    }
    for (std::size_t r = 0; r < count && named_; ++r, words += largest.size()) {
      if (words[0] == 0 && words[1] == 0) return false;  // It may not be IPv4.
    }
    return true;
  }

  [[gnu::noinline]] void fetch(std::size_t c) const {
    Block& block = blocks_[c];
    if (block.values.empty()) block.column = frame_.column(c);
    block.first = row_;
    block.end = std::min(row_ + block_rows, frame_.rows);
    block.values.resize(block.end - block.first);
    block.column.read(row_, block.values.size(), block.values.data());
  }

  const DataFrame& frame_;
  TupleHeader header_;
  FlagColumns flags_;
  std::optional<NamedColumns> named_;
  mutable std::vector<Block> blocks_;
  std::size_t row_ = 0;
};

}  // namespace innet::detail::classbench
