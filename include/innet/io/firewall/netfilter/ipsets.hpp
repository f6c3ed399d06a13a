#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <innet/io/firewall/netfilter/ruleset.hpp>
#include <innet/io/firewall/netfilter/shell_words.hpp>

/// The sets of `ipset save`, for iptables' `-m set`.
namespace innet::detail::firewall::netfilter {

class IpSet {
 public:
  std::optional<std::string> refusal;  ///< It counts only if a rule that is reached uses the set.
  bool expires = false;

  /// `words` are those after `create NAME`.
  void create(const Words& words) {
    const std::string& type = words.at(0);
    const auto colon = type.find(':');
    for (const auto part : split(std::string_view(type).substr(colon + 1), ',')) {
      if (colon == std::string::npos || !is_among(part, " ip net port ") || is_port_.size() == 3)
        fail("innet cannot reproduce a set of type ", quote(type));
      is_port_.push_back(part == "port");
    }
    if (is_port_.empty()) fail(quote(type), " is not a type of set");
    version_ = type == "bitmap:port" ? 0 : 4;
    for (std::size_t w = 1; w + 1 < words.size(); ++w) {
      if (words[w] == "family" && is_among(words[w + 1], " inet6 ipv6 ")) version_ = 6;
      expires = expires || (words[w] == "timeout" && words[w + 1] != "0");
      if (words[w] == "bitmask") fail("innet cannot reproduce a set with a bitmask");
    }
    if (std::count(words.begin(), words.end(), "-6") > 0) version_ = 6;
    if (const auto mask = std::find(words.begin(), words.end() - 1, "netmask");
        mask != words.end() - 1) {
      ignored_bits_ = ~address_mask(mask[1], version_) & wide_low_bits(address_width(version_));
    }
  }

  /// `words` are those after `add NAME`.
  void add(const Words& words) {
    const auto parts = split(words.at(0), ',');
    if (parts.size() != is_port_.size()) fail(quote(words[0]), " does not fit the set's type");
    Member member;
    for (std::size_t p = 0; p < parts.size(); ++p)
      member.parts[p] = is_port_[p] ? ports(parts[p], member) : address_range(parts[p]);
    for (std::size_t w = 1; w < words.size(); ++w) {
      member.is_exception = member.is_exception || words[w] == "nomatch";
      if (words[w] == "comment") ++w;
    }
    if (member.is_exception && parts.size() > 1)
      fail("innet reproduces nomatch only in a set of type hash:net");
    has_exceptions_ = has_exceptions_ || member.is_exception;
    has_ranges_ = has_ranges_ || parts[0].find('-') != std::string_view::npos;
    if (has_exceptions_ && has_ranges_) fail("give prefixes, not ranges, in a set with nomatch");
    limits::firewall_entries.check(members_.size() + 1);
    members_.push_back(member);
  }

  void flush() { members_.clear(); }

  /// 0 for a set of ports alone.
  unsigned version() const { return version_; }

  /// Those of `packets` that are in the set. `sides` has one for each part of a member.
  Packets matching(const Packets& packets, const std::vector<Side>& sides) const {
    if (sides.size() < is_port_.size()) fail("the set needs ", is_port_.size(), " of src and dst");
    if (is_port_ == std::vector{false})
      return with_addresses(packets, sides[0], {version_, addresses_held()});
    Packets held;
    for (const Member& member : members_) {
      Packets own = packets_of(version_);
      for (std::size_t p = 0; p < is_port_.size(); ++p) {
        own = is_port_[p]
                  ? with_ports(with_protocol(own, member.protocol ? Ranges{just(*member.protocol)}
                                                                  : Ranges{tcp, udp}),
                               sides[p], {member.parts[p]})
                  : with_addresses(own, sides[p], {version_, {member.parts[p]}});
      }
      held = either(std::move(held), own);
    }
    return both(packets, held);
  }

