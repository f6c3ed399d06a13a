#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <innet/io/firewall/cisco_words.hpp>

/// What an entry of a Cisco access list matches.
namespace innet::detail::firewall::cisco {

/// An object group.
struct Group {
  bool is_network;  ///< Otherwise it is of services.
  std::vector<Line> members{};
};
using Groups = std::map<std::string, Group, std::less<>>;

class EntryReader {
 public:
  /// `groups` must outlive it.
  EntryReader(unsigned ip_version, const Groups& groups) : version_(ip_version), groups_(groups) {}

  /// `words` are those after `permit` or `deny`.
  Packets read(Words words) {
    protocol_.reset();
    Packets packets{PacketBox(version_)};
    const bool is_standard = !is_protocol(words.peek()) && !is_number(words.peek());
    if (is_standard) {
      packets = with_addresses(packets, Side::source, end_point(words, true));
    } else {
      packets = words.takes("object-group") ? group(words, false) : of_protocol(words);
      for (const Side side : {Side::source, Side::destination}) {
        packets = words.takes("object-group") ? within_group(packets, side, group(words, true))
                                              : with_addresses(packets, side, end_point(words));
        packets = with_own_ports(packets, side, words);
      }
      packets = with_options(std::move(packets), words);
    }
    takes_log(words);
    words.check_end();
    return packets;
  }

 private:
  Packets of_protocol(Words& words) {
    Packets all{PacketBox(version_)};
    const auto name = fold_name(words.take("a protocol"));
    protocol_.reset();
    if (name == "ip" || name == concat("ipv", version_)) return all;
    protocol_ =
        version_ == 6 && name == "icmp" ? 58 : number_or_name(name, protocols, "protocol", 255);
    if (protocol_ == 0U) fail("the protocol 0 may mean any protocol; write ip or ipv6 for that");
    if (version_ == 6) check_not_extension(*protocol_);
    return where(all, FirewallField::protocol, {just(*protocol_)});
  }

  Addresses of_version(Addresses some, std::string_view word) const {
    if (some.version != version_) fail(quote(word), " is not IPv", version_, ", as its list is");
    return some;
  }

  Addresses host(std::string_view word) const {
    const Address one = ip_address(word);
    return of_version({one.ip_version, {just(one.value)}}, word);
  }

  /// `any`, `host ADDRESS`, a prefix, or an address and its wildcard bits.
  Addresses end_point(Words& words, bool may_lack_wildcard = false) const {
    const Uint128 all = wide_low_bits(address_width(version_));
    if (words.takes("any")) return {version_, {{0, all}}};
    if (words.takes("host")) return host(words.take("an address"));
    const auto word = words.take("an address");
    if (word.find_first_of(".:") == std::string_view::npos) {
      fail(quote(word), " is not a protocol, an address or a condition that innet knows here");
    }
    if (word.find('/') != std::string_view::npos) return of_version(addresses(word), word);
    if (words.takes("wildcard")) words.takes("bits");  // As `show access-lists` has it.
    if (may_lack_wildcard && !begins_with_digit(words.peek())) return host(word);
    const auto bits = words.take("the wildcard bits");
    if (bits.find_first_of(".:") == std::string_view::npos) {
      fail(quote(word), " needs host before it, or wildcard bits after it");
    }
    const Uint128 start = host(word).ranges[0].low;
    const Uint128 mask = all & ~host(bits).ranges[0].low;
    if ((mask & (mask + 1)) == 0 && (start & ~mask) != 0) {
      fail(quote(bits), " looks like a netmask, and IOS takes wildcard bits, as in 0.0.0.255");
    }
    return masked_addresses({version_, start}, mask);
  }

  Packets with_own_ports(const Packets& packets, Side side, Words& words) const {
    if (protocol_ != 6U && protocol_ != 17U && protocol_ != 132U) return packets;
    const auto values = comparison(words, ports, "port", 16);
    return values ? with_ports(packets, side, *values) : packets;
  }

  Packets with_icmp_message(const Packets& packets, Words& words) const {
    const auto names = version_ == 6 ? icmpv6_messages : icmp_messages;
    if (protocol_ != (version_ == 6 ? 58U : 1U)) return packets;
    if (!is_number(words.peek()) && !look_up(words.peek(), names)) return packets;
    std::string message(words.take("a type"));
    if (is_number(message) && is_number(words.peek())) append(message, '/', words.take("a code"));
    return with_ports(packets, Side::source, {icmp_message(message, names)});
  }

  /// After `match-any` or `match-all`.
  static Packets with_signed_flags(const Packets& packets, Words& words, bool needs_all) {
    Packets kept = needs_all ? packets : Packets();
    do {
      const auto word = words.take("a flag");
      const bool is_set = word.starts_with('+');
      if (!is_set && !word.starts_with('-')) fail(quote(word), " is not a flag such as +syn");
      const auto flag = number_or_name(word.substr(1), flag_names, "flag", 255);
      const auto meeting = with_flags(needs_all ? kept : packets, flag, is_set ? flag : 0);
      kept = needs_all ? meeting : either(kept, meeting);
    } while (words.peek().find_first_of("+-") == 0);
    return kept;
  }

