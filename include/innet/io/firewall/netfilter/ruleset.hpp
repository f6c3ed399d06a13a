#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include <innet/firewall/detail/chains.hpp>
#include <innet/io/firewall/words.hpp>

/// What iptables and nftables share. See docs/reference/netfilter.md.
namespace innet::detail::firewall::netfilter {

/// In the order in which a packet meets them.
enum class Hook { ingress, prerouting, input, forward, output, postrouting, egress };

inline constexpr std::array<std::string_view, 7> hook_names{
    "ingress", "prerouting", "input", "forward", "output", "postrouting", "egress"};

inline std::optional<Hook> hook_named(std::string_view name) {
  const auto* const found = std::find(hook_names.begin(), hook_names.end(), fold_name(name));
  if (found == hook_names.end()) return std::nullopt;
  return static_cast<Hook>(found - hook_names.begin());
}

/// Where a chain is, and what it does beside deciding.
struct ChainFacts {
  std::string table;
  unsigned version = 0;        ///< 4, 6, or 0 for both.
  std::optional<Hook> hook{};  ///< A user's chain has none.
  int priority = 0;
  std::optional<Access> policy{};  ///< If the file states it.
  std::size_t policy_line = 0;
  std::vector<std::string> devices{};  ///< For ingress and egress, if the file names them.
  bool is_nat = false;
  bool has_rules = false;   ///< Even ones that decide nothing.
  FieldSet writes{};        ///< The fields that its rules change.
  std::string writer{};     ///< The place of the first such rule.
  std::string type_test{};  ///< The place of its first test of the destination's type.
};

/// A rule that matches only at times, as one with a rate limit does. It is read as if it always
/// did, which is right if a chain that it enters or leaves decides nothing.
struct Doubt {
  std::size_t chain;   ///< The rule's.
  std::size_t silent;  ///< The one that must decide nothing.
  std::string refusal;
};

/// All the chains of a file.
struct Ruleset {
  std::vector<Chain> chains;
  std::vector<ChainFacts> facts;  ///< For each chain.
  std::vector<std::size_t> lines;
  std::vector<std::string> notes;
  bool tracks = false;                  ///< Some rule needs connection tracking.
  bool translates = false;              ///< Some rule does NAT.
  bool translates_destination = false;  ///< Of a connection's first packet.
  std::size_t boxes = 0;                ///< In all rules.
  std::vector<Doubt> doubts;
  std::string place;  ///< Of the rule in hand.

  std::size_t add_chain(std::string name, ChainFacts own) {
    limits::rules.check(chains.size() + 1);
    chains.push_back({std::move(name)});
    facts.push_back(std::move(own));
    return chains.size() - 1;
  }

  void add_rule(std::size_t chain, ChainRule rule) {
    boxes += rule.packets.size();
    chains[chain].rules.push_back(std::move(rule));
  }

  /// `what` may keep the rule that was last added to the chain from matching.
  void doubt_last_rule(std::size_t chain, std::string_view what) {
    const ChainRule& rule = chains[chain].rules.back();
    doubts.push_back({chain, rule.kind == ChainRule::Kind::jump ? rule.chain : chain,
                      concat(place, ": innet cannot reproduce ", what, " on a rule that decides")});
  }

  /// Runs `read`, which adds a rule. An Error from it counts only if the chain is reached.
  template <class Read>
  void try_rule(std::size_t chain, std::string own_place, const Read& read) {
    place = std::move(own_place);
    try {
      read();
    } catch (const Error& error) {
      if (!chains[chain].refusal) chains[chain].refusal = concat(place, ": ", error.what());
    }
    at_place(place, [&] { limits::chain_entries.check(boxes); });
  }

  void note_expiry(std::string_view set) {
    notes.push_back(concat("members of the set ", quote(set), " may expire, but innet keeps them"));
  }

  void add_writer(std::size_t chain, FieldSet fields, const std::string& its_place) {
    if (facts[chain].writes.empty()) facts[chain].writer = its_place;
    facts[chain].writes = facts[chain].writes | fields;
  }

  /// Notes what a match or a target of iptables does to packets, whether or not we can reproduce
  /// it. nftables' rules may hold these too.
  void add_extension(std::size_t chain, std::string_view name, const std::string& its_place) {
    using enum FirewallField;
    const bool is_nat = is_among(name, " DNAT SNAT MASQUERADE REDIRECT NETMAP ");
    translates_destination = translates_destination || is_among(name, " DNAT REDIRECT NETMAP ");
    translates = translates || is_nat;
    tracks = tracks || is_nat ||
             is_among(name,
                      " state conntrack connmark connlimit connbytes connlabel helper socket"
                      " CONNMARK CONNSECMARK CT SYNPROXY TPROXY ");
    if (is_among(name, " TTL HL ")) add_writer(chain, {ttl}, its_place);
    if (is_among(name, " DSCP TOS ")) add_writer(chain, {dscp}, its_place);
    if (is_among(name, " SNPT DNPT ")) add_writer(chain, {source, destination}, its_place);
  }
};

/// Every packet of a version, or of both for 0.
inline Packets packets_of(unsigned ip_version) {
  return ip_version == 0 ? every_packet() : Packets{PacketBox(ip_version)};
}

/// Those for which the kernel finds one of the protocols. It finds none in a later fragment of IPv6
/// that goes on with another extension header.
inline Packets with_protocol(const Packets& packets, const Ranges& values) {
  using enum FirewallField;
  const Ranges extensions{just(0), {43, 44}, just(51), just(60)};
  auto kept = where(packets, protocol, values);
  const auto hidden = where(where(where(kept, version, {just(6)}), protocol, extensions), fragment,
                            {just(Fragment::later)});
  return hidden.empty() ? kept : except(kept, hidden);
}

}  // namespace innet::detail::firewall::netfilter
