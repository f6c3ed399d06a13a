#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include <innet/firewall/detail/conditions.hpp>
#include <innet/io/rules/classbench.hpp>

/// The words that firewalls' syntaxes share: numbers, addresses and names. The names are fixed
/// here, so that a file means the same on every machine.
namespace innet::detail::firewall {

using classbench::Address;
using classbench::is_among;
using classbench::words_of;

inline bool begins_with_digit(std::string_view text) {
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
}

/// Decimal, or hexadecimal after 0x. Throws Error for 010, which some tools read as 8.
inline std::uint32_t number(std::string_view text, std::string_view what, std::uint32_t largest) {
  const bool is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  const auto value = is_hexadecimal ? parse_number<std::uint32_t>(text.substr(2), 16)
                                    : parse_number<std::uint32_t>(text);
  if (!value || *value > largest) {
    fail("the ", what, " ", quote(text), " is not a whole number from 0 to ", largest);
  }
  if (!is_hexadecimal && text[0] == '0' && *value > 7) {
    fail("the ", what, " ", quote(text), " may be octal or decimal; leave out the leading 0");
  }
  return *value;
}

constexpr unsigned address_width(unsigned ip_version) { return ip_version == 6 ? 128 : 32; }

/// IPv6, or IPv4 with all four of its numbers.
inline Address ip_address(std::string_view text) {
  if (text.find(':') == std::string_view::npos && std::count(text.begin(), text.end(), '.') != 3) {
    fail(quote(text), " is not an IPv4 or IPv6 address");
  }
  return classbench::address(text);
}

/// Some addresses of one IP version.
struct Addresses {
  unsigned version;
  Ranges ranges;
  bool has_stray_bits = false;  ///< Bits beyond the prefix or mask were set, and were dropped.
};

/// Those that agree with `start` on the bits of `mask`.
inline Addresses masked_addresses(const Address& start, Uint128 mask) {
  return {start.ip_version, masked(start.value, mask, address_width(start.ip_version)),
          (start.value & ~mask) != 0};
}

/// The mask that follows an address: a prefix length, or a netmask, which may have holes.
inline Uint128 address_mask(std::string_view text, unsigned ip_version) {
  const unsigned width = address_width(ip_version);
  if (text.find_first_of(".:") == std::string_view::npos) {
    return wide_low_bits(width) & ~wide_low_bits(width - number(text, "prefix length", width));
  }
  const Address mask = ip_address(text);
  if (mask.ip_version != ip_version) fail("the mask ", quote(text), " is not IPv", ip_version);
  return mask.value;
}

/// ADDRESS, ADDRESS/LENGTH, ADDRESS/NETMASK or FIRST-LAST.
inline Addresses addresses(std::string_view text) {
  const auto end = text.find_first_of("/-", 1);
  const bool has_two = end != std::string_view::npos && text.find_first_of(".:") < end;
  const Address first = ip_address(has_two ? text.substr(0, end) : text);
  if (!has_two) return {first.ip_version, {just(first.value)}};
  const auto rest = text.substr(end + 1);
  if (text[end] == '/') return masked_addresses(first, address_mask(rest, first.ip_version));
  const Address last = ip_address(rest);
  classbench::check_same_version(first, last);
  if (first.value > last.value) fail("the range ", quote(text), " is inverted");
  return {first.ip_version, {{first.value, last.value}}};
}

/// The same, where a mask with holes would be a slip, such as wildcard bits for a netmask.
inline Addresses plain_addresses(std::string_view text) {
  if (const auto slash = text.find('/'); slash != std::string_view::npos) {
    const auto ip_version = ip_address(text.substr(0, slash)).ip_version;
    const Uint128 free = ~address_mask(text.substr(slash + 1), ip_version) &
                         wide_low_bits(address_width(ip_version));
    if ((free & (free + 1)) != 0) fail("the mask in ", quote(text), " is not a netmask");
  }
  return addresses(text);
}

/// Throws Error for the number of a header that IPv6's protocol is looked for behind.
inline void check_not_extension(std::uint32_t protocol) {
  if (protocol != 0 && protocol != 43 && protocol != 44 && protocol != 60) return;
  fail("the protocol ", protocol, " is an extension header, which innet cannot match here");
}

/// Those of `packets` that have one of the addresses on that side.
inline Packets with_addresses(const Packets& packets, Side side, const Addresses& some) {
  using enum FirewallField;
  return where(where(packets, version, {just(some.version)}),
               side == Side::source ? source : destination, some.ranges);
}

/// What a name stands for in a table such as " tcp=6 udp=17 ". Case does not matter.
inline std::optional<std::string_view> look_up(std::string_view name, std::string_view table) {
  const auto key = concat(' ', fold_name(name), '=');
  const auto found = table.find(key);
  if (found == std::string_view::npos) return std::nullopt;
  table.remove_prefix(found + key.size());
  return table.substr(0, table.find(' '));
}

/// A number, or a name from such a table.
inline std::uint32_t number_or_name(std::string_view text, std::string_view table,
                                    std::string_view what, std::uint32_t largest) {
  const auto named = begins_with_digit(text) ? text : look_up(text, table);
  if (!named) fail("the ", what, " ", quote(text), " is not one that innet knows; give its number");
  return number(*named, what, largest);
}

/// As in /etc/protocols. "ip" and "all" are left to each syntax.
inline constexpr std::string_view protocol_names =
    " tcp=6 udp=17 icmp=1 hopopt=0 igmp=2 ggp=3 ipencap=4 ip-encap=4 st=5 egp=8 igp=9 pup=12 hmp=20"
    " xns-idp=22 rdp=27 iso-tp4=29 dccp=33 xtp=36 ddp=37 idpr-cmtp=38 ipv6=41 ipv6-route=43"
    " ipv6-frag=44 idrp=45 rsvp=46 gre=47 esp=50 ipsec-esp=50 ah=51 ipsec-ah=51 skip=57"
    " ipv6-icmp=58 icmpv6=58 ipv6-nonxt=59 ipv6-opts=60 rspf=73 vmtp=81 eigrp=88 ospf=89 ospfigp=89"
    " ax.25=93 ipip=94 etherip=97 encap=98 pim=103 ipcomp=108 comp=108 vrrp=112 l2tp=115 isis=124"
    " sctp=132 fc=133 mobility-header=135 mh=135 ipv6-mh=135 udplite=136 mpls-in-ip=137 manet=138"
    " hip=139 shim6=140 wesp=141 rohc=142 ethernet=143 ";

/// The common names of /etc/services. Each has one port, whatever the protocol.
inline constexpr std::string_view service_names =
    " echo=7 discard=9 systat=11 daytime=13 netstat=15 qotd=17 chargen=19 ftp-data=20 ftp=21 ssh=22"
    " telnet=23 smtp=25 mail=25 time=37 whois=43 nicname=43 tacacs=49 domain=53 bootps=67 bootpc=68"
    " tftp=69 gopher=70 finger=79 http=80 www=80 kerberos=88 pop3=110 pop-3=110 sunrpc=111"
    " portmapper=111 auth=113 ident=113 nntp=119 ntp=123 epmap=135 netbios-ns=137 netbios-dgm=138"
    " netbios-ssn=139 imap=143 imap2=143 snmp=161 snmp-trap=162 snmptrap=162 xdmcp=177 bgp=179"
    " irc=194 ptp-event=319 ptp-general=320 ldap=389 svrloc=427 https=443 microsoft-ds=445"
    " kpasswd=464 submissions=465 smtps=465 ssmtp=465 urd=465 isakmp=500 exec=512 biff=512"
    " login=513 who=513 shell=514 cmd=514 syslog=514 printer=515 talk=517 ntalk=518 route=520"
    " router=520 uucp=540 klogin=543 kshell=544 dhcpv6-client=546 dhcpv6-server=547 afpovertcp=548"
    " rtsp=554 nntps=563 submission=587 ipp=631 ldaps=636 ldp=646 kerberos-adm=749 domain-s=853"
    " rsync=873 ftps-data=989 ftps=990 telnets=992 imaps=993 pop3s=995 socks=1080 openvpn=1194"
    " ms-sql-s=1433 ms-sql-m=1434 l2tp=1701 l2f=1701 pptp=1723 radius=1812 radius-acct=1813"
    " mqtt=1883 ssdp=1900 nfs=2049 cvspserver=2401 iscsi-target=3260 mysql=3306 ms-wbt-server=3389"
    " nut=3493 distcc=3632 svn=3690 epmd=4369 ipsec-nat-t=4500 iax=4569 munin=4949 sip=5060"
    " sip-tls=5061 xmpp-client=5222 xmpp-server=5269 mdns=5353 postgresql=5432 postgres=5432"
    " nrpe=5666 amqps=5671 amqp=5672 x11=6000 redis=6379 syslog-tls=6514 ircd=6667 ircs-u=6697"
    " http-alt=8080 webcache=8080 puppet=8140 git=9418 webmin=10000 zabbix-agent=10050"
    " zabbix-trapper=10051 nbd=10809 hkp=11371 ";

inline std::uint32_t protocol_number(std::string_view text) {
  return number_or_name(text, protocol_names, "protocol", 255);
}

inline std::uint32_t port_number(std::string_view text) {
  return number_or_name(text, service_names, "port", 65'535);
}

/// The names of iptables and of nftables, each for a TYPE or a TYPE/CODE.
inline constexpr std::string_view icmp_names =
    " echo-reply=0 pong=0 destination-unreachable=3 network-unreachable=3/0 host-unreachable=3/1"
    " protocol-unreachable=3/2 port-unreachable=3/3 fragmentation-needed=3/4"
    " source-route-failed=3/5 network-unknown=3/6 host-unknown=3/7 network-prohibited=3/9"
    " host-prohibited=3/10 tos-network-unreachable=3/11 tos-host-unreachable=3/12"
    " communication-prohibited=3/13 host-precedence-violation=3/14 precedence-cutoff=3/15"
    " source-quench=4 redirect=5 network-redirect=5/0 host-redirect=5/1 tos-network-redirect=5/2"
    " tos-host-redirect=5/3 echo-request=8 ping=8 router-advertisement=9 router-solicitation=10"
    " time-exceeded=11 ttl-exceeded=11 ttl-zero-during-transit=11/0"
    " ttl-zero-during-reassembly=11/1 parameter-problem=12 ip-header-bad=12/0"
    " required-option-missing=12/1 timestamp-request=13 timestamp-reply=14 info-request=15"
    " info-reply=16 address-mask-request=17 address-mask-reply=18 ";

inline constexpr std::string_view icmpv6_names =
    " destination-unreachable=1 no-route=1/0 communication-prohibited=1/1 beyond-scope=1/2"
    " address-unreachable=1/3 port-unreachable=1/4 failed-policy=1/5 reject-route=1/6"
    " packet-too-big=2 time-exceeded=3 ttl-exceeded=3 ttl-zero-during-transit=3/0"
    " ttl-zero-during-reassembly=3/1 parameter-problem=4 bad-header=4/0 unknown-header-type=4/1"
    " unknown-option=4/2 echo-request=128 ping=128 echo-reply=129 pong=129 mld-listener-query=130"
    " mld-listener-report=131 mld-listener-done=132 mld-listener-reduction=132"
    " router-solicitation=133 nd-router-solicit=133 router-advertisement=134 nd-router-advert=134"
    " neighbour-solicitation=135 neighbor-solicitation=135 nd-neighbor-solicit=135"
    " neighbour-advertisement=136 neighbor-advertisement=136 nd-neighbor-advert=136 redirect=137"
    " nd-redirect=137 router-renumbering=138 ind-neighbor-solicit=141 ind-neighbor-advert=142"
    " mld2-listener-report=143 ";

/// The values of `first_word` for TYPE, TYPE/CODE or a name from a table such as `icmp_names`.
inline ValueRange icmp_message(std::string_view text, std::string_view table) {
  const auto named = begins_with_digit(text) ? text : look_up(text, table);
  if (!named) fail("the ICMP type ", quote(text), " is not one that innet knows; give its number");
  const auto slash = named->find('/');
  const auto type = number(named->substr(0, slash), "ICMP type", 255);
  if (slash == std::string_view::npos) return icmp_range(type);
  const auto code = number(named->substr(slash + 1), "ICMP code", 255);
  return icmp_range(type, code, code);
}

inline constexpr std::string_view dscp_names =
    " default=0 be=0 cs0=0 lephb=1 cs1=8 af11=10 af12=12 af13=14 cs2=16 af21=18 af22=20 af23=22"
    " cs3=24 af31=26 af32=28 af33=30 cs4=32 af41=34 af42=36 af43=38 cs5=40 va=44 ef=46 cs6=48"
    " cs7=56 ";

/// Each flag's bit, as `with_flags` takes it.
inline constexpr std::string_view flag_names =
    " fin=1 syn=2 rst=4 psh=8 ack=16 urg=32 ece=64 ecn=64 cwr=128 ";

}  // namespace innet::detail::firewall
