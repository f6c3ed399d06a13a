#pragma once

#include <optional>
#include <vector>

#include <innet/core/api.hpp>
#include <innet/firewall/firewall.hpp>

namespace innet {

/// Packets that one rule decides in the old firewall, and another otherwise in the new.
struct FirewallChange {
  PacketBox packets;     ///< All of these change so. Others may too.
  FirewallEntry before;  ///< What decides them in the old one.
  FirewallEntry after;
};

struct FirewallDiffOptions {
  /// The most changes to give for each rule that the other firewall lacks, or has elsewhere.
  std::size_t most_for_a_rule = 10;
  /// Also counts it as a change if the action stays, and the rule's position does not.
  bool compares_rules = false;
  std::optional<unsigned> ip_version{};  ///< Compares only the packets of that version.
  /// Also compares headers that no packet has and a trace may, such as ICMP with ports.
  bool any_header = false;
  std::size_t most = 5'000;  ///< The most changes to give in all.
  /// After so many steps, some seconds' worth, it stops if it has found a change.
  std::size_t effort = std::size_t{1} << 26U;

  void ask_for_all() { most = most_for_a_rule = effort = SIZE_MAX; }
};

struct FirewallDiff {
  /// One for each pair of rules, by the old line and then the new. Empty if the two decide alike.
  std::vector<FirewallChange> changes;
  bool is_complete = true;  ///< False if the options may have left pairs out.
};

/// Compares two firewalls on every packet, in every state and on every interface. Throws Error if
/// their rules are too entangled.
INNET_API FirewallDiff diff(const Firewall& before, const Firewall& after,
                            const FirewallDiffOptions& options = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/firewall/impl/diff.hpp>
#endif
