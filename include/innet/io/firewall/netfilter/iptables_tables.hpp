#pragma once

#include <deque>
#include <map>
#include <string>

#include <innet/io/firewall/netfilter/iptables_command.hpp>
#include <innet/io/firewall/netfilter/ruleset.hpp>

/// The tables that a list of commands leaves in the kernel.
namespace innet::detail::firewall::netfilter {

inline constexpr Limit iptables_steps{std::size_t{1} << 28U,
                                      "rules and chains that -D, -I, -F and -X pass over"};

struct IptablesChain {
  ChainFacts facts;
  std::deque<const Command*> rules{};
};

class IptablesTable {
 public:
  std::map<std::string, IptablesChain> chains;

  IptablesTable(const std::string& name, unsigned version) : user_facts_{name, version} {
    const auto priority = look_up(name, " raw=-300 mangle=-150 nat=-100 filter=0 security=50 ");
    if (!priority || name != fold_name(name)) fail("iptables has no table ", quote(name));
    user_facts_.priority = *parse_number<int>(*priority);
    user_facts_.is_nat = name == "nat";
    const std::string_view built_in = name == "raw"   ? "PREROUTING OUTPUT"
                                      : name == "nat" ? "PREROUTING INPUT OUTPUT POSTROUTING"
                                      : name == "mangle"
                                          ? "PREROUTING INPUT FORWARD OUTPUT POSTROUTING"
                                          : "INPUT FORWARD OUTPUT";
    for (const auto chain : split(built_in, ' '))
      chains.emplace(chain, IptablesChain{user_facts_}).first->second.facts.hook =
          hook_named(chain);
  }

  /// The command must outlive the table.
  void run(const Command& command) {
    const Option& verb = command.verb;
    if (command.is(" -Z -L -C ")) return;
    if (command.is(" -E ")) fail("innet does not rename chains; give what iptables-save prints");
    if (command.is(" -A -I -R -D ")) return change_rules(command);
    if (!command.rule.empty()) fail(quote(command.rule[0].name), " cannot go with ", verb.name);
    if (command.is(" -F -X ")) return clear(verb);
    if (command.is(" -P ")) return set_policy(command);
    if (command.is(" -N ")) {
      chains.emplace(verb.value(), IptablesChain{user_facts_});
    } else if (std::exchange(is_listed_, true)) {
      // It may replace the first, add to it, or be the other back end's.
      fail("the table ", user_facts_.table, " is given twice for IPv", user_facts_.version);
    }
  }

 private:
  IptablesChain& chain_named(const std::string& name) {
    const auto found = chains.find(name);
    if (found != chains.end()) return found->second;
    fail("the table ", user_facts_.table, " has no chain ", quote(name), " for IPv",
         user_facts_.version, "; make it first, with -N");
  }

  void set_policy(const Command& command) {
    ChainFacts& facts = chain_named(command.verb.value(0, 2)).facts;
    const std::string& policy = command.verb.value(1, 2);
    if (!facts.hook) fail("only a built-in chain has a policy");
    if (!is_among(policy, " ACCEPT DROP ")) fail("a policy is ACCEPT or DROP, not ", quote(policy));
    facts.policy = policy == "DROP" ? Access::deny : Access::allow;
    facts.policy_line = command.line;
  }

  /// Scripts begin by clearing chains that may not exist, so that is no error.
  void clear(const Option& verb) {
    auto [chain, end] = verb.values.empty() ? std::pair(chains.begin(), chains.end())
                                            : chains.equal_range(verb.value());
    while (chain != end) {
      steps_.add(1);
      auto& [facts, rules] = chain->second;
      if (verb.name == "-F") rules.clear();
      const bool deletes = verb.name == "-X" && !facts.hook;
      if (deletes && !rules.empty()) fail("-X fails, since ", quote(chain->first), " has rules");
      chain = deletes ? chains.erase(chain) : std::next(chain);
    }
  }

  void change_rules(const Command& command) {
    const Option& verb = command.verb;
    const bool has_number = command.is(" -R ") || (verb.values.size() > 1 && !command.is(" -A "));
    auto& rules = chain_named(verb.value(0, has_number ? 2 : 1)).rules;
    if (command.is(" -A ")) return rules.push_back(&command);
    auto place = rules.begin();
    if (has_number) {
      const auto count = rules.size() + (command.is(" -I ") ? 1 : 0);
      const auto wanted = number(verb.values[1], "rule's number", ~0U);
      if (wanted == 0 || wanted > count) fail("the chain has no rule ", wanted);
      place += static_cast<std::ptrdiff_t>(wanted - 1);
    } else if (command.is(" -D ")) {
      place = std::find_if(rules.begin(), rules.end(),
                           [&](const Command* other) { return other->rule == command.rule; });
      if (place == rules.end()) fail("no earlier rule of the chain has just the words of this -D");
    }
    steps_.add(static_cast<std::size_t>(place - rules.begin()));
    if (!command.is(" -I ")) place = rules.erase(place);
    if (!command.is(" -D ")) rules.insert(place, &command);
  }

  ChainFacts user_facts_;  ///< Those of a new chain.
  bool is_listed_ = false;
  Tally steps_{iptables_steps};
};

}  // namespace innet::detail::firewall::netfilter
