#pragma once

#include <bitset>
#include <functional>
#include <string>

#include <innet/io/firewall/netfilter/nft_fields.hpp>
#include <innet/io/json/json.hpp>

/// The parts of a packet that nftables' rules read.
namespace innet::detail::firewall::netfilter {

/// The left side of a match.
struct Key {
  enum class Type { number, flags, port, address, name, index };  ///< The last two are interfaces.

  std::string name;  ///< As in nft's own syntax.
  Type type;
  unsigned width;
  /// Those of the packets that have this part, with one of the values in it.
  std::function<Packets(const Packets&, const Ranges&)> keep;
  std::string_view names{};  ///< A table for `look_up`.

  Ranges all() const { return {{0, wide_low_bits(width)}}; }
};

/// A key that is one of our fields, in packets of a version, or of both for 0.
inline Key plain_key(std::string name, Key::Type type, unsigned width, FirewallField field,
                     unsigned ip_version = 0, std::string_view names = {}) {
  return {std::move(name), type, width,
          [=](const Packets& packets, const Ranges& values) {
            return where(both(packets, packets_of(ip_version)), field, values);
          },
          names};
}

/// A key whose every value stands for one of a field's: `codes` has the first, then the second.
inline Key coded_key(std::string name, Key::Type type, FirewallField field,
                     std::vector<std::pair<unsigned, unsigned>> codes, std::string_view names) {
  return {std::move(name), type, 16,
          [field, codes = std::move(codes)](const Packets& packets, const Ranges& values) {
            Ranges own;
            for (const auto& [theirs, ours] : codes) {
              if (holds(values, theirs)) own.push_back(just(ours));
            }
            return where(packets, field, own);
          },
          names};
}

inline std::optional<Key> ip_key(const std::string& name) {
  using enum FirewallField;
  using Type = Key::Type;
  const unsigned own = name.starts_with("ip6") ? 6 : 4;
  const auto part = name.substr(name.find(' ') + 1);
  if (part == "saddr" || part == "daddr")
    return plain_key(name, Type::address, address_width(own), part[0] == 's' ? source : destination,
                     own);
  if (name == "ip ttl" || name == "ip6 hoplimit") return plain_key(name, Type::number, 8, ttl, own);
  if (part == "dscp") return plain_key(name, Type::number, 6, dscp, own, dscp_names);
  if (name == "ip length") return plain_key(name, Type::number, 16, length, 4);
  if (name == "ip6 length") return Key{name, Type::number, 16, with_payload_length};
  if (name == "ip protocol") return plain_key(name, Type::number, 8, protocol, 4, protocol_names);
  if (name == "ip6 nexthdr") return Key{name, Type::number, 8, with_next_header, protocol_names};
  if (name == "ip frag-off") return Key{name, Type::number, 16, with_fragment_word};
  return std::nullopt;
}

/// nft adds a test of the IP version to one of ICMP, and leaves it out when it prints the rule. It
/// adds none if the family or an earlier match has settled the version or the protocol.
inline Key icmp_key(const std::string& name, const Packets& so_far) {
  const bool is_ipv6 = name.starts_with("icmpv6");
  const bool is_type = name.ends_with("type");
  const Ranges own{just(is_ipv6 ? 58 : 1)};
  const auto usual = packets_of(is_ipv6 ? 6 : 4);
  const bool is_settled =
      both(so_far, usual).empty() || where(so_far, FirewallField::protocol, own) == so_far;
  const auto scope = is_settled ? every_packet() : usual;
  const auto keep = [=](const Packets& packets, const Ranges& values) {
    Ranges words;
    for (const auto& [low, high] : values) {
      if (is_type) words.push_back({low << 8U, high << 8U | 255U});
      for (Uint128 type = 0; !is_type && type < 256; ++type)
        words.push_back({type << 8U | low, type << 8U | high});
    }
    return with_ports(with_protocol(both(packets, scope), own), Side::source, words);
  };
  const std::string_view codes =
      is_ipv6 ? " no-route=0 admin-prohibited=1 addr-unreachable=3 port-unreachable=4"
                " policy-fail=5 reject-route=6 "
              : " net-unreachable=0 host-unreachable=1 prot-unreachable=2 port-unreachable=3"
                " frag-needed=4 net-prohibited=9 host-prohibited=10 admin-prohibited=13 ";
  return {name, Key::Type::number, 8, keep, !is_type ? codes : is_ipv6 ? icmpv6_names : icmp_names};
}

inline std::optional<Key> payload_key(const std::string& header, const std::string& part,
                                      const Packets& so_far) {
  const auto name = concat(header, ' ', part);
  if (header == "ip" || header == "ip6") return ip_key(name);
  if (is_among(header, " icmp icmpv6 ") && is_among(part, " type code "))
    return icmp_key(name, so_far);
  if (name == "tcp flags") {
    const auto keep = [](const Packets& packets, const Ranges& values) {
      std::bitset<256> wanted;
      for (unsigned flags = 0; flags < 256; ++flags) wanted[flags] = holds(values, flags);
      return with_any_flags(packets, wanted);
    };
    return Key{name, Key::Type::flags, 8, keep, flag_names};
  }
  if (!is_among(header, " th tcp udp udplite sctp dccp ") || !is_among(part, " sport dport "))
    return std::nullopt;
  const auto own = header == "th" ? ValueRange{0, 255} : just(protocol_number(header));
  const Side side = part == "sport" ? Side::source : Side::destination;
  const auto keep = [=](const Packets& packets, const Ranges& values) {
    return with_ports(where(packets, FirewallField::protocol, {own}), side, values);
  };
  return Key{name, Key::Type::port, 16, keep, service_names};
}

inline std::optional<Key> meta_key(const std::string& name) {
  using enum FirewallField;
  using Type = Key::Type;
  if (is_among(name, " iif iifname oif oifname ")) {
    return plain_key(name, name.ends_with("name") ? Type::name : Type::index, 120,
                     name[0] == 'i' ? in_interface : out_interface);
  }
  if (name == "l4proto") return Key{name, Type::number, 8, with_protocol, protocol_names};
  if (name == "length") return plain_key(name, Type::number, 32, length);
  if (name == "nfproto")
    return coded_key(name, Type::number, version, {{2, 4}, {10, 6}}, " ipv4=2 ipv6=10 ");
  if (name != "protocol") return std::nullopt;
  return coded_key("meta protocol", Type::number, version, {{0x800, 4}, {0x86dd, 6}},
                   " ip=0x800 ip6=0x86dd arp=0x806 vlan=0x8100 8021q=0x8100 8021ad=0x88a8 ");
}

/// The one name of an object such as {"accept": null}.
inline std::string kind_of(const JsonView& json) {
  const auto names = json.names();
  if (names.size() != 1) json.refuse("must have one member");
  return std::string(names[0]);
}

/// `so_far` is what the rule's earlier matches leave. Throws Error for what we cannot read.
inline Key key_of(const JsonView& json, const Packets& so_far) {
  const auto kind = kind_of(json);
  const auto word = [&](std::string_view member) {
    const bool is_there = is_among(kind, " payload meta ct exthdr ") && json[kind].find(member);
    return is_there ? json[kind][member].spelling() : "";
  };
  auto name = kind == "payload" ? "" : kind;
  for (const auto part : split("tunnel protocol base offset len name key field", ' ')) {
    if (const auto own = word(part); !own.empty()) append(name, name.empty() ? "" : " ", own);
  }
  std::optional<Key> key;
  if (kind == "payload" && word("tunnel").empty())
    key = payload_key(word("protocol"), word("field"), so_far);
  if (name == "th 0 16") key = payload_key("th", "sport", so_far);
  if (name == "th 16 16") key = payload_key("th", "dport", so_far);
  if (name == "th 0 32") key = Key{name, Key::Type::number, 32, with_port_pair};
  if (kind == "meta") key = meta_key(word("key"));
  if (name == "exthdr frag frag-off") key = Key{name, Key::Type::number, 13, with_fragment_offset};
  if (name == "ct state") {
    key = coded_key(name, Key::Type::flags, FirewallField::state,
                    {{8, 0}, {2, 1}, {4, 2}, {1, 3}, {64, 4}},
                    " invalid=1 established=2 related=4 new=8 untracked=64 ");
  }
  if (!key) fail("innet cannot reproduce a match on ", quote(name));
  return *std::move(key);
}

}  // namespace innet::detail::firewall::netfilter
