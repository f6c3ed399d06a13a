#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <innet/io/firewall/words.hpp>

/// Cisco's names, and a cursor over the words of a command.
namespace innet::detail::firewall::cisco {

inline constexpr std::string_view protocols =
    " tcp=6 udp=17 icmp=1 igmp=2 ipinip=4 igrp=9 gre=47 esp=50 ahp=51 icmpv6=58 eigrp=88 ospf=89"
    " nos=94 pim=103 pcp=108 vrrp=112 sctp=132 ";

inline constexpr std::string_view ports =
    " echo=7 discard=9 daytime=13 chargen=19 ftp-data=20 ftp=21 ssh=22 telnet=23 smtp=25 time=37"
    " nameserver=42 whois=43 tacacs=49 tacacs-ds=65 domain=53 bootps=67 bootpc=68 tftp=69 gopher=70"
    " finger=79 www=80 http=80 hostname=101 pop2=109 pop3=110 sunrpc=111 ident=113 nntp=119 ntp=123"
    " msrpc=135 netbios-ns=137 netbios-dgm=138 netbios-ss=139 snmp=161 snmptrap=162 xdmcp=177"
    " bgp=179 irc=194 dnsix=195 mobile-ip=434 https=443 pim-auto-rp=496 isakmp=500 biff=512"
    " exec=512 login=513 who=513 cmd=514 syslog=514 lpd=515 talk=517 rip=520 ripv6=521 uucp=540"
    " klogin=543 kshell=544 ldp=646 drip=3949 non500-isakmp=4500 onep-plain=15001 onep-tls=15002 ";

inline constexpr std::string_view icmp_messages =
    " echo-reply=0 unreachable=3 net-unreachable=3/0 host-unreachable=3/1 protocol-unreachable=3/2"
    " port-unreachable=3/3 packet-too-big=3/4 source-route-failed=3/5 network-unknown=3/6"
    " host-unknown=3/7 host-isolated=3/8 dod-net-prohibited=3/9 dod-host-prohibited=3/10"
    " net-tos-unreachable=3/11 host-tos-unreachable=3/12 administratively-prohibited=3/13"
    " host-precedence-unreachable=3/14 precedence-unreachable=3/15 source-quench=4 redirect=5"
    " net-redirect=5/0 host-redirect=5/1 net-tos-redirect=5/2 host-tos-redirect=5/3"
    " alternate-address=6 echo=8 router-advertisement=9 router-solicitation=10 time-exceeded=11"
    " ttl-exceeded=11/0 reassembly-timeout=11/1 parameter-problem=12 general-parameter-problem=12/0"
    " option-missing=12/1 no-room-for-option=12/2 timestamp-request=13 timestamp-reply=14"
    " information-request=15 information-reply=16 mask-request=17 mask-reply=18 traceroute=30"
    " conversion-error=31 mobile-redirect=32 ";

inline constexpr std::string_view icmpv6_messages =
    " unreachable=1 no-route=1/0 no-admin=1/1 beyond-scope=1/2 destination-unreachable=1/3"
    " port-unreachable=1/4 source-policy=1/5 reject-route=1/6 packet-too-big=2 time-exceeded=3"
    " hop-limit=3/0 reassembly-timeout=3/1 parameter-problem=4 header=4/0 next-header=4/1"
    " parameter-option=4/2 echo-request=128 echo-reply=129 mld-query=130 mld-report=131"
    " mld-reduction=132 router-solicitation=133 router-advertisement=134 nd-ns=135 nd-na=136"
    " redirect=137 router-renumbering=138 renum-command=138/0 renum-result=138/1"
    " renum-seq-number=138/255 dhaad-request=144 dhaad-reply=145 mpd-solicitation=146"
    " mpd-advertisement=147 ";

inline constexpr std::string_view precedences =
    " routine=0 priority=1 immediate=2 flash=3 flash-override=4 critical=5 internet=6 network=7 ";

inline bool is_number(std::string_view word) {
  return !word.empty() && word.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Whether a word is a keyword, or at least `least` letters of its start.
inline bool abbreviates(std::string_view word, std::string_view keyword, std::size_t least) {
  return word.size() >= least && word.size() <= keyword.size() &&
         keyword.starts_with(fold_name(word));
}

inline bool is_protocol(std::string_view word) {
  return look_up(word, protocols) || is_among(fold_name(word), " ip ipv4 ipv6 object-group ");
}

/// The words of a command. They refer to its text.
class Words {
 public:
  /// Drops a comment after `!`, counts of matches in brackets, and what a pager leaves.
  explicit Words(std::string_view text) {
    bool is_bracketed = false;
    for (const auto word : words_of(text, " \t,\b")) {
      if (word.starts_with('!')) break;
      is_bracketed = is_bracketed || word.starts_with('(') || word.starts_with('[');
      if (!is_bracketed && word != "--More--") words_.push_back(word);
      is_bracketed = is_bracketed && !word.ends_with(')') && !word.ends_with(']');
    }
  }

  std::span<const std::string_view> rest() const { return std::span(words_).subspan(next_); }
  bool empty() const { return rest().empty(); }

  /// Empty past the end.
  std::string_view peek(std::size_t ahead = 0) const {
    return ahead < rest().size() ? rest()[ahead] : "";
  }

  std::string_view take(std::string_view what) {
    if (empty()) fail("the line ends where ", what, " should be");
    return words_[next_++];
  }

  /// Takes the next word if it is the keyword, or at least `least` letters of it.
  bool takes(std::string_view keyword, std::size_t least = SIZE_MAX) {
    const bool is_there = abbreviates(peek(), keyword, std::min(least, keyword.size()));
    next_ += is_there ? 1 : 0;
    return is_there;
  }

  void check_end() const {
    if (!empty()) fail(quote(peek()), " is not a condition that innet can match here");
  }

 private:
  std::vector<std::string_view> words_;
  std::size_t next_ = 0;
};

/// A command, or the part of it that is read later.
struct Line {
  std::string text;
  std::size_t place;
};

/// `eq`, `neq`, `lt`, `gt` or `range` with its values of `width` bits, if one is next.
inline std::optional<Ranges> comparison(Words& words, std::string_view names, std::string_view what,
                                        unsigned width) {
  const auto largest = (1U << width) - 1;
  const auto value = [&] {
    return number_or_name(words.take(concat("a ", what)), names, what, largest);
  };
  const auto list = [&] {
    Ranges values{just(value())};
    while (is_number(words.peek()) || look_up(words.peek(), names)) values.push_back(just(value()));
    return values;
  };
  if (words.takes("eq")) return list();
  if (words.takes("neq")) return complement(list(), width);
  if (words.takes("lt")) return complement({{value(), largest}}, width);
  if (words.takes("gt")) return complement({{0, value()}}, width);
  if (!words.takes("range", 2)) return std::nullopt;
  const auto low = value();
  const auto high = value();
  if (low > high) fail("the range ", low, " ", high, " is inverted");
  return Ranges{{low, high}};
}

}  // namespace innet::detail::firewall::cisco
