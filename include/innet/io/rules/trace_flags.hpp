#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include <innet/classify/five_tuple.hpp>
#include <innet/io/rules/rule_words.hpp>
#include <innet/io/rules/tuple_header.hpp>

namespace innet::detail::classbench {

/// The columns of a trace that hold TCP's flags: `tcp.flags`, or one for each flag.
class FlagColumns {
 public:
  /// Only the flags in `wanted` are looked for. Throws Error if the header has just some of them.
  FlagColumns(const ColumnNames& names, std::uint8_t wanted) : wanted_(wanted) {
    if (wanted == 0) return;
    whole_ = names.find({"tcp.flags", "tcp_flags", "tcpflags"});
    if (whole_) return;
    const char* absent = nullptr;
    for_each_flag(wanted, [&](unsigned bit) {
      single_[bit] = names.find({tcp_flag_names[bit]});
      has_singles_ = has_singles_ || single_[bit];
      if (!single_[bit]) absent = tcp_flag_names[bit];
    });
    if (has_singles_ && absent != nullptr) {
      fail("the rules test ", absent, " too; add that column, or tcp.flags");
    }
    if (!has_singles_ && names.has({"flags", "flg", "tcp.flags.str"})) {
      fail("the rules test TCP's flags, and a column may hold them; give them as a number in a ",
           "column tcp.flags, or give that column another name");
    }
  }

  /// Nothing if the trace has no flags. 0 unless the packet is TCP: for an ICMP error, say, tshark
  /// gives the flags of the packet that it quotes.
  std::optional<std::uint8_t> read(const CsvCells& cells, const FiveTuple& tuple) const {
    if (!whole_ && !has_singles_) return std::nullopt;
    if (tuple.protocol != tcp_protocol) return 0;
    const auto value_in = [&](std::size_t column, std::uint32_t largest) -> std::uint32_t {
      const auto cell = cells[column];
      const bool is_later_fragment = tuple.source_port == 0 && tuple.destination_port == 0;
      if (cell.empty() && is_later_fragment) return 0;
      if (const auto set = yes_or_no(cell); set && largest == 1) return *set ? 1 : 0;
      return number(cell, "TCP flags", largest);
    };
    std::uint32_t flags = whole_ ? value_in(*whole_, 0xfff) : 0;
    for (unsigned bit = 0; bit < single_.size(); ++bit) {
      if (const auto column = single_[bit]) flags |= value_in(*column, 1) << bit;
    }
    return static_cast<std::uint8_t>(flags & wanted_);
  }

 private:
  std::uint8_t wanted_;
  std::optional<std::size_t> whole_;
  std::array<std::optional<std::size_t>, 8> single_{};
  bool has_singles_ = false;
};

}  // namespace innet::detail::classbench
