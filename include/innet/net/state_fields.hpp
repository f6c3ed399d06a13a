#pragma once

#include <array>

#include <innet/net/detail/state_descriptor.hpp>

namespace innet::detail {

/// The one definition of each flow and host field. The host's table, the v1model code and the XDP
/// code are all made from it. A row has a name, the width of its unsigned type, a fold, the value
/// that each packet brings to the fold, and perhaps a condition on which packets take part.
///
/// A row can read only packet fields and the rows above it. Some flow fields read host fields, so
/// every target must fold a packet into its host first, and then into its flow.
inline constexpr auto state_fields = std::to_array<StateField>({
    {"host.packets", 16, Fold::sum, input::one},
    {"host.len.prev", 16, Fold::previous, "ip.len"},
    {"host.len.max", 16, Fold::greatest, "ip.len"},
    {"host.udp.len.max", 16, Fold::greatest, "ip.len", when("ip.proto", 17)},
    {"host.dns.len", 16, Fold::latest, "ip.len", when("l4.dstport", 53)},
    {"host.ttl.min", 8, Fold::least, "ip.ttl"},
    {"host.dstport.min", 16, Fold::least, "l4.dstport"},
    {"host.tcp.syn", 16, Fold::sum, "tcp.flags.syn"},
    {"flow.packets", 16, Fold::sum, input::one},
    {"flow.bytes", 32, Fold::sum, "ip.len"},
    {"flow.reverse", 1, Fold::differs, input::direction, when("flow.packets", 1)},
    {"flow.len.min", 16, Fold::least, "ip.len"},
    {"flow.len.max", 16, Fold::greatest, "ip.len"},
    {"flow.len.prev", 16, Fold::previous, "ip.len"},
    {"flow.len.1", 16, Fold::latest, "ip.len", when("flow.packets", 1)},
    {"flow.len.2", 16, Fold::latest, "ip.len", when("flow.packets", 2)},
    {"flow.len.3", 16, Fold::latest, "ip.len", when("flow.packets", 3)},
    {"flow.len.4", 16, Fold::latest, "ip.len", when("flow.packets", 4)},
    {"flow.gap", 16, Fold::latest, input::gap},
    {"flow.gap.2", 16, Fold::latest, input::gap, when("flow.packets", 2)},
    {"flow.gap.max", 16, Fold::greatest, input::gap},
    {"flow.duration", 16, Fold::sum, input::gap},
    {"flow.tcp.syn", 16, Fold::sum, "tcp.flags.syn"},
    {"flow.tcp.ack", 16, Fold::sum, "tcp.flags.ack"},
    {"flow.tcp.push", 16, Fold::sum, "tcp.flags.push"},
    {"flow.tcp.fin", 16, Fold::sum, "tcp.flags.fin"},
    {"flow.tcp.reset", 16, Fold::sum, "tcp.flags.reset"},
    {"flow.push.len", 16, Fold::latest, "ip.len", when("tcp.flags.push", 1)},
    {"flow.push.len.1", 16, Fold::latest, "flow.push.len", when("flow.tcp.push", 1)},
    {"flow.push.len.2", 16, Fold::latest, "flow.push.len", when("flow.tcp.push", 2)},
    // Through these a reply, whose own host is a server, tells of the client.
    {"flow.opener.packets", 16, Fold::latest, "host.packets", when("flow.packets", 1)},
    {"flow.opener.len.max", 16, Fold::latest, "host.len.max", when("flow.packets", 1)},
    {"flow.hosts.udp.len.max", 16, Fold::greatest, "host.udp.len.max"},
    {"flow.hosts.tcp.syn", 16, Fold::greatest, "host.tcp.syn"},
});

/// The field's position in `state_fields`, or the size of that if there is no such field.
constexpr std::size_t state_field_index(std::string_view name) {
  std::size_t index = 0;
  while (index < state_fields.size() && state_fields[index].name != name) ++index;
  return index;
}

/// Null if there is no such field.
constexpr const StateField* find_state_field(std::string_view name) {
  const auto index = state_field_index(name);
  return index < state_fields.size() ? &state_fields[index] : nullptr;
}

}  // namespace innet::detail
