#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <innet/classify/five_tuple.hpp>
#include <innet/io/rows/tshark.hpp>
#include <innet/io/rules/classbench.hpp>
#include <innet/io/rules/tuple_header.hpp>

/// From the cells of a trace's line to a five-tuple. A cell is text, or a FrameCell.
namespace innet::detail::classbench {

template <class Cell = std::string_view>
FiveTuple five_tuple(const std::array<Cell, 5>& cells) {
  const auto source = address(cells[0]);
  const auto destination = address(cells[1]);
  check_same_version(source, destination);
  return {source.ip_version,
          source.value,
          destination.value,
          static_cast<std::uint16_t>(number(cells[2], "port", 65'535)),
          static_cast<std::uint16_t>(number(cells[3], "port", 65'535)),
          static_cast<std::uint8_t>(number(cells[4], "protocol", 255))};
}

/// Columns that a person or `innet features` has named.
class NamedColumns {
 public:
  explicit NamedColumns(const TupleHeader& header)
      : columns_(header.columns), version_(header.names.find({"ip.version"})) {
    for (unsigned w = 0; w < 8; ++w) {
      const auto found = header.names.find({concat(w < 4 ? "ipv6.src." : "ipv6.dst.", w % 4)});
      if (found) ipv6_words_.push_back(*found);
    }
  }

  bool has_version() const { return version_.has_value(); }

  /// `innet features` writes 0 for the IPv4 addresses of a packet that has none.
  template <class Cells>
  FiveTuple read(const Cells& cells) const {
    const auto at = [&](std::size_t f) { return cells[columns_[f]]; };
    auto tuple = five_tuple(std::array{at(0), at(1), at(2), at(3), at(4)});
    if (!version_) {
      if (tuple.ip_version == 6 || tuple.source != 0 || tuple.destination != 0) return tuple;
      fail("both addresses are 0, so it may not be IPv4; add a column ip.version");
    }
    const auto version = number(cells[*version_], "IP version", 15);
    if (version == tuple.ip_version) return tuple;
    if (version != 0 && (version != 6 || ipv6_words_.size() != 8)) {
      fail("the IP version is ", version, ", but the addresses are not; for IPv6, add the ",
           "columns ipv6.src.0 to ipv6.dst.3");
    }
    tuple.ip_version = version;
    for (std::size_t w = 0; w < 8 && version == 6; ++w) {
      auto& own = w < 4 ? tuple.source : tuple.destination;
      own = own << 32U | number(cells[ipv6_words_[w]], "word of an address", ~0U);
    }
    return tuple;
  }

 private:
  std::array<std::size_t, 5> columns_;
  std::optional<std::size_t> version_;
  std::vector<std::size_t> ipv6_words_;
};

/// tshark has columns for each IP version and each transport, and leaves the others empty.
class TsharkColumns {
 public:
  /// `wanted` is the IP version whose packets must be told from those that are not IP, or 0.
  TsharkColumns(const TupleHeader& header, unsigned wanted)
      : first_{header.columns[0], header.columns[1], header.columns[4]},
        ports_{{{header.names, "l4.srcport"}, {header.names, "l4.dstport"}}},
        next_header_(header.names.find({"ipv6.nxt"})) {
    const auto source = header.names.find({"ipv6.src"});
    const auto destination = header.names.find({"ipv6.dst"});
    if (source && destination && *source != first_[0]) {
      ipv6_ = {*source, *destination, next_header_.value_or(first_[2])};
    }
    const auto name = fold_name(header.names[first_[0]]);
    if (wanted == 4 && name == "ipv6.src") absent_ = "ip.src, ip.dst and ip.proto";
    if (wanted == 6 && name == "ip.src" && !ipv6_) absent_ = "ipv6.src, ipv6.dst and ipv6.nxt";
  }

  [[gnu::noinline]] FiveTuple read(const CsvCells& cells, std::size_t line) {
    const bool is_ipv6 = ipv6_ && !cells[(*ipv6_)[0]].empty();
    if (is_ipv6 && !cells[first_[0]].empty()) {
      fail("it has IPv4 and IPv6 addresses, and either may be the outer; give the capture itself");
    }
    const auto [source, destination, protocol] = is_ipv6 ? *ipv6_ : first_;
    if (cells[source].empty() && cells[destination].empty()) {
      if (!absent_.empty()) {
        fail("it has no addresses, but may be of the rules' IP version; add the columns ", absent_);
      }
      not_ip_.count(line);
      return {};
    }
    if (cells[source] == "0" && cells[destination] == "0") {
      fail("both addresses are 0, so it may not be IPv4; give innet features no --fields");
    }
    if (cells[source].find(',') != std::string_view::npos) {
      fail(quote(cells[source]), " is several addresses; ", tshark::occurrence_advice);
    }
    if (is_ipv6 && cells[protocol].empty()) fail("an IPv6 packet needs the column ipv6.nxt");
    const auto transport = number(cells[protocol], "protocol", 255);
    if (protocol == next_header_ && tshark::is_ipv6_extension(transport)) {
      fail("ipv6.nxt is an extension header, which hides the protocol; give the capture itself");
    }
    std::array ports{ports_[0].cell(cells, transport), ports_[1].cell(cells, transport)};
    const bool has_ports = transport == tcp_protocol || transport == udp_protocol;
    if (has_ports && (ports[0].empty() || ports[1].empty())) no_ports_.count(line);
    for (auto& port : ports) port = port.empty() ? "0" : port;
    return five_tuple({cells[source], cells[destination], ports[0], ports[1], cells[protocol]});
  }

  std::vector<Remark*> remarks() { return {&not_ip_, &no_ports_}; }

  void add_notes(std::vector<std::string>& notes) const {
    not_ip_.add_to(notes, "there are no addresses, so it is taken as a packet that is not IP");
    no_ports_.add_to(notes, "an empty port is taken as 0, as in a later fragment");
  }

 private:
  using Network = std::array<std::size_t, 3>;  ///< The two addresses and the protocol.

  Network first_;
  std::array<tshark::PortColumns, 2> ports_;
  std::optional<std::size_t> next_header_;
  std::optional<Network> ipv6_;  ///< Where there are both.
  std::string_view absent_;  ///< The columns of the wanted IP version, if the header lacks them.
  Remark not_ip_;
  Remark no_ports_;
};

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

  bool are_present() const { return whole_ || has_singles_; }

  /// Nothing if the trace has no flags. 0 unless the packet is TCP: for an ICMP error, say, tshark
  /// gives the flags of the packet that it quotes.
  template <class Cells>
  std::optional<std::uint8_t> read(const Cells& cells, const FiveTuple& tuple) const {
    if (!are_present()) return std::nullopt;
    if (tuple.protocol != tcp_protocol) return 0;
    const auto value_in = [&](std::size_t column, std::uint32_t largest) -> std::uint32_t {
      const auto cell = cells[column];
      const bool is_later_fragment = tuple.source_port == 0 && tuple.destination_port == 0;
      if (cell.empty() && is_later_fragment) return 0;
      if (const auto set = largest == 1 ? yes_or_no(cell) : std::nullopt) return *set ? 1 : 0;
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
