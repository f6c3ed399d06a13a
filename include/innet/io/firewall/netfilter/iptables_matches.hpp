#pragma once

#include <string>
#include <vector>

#include <innet/io/firewall/netfilter/ipsets.hpp>
#include <innet/io/firewall/netfilter/iptables_command.hpp>

/// The packets that one of iptables' rules matches.
namespace innet::detail::firewall::netfilter {

/// What a rule may ask of the host that it runs on.
struct IptablesHost {
  const IpSets& sets;
  /// Only the host knows whether an IPv4 address that reaches INPUT is its own or a subnet's
  /// broadcast address. This says which to take it for.
  bool takes_broadcast;
};

class IptablesMatches {
 public:
  Packets packets;
  std::vector<std::string> interfaces;  ///< As in Firewall.
  bool tests_type = false;              ///< It holds only under INPUT, and for `takes_broadcast`.

  /// It reads the rule's -p at once, since other options depend on it.
  IptablesMatches(const std::vector<Option>& rule, unsigned version, IptablesHost host)
      : packets(packets_of(version)), version_(version), host_(host) {
    for (const Option& option : rule) {
      if (option.name == "-p") add_protocol(option);
    }
  }

  /// False for an option that is no match, or none that we know.
  bool add(const Option& option) {
    using enum FirewallField;
    const std::string& name = option.name;
    if (name == "-p" || name == "--comment") {
      option.value();
    } else if (name == "-m") {
      add_module(option.value());
    } else if (is_among(name, " -s -d --src-range --dst-range ")) {
      add_addresses(option);
    } else if (name == "-i" || name == "-o") {
      add_interface(option);
    } else if (is_among(name, " --sport --dport --ports ")) {
      add_ports(option);
    } else if (name == "--syn" || name == "--tcp-flags") {
      add_flags(option);
    } else if (name == "--icmp-type" || name == "--icmpv6-type") {
      add_icmp(option);
    } else if (name == "--ctstate") {
      keep(state, states(option.value()), option);
    } else if (name == "--dst-type" && version_ == 4) {
      add_types(option);
    } else if (name == "--match-set") {
      add_set(option);
    } else if (is_among(name, " --ttl-eq --ttl-lt --ttl-gt --hl-eq --hl-lt --hl-gt ")) {
      const auto value = number(option.value(), "TTL", 255);
      keep(ttl,
           name.ends_with("eq")   ? Ranges{just(value)}
           : name.ends_with("lt") ? complement({{value, 255}}, 8)
                                  : complement({{0, value}}, 8),
           option);
    } else if (name == "--dscp" || name == "--dscp-class") {
      keep(dscp, {just(number_or_name(option.value(), dscp_names, "DSCP", 63))}, option);
    } else if (name == "--length") {
      keep(length,
           {range(option.value(), [](auto text) { return number(text, "length", 65'535); })},
           option);
    } else if (name == "-f" && version_ == 4 && option.values.empty()) {
      keep(fragment, {just(Fragment::later)}, option);
    } else {
      return false;
    }
    return true;
  }

 private:
  static Ranges as_meant(Ranges values, const Option& option) {
    return option.is_negated ? complement(std::move(values), 128) : values;
  }

  void keep(FirewallField field, Ranges values, const Option& option) {
    packets = where(packets, field, as_meant(std::move(values), option));
  }

  /// VALUE, or FIRST:LAST of which either may be left out.
  template <class Read>
  static ValueRange range(std::string_view text, const Read& read) {
    const auto colon = text.find(':');
    if (colon == std::string_view::npos) return just(read(text));
    const ValueRange both_ends{colon == 0 ? 0 : read(text.substr(0, colon)),
                               colon + 1 == text.size() ? 65'535 : read(text.substr(colon + 1))};
    if (both_ends.low > both_ends.high) fail("the range ", quote(text), " is inverted");
    return both_ends;
  }

  static std::vector<std::string_view> list(std::string_view text) {
    auto items = split(text, ',');
    if (items.empty()) fail("the list ", quote(text), " is empty");
    return items;
  }

  void add_protocol(const Option& option) {
    const auto name = fold_name(option.value());
    const auto value = is_among(name, " all ip ") ? 0 : protocol_number(name);
    if (value == 0 && option.is_negated) fail("! -p ", name, " matches nothing");
    if (value == 0) return;
    packets = with_protocol(packets, as_meant({just(value)}, option));
    if (!option.is_negated) protocol_ = value;
  }

  void need_protocol(std::string_view what, std::string_view names) const {
    for (const auto name : split(names, ' ')) {
      if (protocol_ == protocol_number(name)) return;
    }
    fail(what, " needs -p ", join(split(names, ' '), " or "));
  }

  void add_module(const std::string& name) {
    if (is_among(name, " tcp udp udplite sctp dccp ")) {
      need_protocol(concat("-m ", name), name);
      packets = with_transport(packets);
    } else if (!is_among(name,
                         " multiport iprange icmp icmp6 icmpv6 state conntrack ttl hl dscp length"
                         " comment set addrtype ")) {
      fail("innet cannot reproduce the match ", quote(name));
    }
  }

  void add_addresses(const Option& option) {
    Ranges all;
    const auto items = list(option.value());
    if (option.is_negated && items.size() > 1) fail("! cannot go with a list of addresses");
    for (const auto item : items) {
      const auto some = item == "0/0" ? Addresses{version_, {{0, ~Uint128{0}}}} : addresses(item);
      if (some.version != version_) fail(quote(item), " is not IPv", version_, ", as this rule is");
      all.insert(all.end(), some.ranges.begin(), some.ranges.end());
      limits::firewall_entries.check(all.size());
    }
    const bool is_source = option.name == "-s" || option.name == "--src-range";
    keep(is_source ? FirewallField::source : FirewallField::destination, std::move(all), option);
  }

  void add_interface(const Option& option) {
    std::string_view name = option.value();
    const bool is_prefix = name.ends_with('+');
    if (is_prefix) name.remove_suffix(1);
    const bool is_in = option.name == "-i";
    keep(is_in ? FirewallField::in_interface : FirewallField::out_interface,
         {interface_range(name, is_prefix)}, option);
    if (is_in && !name.empty()) interfaces.push_back(concat(name, is_prefix ? "*" : ""));
  }

  void add_ports(const Option& option) {
    need_protocol(option.name, "tcp udp sctp dccp udplite");
    Ranges values;
    for (const auto item : list(option.value())) values.push_back(range(item, port_number));
    const auto on = [&](const Packets& some, Side side) {
      return with_ports(some, side, as_meant(values, option));
    };
    if (option.name != "--ports") {
      packets = on(packets, option.name == "--sport" ? Side::source : Side::destination);
    } else if (option.is_negated) {
      packets = on(on(packets, Side::source), Side::destination);
    } else {
      packets = either(on(packets, Side::source), on(packets, Side::destination));
    }
  }

  void add_flags(const Option& option) {
    need_protocol(option.name, "tcp");
    const auto bits = [](std::string_view names) {
      unsigned all = 0;
      for (const auto name : list(names)) {
        const auto bit = look_up(name, " fin=1 syn=2 rst=4 psh=8 ack=16 urg=32 all=63 none=0 ");
        if (!bit) fail(quote(name), " is not one of iptables' TCP flags");
        all |= number(*bit, "flag", 255);
      }
      return all;
    };
    const Option flags = option.name == "--syn" && option.values.empty()
                             ? Option{"", {"FIN,SYN,RST,ACK", "SYN"}}
                             : option;
    const auto choose = option.is_negated ? without_flags : with_flags;
    packets = choose(packets, bits(flags.value(0, 2)), bits(flags.value(1, 2)));
  }

  void add_icmp(const Option& option) {
    const bool is_ipv4 = option.name == "--icmp-type";
    if (is_ipv4 != (version_ == 4)) fail(option.name, " is not for IPv", version_);
    need_protocol(option.name, is_ipv4 ? "icmp" : "icmpv6");
    const auto text = fold_name(option.value());
    auto words =
        icmp_message(is_ipv4 && text == "any" ? "255" : text, is_ipv4 ? icmp_names : icmpv6_names);
    if (is_ipv4 && words.low >> 8U == 255) words = {0, 65'535};  // The kernel's code for any type.
    packets = with_ports(packets, Side::source, as_meant({words}, option));
  }

  static Ranges states(std::string_view names) {
    Ranges all;
    for (const auto name : list(names)) {
      const auto state = look_up(name, " new=0 established=1 related=2 invalid=3 untracked=4 ");
      if (!state) fail("innet cannot reproduce the state ", quote(name));
      all.push_back(just(number(*state, "state", 4)));
    }
    return all;
  }

  void add_types(const Option& option) {
    constexpr ValueRange multicast{0xe000'0000, 0xefff'ffff};
    constexpr ValueRange everyone = just(0xffff'ffffU);
    Ranges all;
    for (const auto item : list(option.value())) {
      const auto type = fold_name(item);
      if (!is_among(type, " local broadcast multicast "))
        fail("innet cannot reproduce the address type ", quote(item));
      if (type != "local") all.push_back(type == "multicast" ? multicast : everyone);
      if (type != (host_.takes_broadcast ? "broadcast" : "local")) continue;
      for (const ValueRange& range : complement({multicast, everyone}, 32)) all.push_back(range);
    }
    keep(FirewallField::destination, std::move(all), option);
    tests_type = true;
  }

  void add_set(const Option& option) {
    const std::string& name = option.value(0, 2);
    const auto set = host_.sets.find(name);
    if (set == host_.sets.end())
      fail("the file lacks the set ", quote(name), "; add what `ipset save` prints to it");
    if (set->second.refusal) fail("the set ", quote(name), ": ", *set->second.refusal);
    std::vector<Side> sides;
    for (const auto side : list(option.value(1, 2))) {
      if (side != "src" && side != "dst") fail(quote(side), " is neither src nor dst");
      sides.push_back(side == "src" ? Side::source : Side::destination);
    }
    const auto held = set->second.matching(packets, sides);
    packets = option.is_negated ? except(packets, held) : held;
  }

  unsigned version_;
  IptablesHost host_;
  std::uint32_t protocol_ = 0;  ///< The only one that the rule matches, or 0.
};

}  // namespace innet::detail::firewall::netfilter
