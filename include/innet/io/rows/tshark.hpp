#pragma once

#include <array>
#include <cmath>
#include <optional>
#include <string_view>

#include <innet/io/text/columns.hpp>
#include <innet/net/detail/headers.hpp>

/// Where the columns of `tshark -T fields` differ from our packet fields of the same names.
namespace innet::detail::tshark {

/// Whether tshark leaves this field empty for IPv6 too, for which we do give it a value.
inline bool is_ipv4_only(std::string_view field) {
  const PacketField* const own = find_packet_field(field);
  return own != nullptr && own->needs_ip() && !own->may_be_absent();
}

/// Whether tshark leaves this field empty just where we take it as 0.
inline bool empty_is_zero(std::string_view field) {
  return !is_ipv4_only(field) && field != "frame.len" && !field.starts_with("l4.") &&
         !field.starts_with("ipv6.");
}

/// tshark writes all twelve flags, in hexadecimal, and our `tcp.flags` is the low eight.
inline double low_flags(std::string_view cell, double flags) {
  return cell.starts_with("0x") && flags <= 0xfff ? std::fmod(flags, 256) : flags;
}

/// Whether `ipv6.nxt` names an extension header, and so differs from our `ip.proto`.
inline bool is_ipv6_extension(std::uint32_t next) {
  return next == 0 || next == 43 || next == 44 || next == 51 || next == 60;
}

/// The columns of TCP and UDP that stand for `l4.srcport` or `l4.dstport`. One may be absent.
class PortColumns {
 public:
  /// The names of which a header needs one. None, for any other field.
  static ColumnNames::Names names_for(std::string_view field) {
    if (!field.starts_with("l4.")) return {};
    return {concat("tcp", field.substr(2)), concat("udp", field.substr(2))};
  }

  PortColumns(const ColumnNames& header, std::string_view field)
      : names_(names_for(field)),
        columns_{header.find({names_.at(0)}), header.find({names_.at(1)})} {}

  /// The port's cell, which is empty if the packet has none. The protocol, where it is known, tells
  /// a packet's own ports from those that it tunnels or that an ICMP error quotes.
  std::string_view cell(const CsvCells& cells, std::optional<double> protocol) const {
    if (protocol && *protocol != tcp_protocol && *protocol != udp_protocol) return {};
    if (protocol) return cells[require(*protocol == tcp_protocol ? 0 : 1)];
    const auto holds = [&](const std::optional<std::size_t>& column) {
      return column && !cells[*column].empty() && cells[*column] != "0";
    };
    if (holds(columns_[0]) && holds(columns_[1])) {
      fail("it has both ", names_[0], " and ", names_[1], "; add the column ip.proto");
    }
    if (holds(columns_[0])) return cells[require(0)];
    if (!holds(columns_[1])) require(0);
    return cells[require(1)];
  }

 private:
  std::size_t require(std::size_t which) const {
    const auto column = columns_[which];
    if (!column) fail("its port may be in ", names_[which], "; add that column");
    return *column;
  }

  ColumnNames::Names names_;
  std::array<std::optional<std::size_t>, 2> columns_;
};

inline constexpr std::string_view occurrence_advice =
    "if tshark wrote it, give tshark -E occurrence=f";

}  // namespace innet::detail::tshark
