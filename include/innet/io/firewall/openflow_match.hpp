#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include <innet/io/firewall/words.hpp>

/// What a flow matches, as Open vSwitch writes it.
namespace innet::detail::firewall::openflow {

/// A value and the bits of it that count.
struct Masked {
  std::uint32_t value = 0;
  std::uint32_t mask = 0;
};

inline Masked masked_number(std::string_view text, std::string_view what, std::uint32_t largest) {
  const auto slash = text.find('/');
  const auto mask =
      slash == std::string_view::npos ? largest : number(text.substr(slash + 1), "mask", largest);
  return {number(text.substr(0, slash), what, largest) & mask, mask};
}

/// `+a-b` tests those two flags, and `a|b` or a bare number tests all.
inline Masked masked_flags(std::string_view text, std::string_view names, std::uint32_t all) {
  if (begins_with_digit(text)) return masked_number(text, "flags", all);
  const bool has_signs = text.find_first_of("+-") == 0;
  Masked flags{0, has_signs ? 0 : all};
  for (const auto name : words_of(text, has_signs ? "+-" : "|")) {
    const auto flag = number_or_name(name, names, "flag", all);
    if (has_signs && (flags.mask & flag) != 0) fail("the flag ", quote(name), " is there twice");
    flags.mask |= flag;
    if (!has_signs || *(name.data() - 1) == '+') flags.value |= flag;
  }
  return flags;
}

inline constexpr std::string_view state_flags =
    " new=1 est=2 rel=4 rpl=8 inv=16 trk=32 snat=64 dnat=128 ";

/// The states whose tracked packets all have those flags. Throws Error if only some packets of a
/// state do, as with `+new`, which the first packet of a related connection has too.
inline Ranges states_with(Masked flags) {
  using enum ConnectionState;
  // The flags that a state always has, and those that it may have. Any may have snat and dnat.
  constexpr std::array<std::tuple<ConnectionState, unsigned, unsigned>, 5> kinds{
      {{fresh, 1, 0},
       {established, 2, 4 | 8},
       {related, 4, 1 | 8},
       {invalid, 16, 0},
       {untracked, 16, 0}}};
  Ranges states;
  for (const auto& [state, always, some] : kinds) {
    const unsigned perhaps = some | (always == 16 ? 0U : 64U | 128U);
    if (((flags.value ^ (always | 32U)) & flags.mask & ~perhaps) != 0) continue;
    if ((flags.mask & perhaps) != 0) {
      fail("its ct_state holds for only some packets of a connection state; innet can match +est, ",
           "+inv, +new-rel and +rel-est");
    }
    states.push_back(just(state));
  }
  return states;
}

/// A flow's fields by name. Each is taken out as it is read.
class Fields {
 public:
  /// `tcp` and its like set two fields.
  void add(std::string_view name, std::string_view value) {
    constexpr std::string_view shorthands =
        " ip=0x0800 ipv4=0x0800 icmp=0x0800/1 tcp=0x0800/6 udp=0x0800/17 sctp=0x0800/132"
        " ipv6=0x86dd icmp6=0x86dd/58 tcp6=0x86dd/6 udp6=0x86dd/17 sctp6=0x86dd/132 arp=0x0806"
        " rarp=0x8035 mpls=0x8847 mplsm=0x8848 ";
    constexpr std::string_view aliases =
        " eth_type=dl_type ip_proto=nw_proto ip_src=nw_src ip_dst=nw_dst nw_frag=ip_frag"
        " in_port_oxm=in_port tcp_src=tp_src tcp_dst=tp_dst udp_src=tp_src udp_dst=tp_dst"
        " sctp_src=tp_src sctp_dst=tp_dst icmpv6_type=icmp_type icmpv6_code=icmp_code ";
    if (value == "*") return;
    if (const auto both = look_up(name, shorthands); both && value.empty()) {
      add("dl_type", both->substr(0, 6));
      if (both->size() > 6) add("nw_proto", both->substr(7));
      return;
    }
    const auto [own, is_new] =
        values_.try_emplace(std::string(look_up(name, aliases).value_or(name)), value);
    const auto as_number = [&](std::string_view text) { return number(text, name, ~0U); };
    const bool is_type = own->first == "dl_type" || own->first == "nw_proto";
    if (!is_new && (is_type ? as_number(own->second) != as_number(value) : own->second != value)) {
      fail("the flow has two values for ", quote(own->first));
    }
  }

