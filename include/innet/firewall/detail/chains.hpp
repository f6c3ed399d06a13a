#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <innet/firewall/detail/conditions.hpp>

/// Chains with jumps and returns, and how they become one flat list.
namespace innet::detail::firewall {

/// A rule that has a say. One that only logs or counts is left out.
struct ChainRule {
  enum class Kind {
    allow,
    deny,
    jump,   ///< If the other chain decides nothing, the next rule is tried.
    go_to,  ///< If it decides nothing, this chain returns.
    back,   ///< Returns.
  };

  Packets packets;
  Kind kind;
  std::int32_t position;
  std::size_t line;
  std::size_t chain = 0;  ///< For `jump` and `go_to`.
};

struct Chain {
  std::string name;
  std::vector<ChainRule> rules{};
  /// The message for its first rule that cannot be reproduced. It counts only if it is reached.
  std::optional<std::string> refusal{};
  std::vector<std::string> interfaces{};  ///< As in Firewall.
};

/// A chain that packets enter from a hook.
struct BaseChain {
  std::size_t chain;
  Access policy;
  std::size_t line;                ///< Of the policy, or 0.
  Packets scope = every_packet();  ///< The other packets pass it by.
};

inline void add(Entries& entries, const FirewallEntry& entry) {
  limits::firewall_entries.check(entries.size() + 1);
  entries.push_back(entry);
}

/// Adds what is left of an entry without the first `end` boxes of `holes`.
inline void add_less(Entries& entries, FirewallEntry entry, const BoxIndex& holes,
                     std::size_t end) {
  BoxList covers;
  holes.add_overlapping(covers, entry.box, end);
  if (covers.empty()) return add(entries, entry);
  visit_uncovered(PacketBox(entry.box), std::move(covers), [&](const PacketBox& piece) {
    entry.box = piece;
    add(entries, entry);
    return false;
  });
}

/// Adds entries for just those packets whose first entry in `list` is one that `is_wanted`.
template <class IsWanted>
void add_decided(Entries& entries, const Entries& list, const IsWanted& is_wanted) {
  BoxList others;
  for (const FirewallEntry& entry : list) {
    if (!is_wanted(entry)) others.push_back(&entry.box);
  }
  const BoxIndex holes(std::move(others));
  std::size_t earlier = 0;
  for (const FirewallEntry& entry : list) {
    if (is_wanted(entry)) add_less(entries, entry, holes, earlier);
    earlier += is_wanted(entry) ? 0U : 1U;
  }
}

class Flattener {
 public:
  explicit Flattener(const std::vector<Chain>& chains)
      : chains_(chains), flat_(chains.size()), is_open_(chains.size()) {}

  /// A packet goes through the base chains in turn, and is allowed if none denies it. Then the
  /// last that is for its IP version says which rule decides.
  Firewall run(const std::vector<BaseChain>& bases) {
    Firewall all;
    for (const unsigned version : {4U, 6U}) {
      const Packets whole{PacketBox(version)};
      Entries last;
      for (const BaseChain& base : bases) {
        const auto scope = both(base.scope, whole);
        if (scope.empty()) continue;
        add_decided(all.entries, last, [](auto& entry) { return entry.access == Access::deny; });
        last = within(scope, flat(base.chain));
        for (const PacketBox& box : scope) add(last, {box, base.policy, no_rule, base.line});
      }
      if (last.empty() || last.back().box != whole[0]) add(last, {whole[0], Access::allow});
      for (const FirewallEntry& entry : last) add(all.entries, entry);
    }
    std::sort(interfaces_.begin(), interfaces_.end());
    std::unique_copy(interfaces_.begin(), interfaces_.end(), std::back_inserter(all.interfaces));
    return all;
  }

 private:
  static Entries within(const Packets& packets, const Entries& list) {
    const BoxIndex index(boxes_in(packets));
    Entries kept;
    for (const FirewallEntry& entry : list) {
      for (const auto box : index.overlapping(entry.box))
        add(kept, {entry.box & packets[box], entry.access, entry.rule, entry.line});
    }
    return kept;
  }

  static bool returns(const ChainRule& rule) {
    return rule.kind == ChainRule::Kind::back || rule.kind == ChainRule::Kind::go_to;
  }

  /// The entries of a chain. It returns for the packets that are in none.
  const Entries& flat(std::size_t number) {
    if (const auto& done = flat_[number]) return *done;
    const Chain& chain = chains_[number];
    if (chain.refusal) fail(*chain.refusal);
    interfaces_.insert(interfaces_.end(), chain.interfaces.begin(), chain.interfaces.end());
    is_open_[number] = true;
    BoxList returning;
    for (const ChainRule& rule : chain.rules) {
      for (std::size_t b = 0; returns(rule) && b < rule.packets.size(); ++b)
        returning.push_back(&rule.packets[b]);
    }
    const BoxIndex holes(std::move(returning));
    Entries entries;
    std::size_t returned = 0;
    for (const ChainRule& rule : chain.rules) {
      Watch::poll();
      const Entries* const called = rule.kind < ChainRule::Kind::jump ? nullptr : call(rule);
      at_place(concat("line ", rule.line), [&] {
        for (const FirewallEntry& entry : called ? within(rule.packets, *called) : own(rule))
          add_less(entries, entry, holes, returned);
      });
      returned += returns(rule) ? rule.packets.size() : 0;
    }
    is_open_[number] = false;
    held_.add(entries.size());
    return flat_[number].emplace(std::move(entries));
  }

  /// Null for a plain return.
  const Entries* call(const ChainRule& rule) {
    if (rule.kind == ChainRule::Kind::back) return nullptr;
    if (is_open_[rule.chain])
      fail("line ", rule.line, ": the jump to ", quote(chains_[rule.chain].name), " makes a loop");
    at_place(concat("line ", rule.line), [&] { limits::chain_depth.check(++depth_); });
    const Entries* const entries = &flat(rule.chain);
    --depth_;
    return entries;
  }

  static Entries own(const ChainRule& rule) {
    if (rule.kind == ChainRule::Kind::back) return {};
    const auto access = rule.kind == ChainRule::Kind::allow ? Access::allow : Access::deny;
    Entries entries;
    entries.reserve(rule.packets.size());
    for (const PacketBox& box : rule.packets)
      entries.push_back({box, access, rule.position, rule.line});
    return entries;
  }

  const std::vector<Chain>& chains_;
  std::vector<std::optional<Entries>> flat_;
  std::vector<bool> is_open_;
  std::vector<std::string> interfaces_;
  std::size_t depth_ = 0;
  Tally held_{limits::chain_entries};
};

/// Gives the entries and the interfaces. The reader fills in the rest. Throws Error for a loop, a
/// refusal that is reached, and too many entries.
inline Firewall flatten(const std::vector<Chain>& chains, const std::vector<BaseChain>& bases) {
  return Flattener(chains).run(bases);
}

}  // namespace innet::detail::firewall