 private:
  struct Member {
    std::array<ValueRange, 3> parts{};
    std::optional<std::uint32_t> protocol;  ///< A set of ports alone is for both TCP and UDP.
    bool is_exception = false;
  };

  ValueRange address_range(std::string_view text) const {
    const Addresses some = addresses(text);
    if (some.version != version_ || some.ranges.size() != 1)
      fail(quote(text), " is not an IPv", version_, " address, prefix or range");
    return {some.ranges[0].low & ~ignored_bits_, some.ranges[0].high | ignored_bits_};
  }

  /// [PROTOCOL:]PORT[-PORT]
  ValueRange ports(std::string_view text, Member& member) const {
    const auto colon = text.find(':');
    const auto name = colon == std::string_view::npos ? "tcp" : text.substr(0, colon);
    if (!is_among(name, " tcp udp sctp udplite 6 17 132 136 "))
      fail("innet reproduces a set's ports only for TCP, UDP, SCTP and UDP-Lite");
    if (version_ != 0) member.protocol = protocol_number(name);
    text.remove_prefix(colon + 1);
    const auto dash = text.find('-');
    if (dash == std::string_view::npos || !begins_with_digit(text)) return just(port_number(text));
    const auto first = port_number(text.substr(0, dash));
    const auto last = port_number(text.substr(dash + 1));
    return {std::min(first, last), std::max(first, last)};
  }

  /// The longest prefix that holds an address says whether it is in the set.
  Ranges addresses_held() const {
    std::map<Uint128, std::array<Ranges, 2>, std::greater<>> by_size;
    for (const Member& member : members_) {
      const ValueRange range = member.parts[0];
      by_size[has_exceptions_ ? range.high - range.low : 0][member.is_exception ? 1 : 0].push_back(
          range);
    }
    Ranges held;
    for (const auto& [size, kinds] : by_size) {
      held.insert(held.end(), kinds[0].begin(), kinds[0].end());
      if (kinds[1].empty()) continue;
      held = complement(std::move(held), 128);
      held.insert(held.end(), kinds[1].begin(), kinds[1].end());
      held = complement(std::move(held), 128);
    }
    return held;
  }

  std::vector<bool> is_port_;  ///< For each part of a member. The others are addresses.
  unsigned version_ = 4;
  Uint128 ignored_bits_ = 0;
  std::vector<Member> members_;
  bool has_exceptions_ = false;
  bool has_ranges_ = false;
};

using IpSets = std::map<std::string, IpSet, std::less<>>;

/// Runs one of ipset's commands.
inline void run_ipset(IpSets& sets, Words words, std::size_t line) {
  std::erase_if(words,
                [](const auto& word) { return is_among(word, " -exist --exist -! -q -quiet "); });
  const auto is = [&](std::string_view names) {
    return !words.empty() && is_among(words[0], names);
  };
  if (is(" save list -S -L ")) return;
  if (is(" flush -F destroy -X ")) {
    auto [first, end] =
        words.size() > 1 ? sets.equal_range(words[1]) : std::pair(sets.begin(), sets.end());
    if (is(" destroy -X ")) first = sets.erase(first, end);
    for (; first != end; ++first) first->second.flush();
    return;
  }
  const bool creates = is(" create -N ");
  if (words.size() < 3 || !(creates || is(" add -A "))) {
    fail("innet reads ipset's create NAME TYPE, add NAME MEMBER, flush and destroy; ",
         "put what `ipset save` prints here");
  }
  if (creates && sets.contains(words[1])) return;
  if (!creates && !sets.contains(words[1])) fail("no line creates the set ", quote(words[1]));
  IpSet& set = sets[words[1]];
  words.erase(words.begin(), words.begin() + 2);
  try {
    if (!set.refusal) creates ? set.create(words) : set.add(words);
  } catch (const Error& error) {
    set.refusal = concat("line ", line, ": ", error.what());
  }
}

}  // namespace innet::detail::firewall::netfilter
