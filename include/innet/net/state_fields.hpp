#pragma once

#include <array>

#include <innet/net/detail/state_descriptor.hpp>

namespace innet::detail {

/// The one definition of each flow and host field. The host's table, the v1model code and the XDP
/// code are all made from it. A row has a name, the width of its unsigned type, a fold, the value
/// that each packet brings to the fold, and perhaps a condition on which packets take part.
///
/// A row can read only packet fields and the rows above it.
inline constexpr auto state_fields = std::to_array<StateField>({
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
    {"flow.gap.min", 16, Fold::least, input::gap, unless("flow.packets", 1)},
    {"flow.gap.max", 16, Fold::greatest, input::gap},
    {"flow.duration", 16, Fold::sum, input::gap},
    {"flow.tcp.syn", 16, Fold::sum, "tcp.flags.syn"},
    {"flow.tcp.ack", 16, Fold::sum, "tcp.flags.ack"},
    {"flow.tcp.push", 16, Fold::sum, "tcp.flags.push"},
    {"flow.tcp.fin", 16, Fold::sum, "tcp.flags.fin"},
    {"flow.tcp.reset", 16, Fold::sum, "tcp.flags.reset"},
    {"host.packets", 16, Fold::sum, input::one},
    {"host.bytes", 32, Fold::sum, "ip.len"},
    {"host.len.prev", 16, Fold::previous, "ip.len"},
    {"host.len.prev2", 16, Fold::previous, "host.len.prev"},
    {"host.srcport.prev", 16, Fold::previous, "l4.srcport"},
    {"host.dstport.prev", 16, Fold::previous, "l4.dstport"},
    {"host.gap", 16, Fold::latest, input::gap},
    {"host.flows", 16, Fold::sum, input::one, when("flow.packets", 1)},
    {"host.udp", 16, Fold::sum, input::one, when("ip.proto", 17)},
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
