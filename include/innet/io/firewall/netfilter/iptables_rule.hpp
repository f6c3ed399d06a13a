#pragma once

#include <map>
#include <optional>
#include <string>

#include <innet/io/firewall/netfilter/iptables_matches.hpp>

/// What one of iptables' rules does.
namespace innet::detail::firewall::netfilter {

/// The chains that a rule may jump to, each with its position in the Ruleset.
using UserChains = std::map<std::string, std::size_t>;

/// Targets after which the next rule is tried.
inline constexpr std::string_view passing_targets =
    " LOG NFLOG ULOG TRACE AUDIT MARK CONNMARK HMARK SECMARK CONNSECMARK CLASSIFY CHECKSUM TCPMSS"
    " TCPOPTSTRIP ECN TTL HL DSCP TOS CT NOTRACK SET IDLETIMER RATEEST LED TEE ";

/// Sets the kind of `rule`, and the chain that it calls. False if it decides nothing.
inline bool read_target(const Command& command, const UserChains& chains, ChainRule& rule) {
  using enum ChainRule::Kind;
  const auto is_target = [](const Option& one) { return one.name == "-j" || one.name == "-g"; };
  const auto target = std::find_if(command.rule.begin(), command.rule.end(), is_target);
  if (target == command.rule.end()) return false;
  if (std::any_of(target + 1, command.rule.end(), is_target)) fail("the rule has two targets");
  const std::string& name = target->value();
  if (const auto chain = chains.find(name); chain != chains.end()) {
    rule.kind = target->name == "-g" ? go_to : jump;
    rule.chain = chain->second;
    return true;
  }
  if (target->name == "-j" && is_among(name, passing_targets)) return false;
  if (target->name == "-g" || !is_among(name, " ACCEPT DROP REJECT RETURN "))
    fail(quote(name), " is neither a chain of this table nor a target that innet can reproduce");
  rule.kind = name == "ACCEPT" ? allow : name == "RETURN" ? back : deny;
  return true;
}

/// Adds a rule to its chain, if it decides anything. Throws Error for one that we cannot reproduce.
inline void add_iptables_rule(Ruleset& all, std::size_t chain, const Command& command,
                              const UserChains& chains, IptablesHost host) {
  ChainRule rule{{}, ChainRule::Kind::back, command.position, command.line};
  const bool decides = read_target(command, chains, rule);
  IptablesMatches matches(command.rule, all.facts[chain].version, host);
  std::string limit;
  bool has_own_options = false;  // A target or a limit has begun, whose options do not matter.
  for (const Option& option : command.rule) {
    if (option.name == "-m" && is_among(option.value(), " limit hashlimit ")) {
      limit = concat("-m ", option.value());
      has_own_options = true;
    } else if (option.name == "-j" || option.name == "-g") {
      has_own_options = !decides;
    } else if (!matches.add(option) && !has_own_options && option.name != "--reject-with") {
      fail("innet cannot reproduce the option ", quote(option.name));
    }
  }
  if (!decides) return;
  rule.packets = std::move(matches.packets);
  all.add_rule(chain, std::move(rule));
  if (!limit.empty()) all.doubt_last_rule(chain, limit);
  if (matches.tests_type && all.facts[chain].type_test.empty())
    all.facts[chain].type_test = all.place;
  for (auto& name : matches.interfaces) all.chains[chain].interfaces.push_back(std::move(name));
}

}  // namespace innet::detail::firewall::netfilter