  /// A word after `log` that is no keyword is a tag for the message.
  static bool takes_log(Words& words) {
    if (!words.takes("log") && !words.takes("log-input")) return false;
    constexpr std::string_view keywords =
        " established fragments fin syn rst psh ack urg ece cwr routing undetermined-transport"
        " mobility auth hbh dest-option ";
    if (words.rest().size() == 1 && !is_among(fold_name(words.peek()), keywords)) words.take("");
    return true;
  }

  Packets with_options(Packets packets, Words& words) const {
    using enum FirewallField;
    const bool is_tcp = protocol_ == 6U;
    unsigned bare_flags = 0;  // Any one of them is enough.
    for (packets = with_icmp_message(packets, words); !words.empty();) {
      if (is_tcp && words.takes("established", 3)) {
        bare_flags |= 0x14U;  // ACK and RST.
      } else if (is_tcp && look_up(words.peek(), flag_names)) {
        bare_flags |= number_or_name(words.take("a flag"), flag_names, "flag", 255);
      } else if (is_tcp && words.takes("match-any")) {
        packets = with_signed_flags(packets, words, false);
      } else if (is_tcp && words.takes("match-all")) {
        packets = with_signed_flags(packets, words, true);
      } else if (words.takes("fragments", 4)) {
        packets = where(packets, fragment, {just(Fragment::later)});
      } else if (words.takes("dscp")) {
        const auto value = number_or_name(words.take("a DSCP"), dscp_names, "DSCP", 63);
        packets = where(packets, dscp, {just(value)});
      } else if (words.takes("precedence")) {
        const auto value = number_or_name(words.take("a precedence"), precedences, "precedence", 7);
        packets = where(packets, dscp, {{value << 3U, value << 3U | 7U}});
      } else if (words.takes("ttl")) {
        const auto values = comparison(words, "", "TTL", 8);
        packets = where(packets, ttl,
                        values ? *values : Ranges{just(number(words.take("a TTL"), "TTL", 255))});
      } else if (!takes_log(words)) {
        break;
      }
    }
    return bare_flags == 0 ? packets : without_flags(packets, bare_flags, 0);
  }

  static Packets within_group(const Packets& packets, Side side, const Packets& sources) {
    Ranges ranges;
    for (const PacketBox& box : sources) ranges.push_back(box[FirewallField::source]);
    return with_addresses(packets, side, {4, ranges});
  }

  /// The packets of the group that is named next. A network's addresses are their sources.
  const Packets& group(Words& words, bool is_network) {
    const std::string name(words.take("the name of a group"));
    const auto found = groups_.find(name);
    if (version_ != 4 || found == groups_.end() || found->second.is_network != is_network) {
      fail("the file has no IPv", version_, is_network ? " network" : " service", " group ",
           quote(name));
    }
    const auto [own, is_new] = read_groups_.try_emplace(name);
    if (own->second) return *own->second;
    if (!is_new) fail("the group ", quote(name), " contains itself");
    limits::chain_depth.check(++depth_);
    const auto entrys_protocol = protocol_;
    Packets packets;
    for (const Line& line : found->second.members) {
      at_place(concat("line ", line.place), [&] {
        Words member(line.text);
        const Packets more = member.takes("group-object") ? group(member, is_network)
                             : is_network                 ? network(member)
                                                          : service(member);
        member.check_end();
        held_.add(more.size());
        packets = either(std::move(packets), more);
      });
    }
    if (packets.empty()) fail("the group ", quote(name), " is empty, and devices differ on that");
    protocol_ = entrys_protocol;
    --depth_;
    return own->second.emplace(std::move(packets));
  }

  /// Unlike an entry, a group has netmasks.
  Packets network(Words& words) const {
    Packets all{PacketBox(4)};
    if (words.takes("any")) return all;
    const bool is_range = words.takes("range");
    words.takes("host");
    std::string text(words.take("an address"));
    if (!words.empty()) {
      const auto more = words.take("a mask");
      append(text, is_range ? "-" : more.starts_with('/') ? "" : "/", more);
    }
    return with_addresses(all, Side::source, of_version(plain_addresses(text), text));
  }

  Packets service(Words& words) {
    const bool is_both = words.takes("tcp-udp");
    if (is_both) protocol_ = 6;
    Packets packets =
        is_both ? where({PacketBox(4)}, FirewallField::protocol, {tcp, udp}) : of_protocol(words);
    if (protocol_ != 6U && protocol_ != 17U) return with_icmp_message(packets, words);
    const auto narrow = [&](Side side) {
      auto values = comparison(words, ports, "port", 16);
      if (!values) values = {just(number_or_name(words.take("a port"), ports, "port", 65'535))};
      packets = with_ports(packets, side, *values);
    };
    if (words.takes("source")) narrow(Side::source);
    if (!words.empty()) narrow(Side::destination);
    return packets;
  }

  unsigned version_;
  const Groups& groups_;
  std::optional<std::uint32_t> protocol_;  ///< Of the entry or member in hand, if it has just one.
  std::map<std::string, std::optional<Packets>> read_groups_;  ///< Nothing while one is being read.
  std::size_t depth_ = 0;
  Tally held_{limits::chain_entries};
};

}  // namespace innet::detail::firewall::cisco
