#pragma once

#include <optional>
#include <vector>

#include <innet/io/rows/frame_columns.hpp>
#include <innet/io/rules/trace_columns.hpp>

/// A DataFrame as a trace.
namespace innet::detail::classbench {

/// It stands for a cell's text, but a plain number is never spelt out.
struct FrameCell {
  const Column& column;
  std::size_t row;
  double value;

  bool is_whole_up_to(std::uint32_t largest) const {
    return !column.words && value >= 0 && value <= largest &&
           value == static_cast<std::uint32_t>(value);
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

  /// A cell of the current row. A column is fetched only once a cell of it is wanted.
  FrameCell operator[](std::size_t c) const {
    Block& block = blocks_[c];
    if (row_ >= block.end) fetch(c);
    return {block.column, row_, block.values[row_ - block.first]};
  }

 private:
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

  [[gnu::noinline]] void fetch(std::size_t c) const {
    constexpr std::size_t block_rows = 512;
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
