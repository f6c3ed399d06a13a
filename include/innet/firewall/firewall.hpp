#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <innet/firewall/packet_box.hpp>

/// Rules with actions, whatever syntax they came in. See docs/reference/firewall.md.
namespace innet {

enum class Access { allow, deny };

/// Some of the packets that one rule decides, unless an earlier entry has them.
struct FirewallEntry {
  PacketBox box;
  Access access;
  std::int32_t rule = no_rule;  ///< Its position in the file, from 0. A policy has `no_rule`.
  std::size_t line = 0;         ///< From 1. It is 0 for a policy that the file does not state.
};

/// The packets that a chain sees: all that arrive, those for the host, those that it forwards, or
/// those that leave.
enum class ChainTraffic { arriving, local, forwarded, leaving };

/// One chain with all that it jumps to, as a flat list.
struct Firewall {
  /// The first entry that holds a packet decides it. Every IPv4 and IPv6 packet is in one.
  std::vector<FirewallEntry> entries;
  /// The line of each rule of the file, by position. That counts rules which decide nothing.
  std::vector<std::size_t> lines{};
  /// The interfaces that the entries' rules name as the way in. A wildcard ends in `*`.
  std::vector<std::string> interfaces{};
  /// The chain is for input, before which the kernel always joins IPv4's fragments.
  bool reassembles_ipv4 = false;
  /// The file tracks connections, so the kernel joins fragments before the rules see them.
  bool reassembles = false;
  /// What other rules of the file, such as those for NAT, may change before these see a packet.
  FieldSet rewritten{};
  ChainTraffic traffic = ChainTraffic::arriving;
  std::vector<std::string> notes{};  ///< What a user should be told of how it was read.

  /// Whether the rules see only whole packets of that IP version.
  bool sees_whole(unsigned version) const {
    return reassembles || (reassembles_ipv4 && version == 4);
  }

  /// The fields that any entry tests.
  FieldSet tested() const {
    FieldSet fields;
    for (const FirewallEntry& entry : entries) fields = fields | entry.box.tested();
    return fields;
  }
};

/// Which address a plain list of prefixes is for.
enum class PrefixSide { source, destination, either };

/// What a file of rules cannot say itself.
struct FirewallOptions {
  std::optional<std::string> chain{};  ///< A chain, a hook or an access list.
  /// For rules that name no action. By default they deny.
  std::optional<Access> action{};
  /// For packets that match no rule, where the syntax has no policy. By default they are allowed
  /// if every rule denies, and otherwise denied.
  std::optional<Access> otherwise{};
  std::optional<PrefixSide> prefixes{};  ///< By default the source.

  // What holds for every packet. Reading leaves these to `assume`.
  std::optional<std::string> interface {};
  std::optional<std::string> out_interface{};
  std::optional<ConnectionState> state{};

  /// They are for several files, so a syntax that has no use for one does not refuse it.
  bool is_shared = false;

  bool operator==(const FirewallOptions&) const = default;
};

}  // namespace innet
