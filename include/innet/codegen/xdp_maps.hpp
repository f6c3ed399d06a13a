#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string_view>
#include <vector>

#include <innet/core/error.hpp>
#include <innet/policy/policy.hpp>

/// What a loader shares with an XDP program that has state, a policy or rules. The program's own
/// definitions are in targets/xdp/policy.h. See docs/reference/xdp.md.
namespace innet {

/// A counter of the map `innet_totals`.
struct XdpTotal {
  std::string_view name;
  std::string_view meaning;
};

inline constexpr auto xdp_totals = std::to_array<XdpTotal>({
    {"new_flows", "Flows that took a slot"},
    {"without_flow_slot", "Packets whose flow found no slot"},
    {"without_host_slot", "Packets whose host found no slot"},
    {"unsure_packets", "Packets that got the action for the unsure"},
    {"stuck_packets", "Packets that got the verdict of an earlier packet of their flow"},
    {"dropped_packets", "Packets that the policy dropped"},
    {"events", "Events that were sent"},
    {"suppressed_events", "Events past the policy's rate"},
    {"lost_events", "Events for which there was no room, or that could not be written"},
    {"lost_copies", "Packets to mirror that were too long, or for which there was no room"},
});

/// The action for one outcome.
struct XdpRule {
  /// An interface that goes by name, until a loader has put its index in its place.
  struct Name {
    std::array<char, 16> text{};
  };
  static constexpr std::uint32_t unresolved = 0x7fff'ffff;

  std::uint32_t limit = 0;    ///< Packets a second, or 0 for no limit.
  std::uint32_t events = 0;   ///< Events a second, or 0 for none.
  std::uint32_t forward = 0;  ///< An interface's index, or 0.
  std::uint32_t mirror = 0;
  bool drop = false;
  bool stick = false;
  std::uint8_t sure_from = 0;
  bool sets_dscp = false;
  std::uint8_t dscp = 0;
  std::array<std::uint8_t, 3> unused{};
  Name forward_name{};
  Name mirror_name{};
};

/// The start of the map `.data.policy`. Two banks follow, each with a rule for every outcome.
struct XdpPolicyHead {
  std::uint32_t bank;        ///< The one in force.
  std::uint32_t generation;  ///< A change releases every verdict that has stuck.
};

/// A record of the ring buffer `innet_events`. A 64-bit value follows for each feature, which is
/// all ones if it is missing. What a packet lacks is 0.
struct XdpEvent {
  std::array<std::uint8_t, 16> source;  ///< An IPv4 address is the last four bytes.
  std::array<std::uint8_t, 16> destination;
  std::uint16_t source_port;
  std::uint16_t destination_port;
  std::uint8_t ip_version;
  std::uint8_t protocol;
  std::uint8_t confidence;
  std::uint8_t dropped;
  std::uint32_t outcome;
  std::uint32_t label;  ///< The number of classes, if it has none.
  std::uint32_t interface;
  std::uint32_t unused;
  std::uint64_t time;  ///< In nanoseconds of CLOCK_MONOTONIC.
};

/// A record of the ring buffer `innet_copies`. The frame follows.
struct XdpCopy {
  std::uint32_t interface;
  std::uint32_t length;
};

/// A firewall's first counters in `innet_counts`. One follows for each XdpCountedRule.
inline constexpr auto xdp_undecided =
    std::to_array<std::string_view>({"not_ip", "wrapped", "unread"});

/// An element of the map `.rodata.rules`.
struct XdpCountedRule {
  std::int32_t position;  ///< From 0, or -1 for a policy.
  std::uint32_t line;     ///< From 1, or 0 for a policy that the file does not state.
  std::uint32_t denies;

  auto operator<=>(const XdpCountedRule&) const = default;
};

/// A rule for each outcome. Throws Error for a port that can be no interface.
inline std::vector<XdpRule> xdp_rules(const PolicyTable& policy) {
  const auto index_of = [](const std::optional<Port>& port, XdpRule::Name& name) -> std::uint32_t {
    if (!port) return 0;
    if (port->name.size() >= name.text.size() || port->name.find('\0') != std::string::npos)
      detail::fail(detail::quote(port->name), " is no interface's name, which has up to 15 bytes");
    if (port->name.empty() && (port->number == 0 || port->number >= XdpRule::unresolved))
      detail::fail(port->number, " is no interface's index; give the interface's name");
    port->name.copy(name.text.data(), name.text.size());
    return port->name.empty() ? port->number : XdpRule::unresolved;
  };
  std::vector<XdpRule> rules(policy.size());
  for (std::uint32_t outcome = 0; outcome < policy.size(); ++outcome) {
    const Action& action = policy.action(outcome);
    XdpRule& rule = rules[outcome];
    rule.limit = action.limit.value_or(0);
    rule.events = action.controller ? policy.events_per_second() : 0;
    rule.forward = index_of(action.forward, rule.forward_name);
    rule.mirror = index_of(action.mirror, rule.mirror_name);
    rule.drop = action.drop;
    rule.stick = action.stick;
    rule.sure_from = static_cast<std::uint8_t>(policy.sure_from(outcome));
    rule.sets_dscp = action.dscp.has_value();
    rule.dscp = static_cast<std::uint8_t>(action.dscp.value_or(0));
  }
  return rules;
}

}  // namespace innet
