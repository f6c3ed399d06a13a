#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include <innet/io/firewall/netfilter/ruleset.hpp>

/// Which chains of a file the user means.
namespace innet::detail::firewall::netfilter {

/// Positions in `Ruleset::chains`.
using ChainNumbers = std::vector<std::size_t>;

template <class Test>
ChainNumbers chains_with(const Ruleset& all, const Test& test) {
  ChainNumbers found;
  for (std::size_t c = 0; c < all.chains.size(); ++c) {
    if (test(all.chains[c], all.facts[c])) found.push_back(c);
  }
  return found;
}

inline bool is_filter(const ChainFacts& facts) { return facts.hook && !facts.is_nat; }

inline ChainNumbers on_hook(const Ruleset& all, std::optional<Hook> hook) {
  return chains_with(all, [&](const Chain&, const ChainFacts& facts) {
    return is_filter(facts) && facts.hook == hook;
  });
}

/// For a message: each name once.
inline std::string names_of(const Ruleset& all, const ChainNumbers& some, bool with_table = false) {
  std::set<std::string> seen;
  std::vector<std::string> names;
  for (const auto c : some) {
    auto name = concat(with_table ? all.facts[c].table + '/' : "", all.chains[c].name);
    if (seen.insert(name).second) names.push_back(std::move(name));
  }
  return first_few_quoted(names);
}

/// Whether they are on one hook, or else are users' chains of one name in one table.
inline bool go_together(const Ruleset& all, const ChainNumbers& some) {
  const ChainFacts& first = all.facts[some[0]];
  return std::all_of(some.begin(), some.end(), [&](std::size_t c) {
    const ChainFacts& own = all.facts[c];
    return own.hook == first.hook && (own.hook || (own.table == first.table &&
                                                   all.chains[c].name == all.chains[some[0]].name));
  });
}

/// A hook stands for all the chains on it, unless only chains elsewhere have its name.
inline ChainNumbers named_chains(const Ruleset& all, const std::string& name) {
  const auto hook = hook_named(name);
  auto named = chains_with(all, [&](const Chain& chain, const ChainFacts& facts) {
    return (chain.name == name && !(facts.is_nat && facts.hook)) ||
           concat(facts.table, '/', chain.name) == name;
  });
  const auto is_on_hook = [&](std::size_t c) { return all.facts[c].hook == hook; };
  if (hook && (named.empty() || std::any_of(named.begin(), named.end(), is_on_hook))) {
    named = on_hook(all, hook);
  }
  if (named.empty()) {
    const auto used = chains_with(all, [](const Chain&, const auto& own) { return own.has_rules; });
    fail("no chain that filters is called ", quote(name),
         used.empty() ? "" : concat("; those with rules are ", names_of(all, used, true)));
  }
  if (!go_together(all, named)) {
    fail(quote(name), " may be ", names_of(all, named, true), "; give one of those to --chain");
  }
  return named;
}

/// The only hook with rules, or else with a policy that drops, or else the only chain of a user's.
inline ChainNumbers default_chains(const Ruleset& all) {
  auto some = chains_with(all, [](const Chain&, const ChainFacts& facts) {
    return is_filter(facts) && facts.has_rules;
  });
  if (some.empty()) {
    some = chains_with(all, [](const Chain&, const ChainFacts& facts) {
      return is_filter(facts) && facts.policy == Access::deny;
    });
  }
  if (some.empty()) {
    some = chains_with(all, [](const Chain&, const ChainFacts& facts) {
      return !facts.is_nat && facts.has_rules;
    });
  }
  if (some.empty()) return some;
  if (!go_together(all, some)) {
    fail("there are rules for ", names_of(all, some), "; choose one with --chain");
  }
  return all.facts[some[0]].hook ? on_hook(all, all.facts[some[0]].hook) : some;
}

inline bool calls(const ChainRule& rule) {
  return rule.kind == ChainRule::Kind::jump || rule.kind == ChainRule::Kind::go_to;
}

/// Refuses each chain that has a Doubt which matters.
inline void settle_doubts(Ruleset& all) {
  std::vector<ChainNumbers> callers(all.chains.size());
  ChainNumbers pending;
  for (std::size_t c = 0; c < all.chains.size(); ++c) {
    if (all.chains[c].refusal) pending.push_back(c);
    for (const ChainRule& rule : all.chains[c].rules) {
      if (calls(rule)) callers[rule.chain].push_back(c);
      if (rule.kind < ChainRule::Kind::jump) pending.push_back(c);
    }
  }
  std::vector<bool> decides(all.chains.size());
  while (!pending.empty()) {
    const auto c = pending.back();
    pending.pop_back();
    if (!decides[c]) pending.insert(pending.end(), callers[c].begin(), callers[c].end());
    decides[c] = true;
  }
  for (Doubt& doubt : all.doubts) {
    auto& refusal = all.chains[doubt.chain].refusal;
    if (decides[doubt.silent] && !refusal) refusal = std::move(doubt.refusal);
  }
}

/// Those chains, and all that they lead to.
inline ChainNumbers reached_from(const Ruleset& all, ChainNumbers reached) {
  std::vector<bool> is_seen(all.chains.size());
  for (const auto c : reached) is_seen[c] = true;
  for (std::size_t next = 0; next < reached.size(); ++next) {
    for (const ChainRule& rule : all.chains[reached[next]].rules) {
      if (!calls(rule) || is_seen[rule.chain]) continue;
      is_seen[rule.chain] = true;
      reached.push_back(rule.chain);
    }
  }
  return reached;
}

}  // namespace innet::detail::firewall::netfilter
