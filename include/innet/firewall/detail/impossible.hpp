#pragma once

#include <innet/firewall/detail/conditions.hpp>

namespace innet::detail::firewall {

/// Values of the fields that no packet has together, such as ports in a later fragment. A proof
/// leaves them out, so that it finds no difference that cannot happen.
inline Packets impossible_packets() {
  using enum FirewallField;
  const auto all = every_packet();
  const Packets ipv6{PacketBox(6)};
  const auto not_whole = where(ipv6, fragment, {{1, 2}});
  const auto no_transport = where(all, transport, {just(Transport::none)});
  const auto other_protocols = where(all, protocol, complement({tcp, udp}, 8));
  Packets none;
  const auto add = [&](const Packets& packets) { none = either(std::move(none), packets); };
  const auto add_unless_zero = [&](const Packets& packets, FieldSet fields) {
    for (const FirewallField field : firewall_fields) {
      if (fields.has(field)) add(where(packets, field, {{1, 65'535}}));
    }
  };
  add_unless_zero(where(all, fragment, {just(Fragment::later)}), {transport});
  add_unless_zero(no_transport, {first_word, second_word, source_port, destination_port});
  add_unless_zero(other_protocols, {source_port, destination_port});
  add_unless_zero(where(all, protocol, {tcp, udp}), {first_word, second_word});
  add_unless_zero(where(all, transport, {{0, 1}}), FieldSet::tcp_flags());
  add(where(where(all, protocol, complement({tcp}, 8)), transport, {just(Transport::flags)}));
  add(where(not_whole, extension, {just(Extension::none)}));
  add(where(where(ipv6, extension, {just(Extension::none)}), protocol,
            {just(0), {43, 44}, just(60)}));
  add(where(with_transport(ipv6), protocol, {just(0), {43, 44}, just(60)}));
  add(where(all, length, {{0, 19}}));
  add(where(ipv6, length, {{0, 39}}));
  return none;
}

}  // namespace innet::detail::firewall