  std::optional<std::string> take(const std::string& name) {
    auto node = values_.extract(name);
    if (node && node.mapped().empty()) fail(name, " has no value");
    return node ? std::optional(std::move(node.mapped())) : std::nullopt;
  }

  /// The same for a field that means nothing unless the flow names `what`.
  std::optional<std::string> take(const std::string& name, bool is_named, std::string_view what) {
    auto value = take(name);
    if (value && !is_named) fail(name, " needs ", what, ", or Open vSwitch would leave it out");
    return value;
  }

  void check_all_taken() const {
    if (!values_.empty())
      fail(quote(values_.begin()->first), " is not a field that innet can match");
  }

 private:
  std::map<std::string, std::string> values_;
};

inline Packets with_ip_fields(Packets packets, Fields& fields, unsigned ip_version) {
  using enum FirewallField;
  for (const unsigned own : {4U, 6U}) {
    for (const Side side : {Side::source, Side::destination}) {
      const auto name = concat(own == 4 ? "nw" : "ipv6", side == Side::source ? "_src" : "_dst");
      const auto text = fields.take(name, ip_version == own, own == 4 ? "ip" : "ipv6");
      if (!text) continue;
      const Addresses some = addresses(*text);
      if (some.version != own) fail(name, " takes an IPv", own, " address, not ", quote(*text));
      packets = with_addresses(packets, side, some);
    }
  }
  const auto take = [&](const char* name) {
    return fields.take(name, ip_version != 0, "ip or ipv6");
  };
  if (const auto text = take("nw_ttl"))
    packets = where(packets, ttl, {just(number(*text, "TTL", 255))});
  if (const auto text = take("ip_dscp"))
    packets = where(packets, dscp, {just(number(*text, "DSCP", 63))});
  if (const auto text = take("nw_tos"))
    packets = where(packets, dscp, {just(number(*text, "TOS", 255) >> 2U)});
  if (const auto text = take("ip_frag")) {
    const auto kinds = look_up(*text, " no=00 yes=12 first=11 later=22 not_later=01 ");
    if (!kinds) fail("ip_frag is no, yes, first, later or not_later, and not ", quote(*text));
    const auto kind = [&](std::size_t end) { return static_cast<unsigned>((*kinds)[end] - '0'); };
    packets = where(packets, fragment, {{kind(0), kind(1)}});
    // So that such a flow is seen not to overlap one that tests ports.
    if (kinds == "22") packets = where(packets, transport, {just(Transport::none)});
  }
  return packets;
}

inline Packets with_transport_fields(Packets packets, Fields& fields, unsigned ip_version) {
  const auto named = fields.take("nw_proto", ip_version != 0, "ip or ipv6");
  const auto protocol = named ? number(*named, "protocol", 255) : 256;
  if (named) packets = where(packets, FirewallField::protocol, {just(protocol)});
  if (ip_version == 6) check_not_extension(protocol);
  if (ip_version == 6 && protocol == 51) fail("Open vSwitch looks past IPv6's protocol 51");

  const bool has_ports = protocol == 6 || protocol == 17 || protocol == 132;
  for (const Side side : {Side::source, Side::destination}) {
    const auto* const name = side == Side::source ? "tp_src" : "tp_dst";
    const auto text = fields.take(name, has_ports, "tcp, udp or sctp");
    const Masked port = text ? masked_number(*text, "port", 65'535) : Masked();
    if (port.mask != 0) packets = with_ports(packets, side, masked(port.value, port.mask, 16));
  }
  Masked message;
  for (const auto& [name, shift] : {std::pair("icmp_type", 8U), std::pair("icmp_code", 0U)}) {
    const auto text = fields.take(name, protocol == (ip_version == 6 ? 58 : 1), "icmp or icmp6");
    if (text)
      message = {message.value | number(*text, name, 255) << shift, message.mask | 255U << shift};
  }
  if (message.mask != 0) {
    packets = with_ports(packets, Side::source, masked(message.value, message.mask, 16));
  }
  if (const auto text = fields.take("tcp_flags", protocol == 6, "tcp")) {
    const Masked flags = masked_flags(*text, concat(flag_names, "ns=256 "), 0xfff);
    if (flags.mask > 0xff) {
      fail("tcp_flags ", quote(*text), " tests bits above the eight that innet reads; write it as ",
           "+syn-ack or 0x02/0xff");
    }
    if (flags.mask != 0) packets = with_flags(packets, flags.mask, flags.value);
  }
  return packets;
}

}  // namespace innet::detail::firewall::openflow
