#pragma once

#include <atomic>
#include <vector>

#include <innet/io/sinc/link.hpp>
#include <innet/sinc/proxy.hpp>
#include <innet/sinc/switch.hpp>

/// The parts of a chain on UDP sockets, with VXLAN-GPE between them. Each `serve` returns within
/// 0.1 s of `stop` being set, with the count of all that the socket received.
namespace innet::sinc {
namespace detail {

/// `handle(Datagram)` returns a Drop.
template <class Handle>
Counters pump(UdpSocket& socket, const std::atomic<bool>& stop, const Handle& handle) {
  Counters counters;
  const std::uint64_t unsent = socket.unsent();
  while (!stop) {
    if (const auto datagram = socket.receive(std::chrono::milliseconds(100))) {
      counters.count(datagram->cut ? Drop::too_long : handle(*datagram));
    }
  }
  socket.flush();
  counters.packets[static_cast<std::size_t>(Drop::unsent)] = socket.unsent() - unsent;
  return counters;
}

inline void send_nsh(UdpSocket& socket, const Peer& to, ConstBytes packet) {
  socket.send(to, [&](Bytes out) { return write_vxlan_gpe(out, {to.network, packet}); });
}

}  // namespace detail

inline Counters serve(UdpSocket& socket, Switch& node, const std::atomic<bool>& stop) {
  const std::uint64_t duplicates = node.counters().duplicates;
  Counters counters = detail::pump(socket, stop, [&](const UdpSocket::Datagram& in) {
    const auto tunnel = read_vxlan_gpe(in.bytes);
    if (!tunnel) return tunnel.drop;
    return node.process(
        in.bytes.subspan(vxlan_gpe_bytes), {in.from.address, in.from.port, tunnel->network},
        [&](const Peer& to, ConstBytes packet) { detail::send_nsh(socket, to, packet); });
  });
  counters.duplicates = node.counters().duplicates - duplicates;
  return counters;
}

/// Takes each datagram as a UDP packet from its sender to `receiver`, and sends it on to `next`.
/// With no receiver it is to this socket, and must have L set.
inline Counters serve(UdpSocket& socket, IngressProxy& proxy, const Peer& next,
                      const std::optional<Peer>& receiver, const std::atomic<bool>& stop) {
  const Peer to = receiver.value_or(socket.local());
  std::vector<std::uint8_t> inner(detail::max_datagram + 48);
  std::vector<std::uint8_t> wrapped(detail::max_datagram - vxlan_gpe_bytes);
  return detail::pump(socket, stop, [&](const UdpSocket::Datagram& in) {
    if (is_ipv4(in.from.address) != is_ipv4(to.address)) return Drop::version;
    const auto header = read_header(in.bytes);
    if (!receiver && header && !header->loopback) return Drop::unknown_path;
    const auto packet = proxy.process(detail::write_udp(inner, in.from, to, in.bytes), wrapped);
    if (packet) detail::send_nsh(socket, next, *packet);
    return packet.drop;
  });
}

/// Sends the payload of each inner UDP packet to its destination, from this socket.
inline Counters serve(UdpSocket& socket, EgressProxy& proxy, const std::atomic<bool>& stop) {
  return detail::pump(socket, stop, [&](const UdpSocket::Datagram& in) {
    if (const auto tunnel = read_vxlan_gpe(in.bytes); !tunnel) return tunnel.drop;
    const auto packet = proxy.process(in.bytes.subspan(vxlan_gpe_bytes));
    if (!packet) return packet.drop;
    const auto ip = detail::read_ip(*packet);
    if (!ip) return ip.drop;
    if (ip->transport != Transport::udp) return Drop::unknown_flow;
    // The socket makes a new checksum, which must not hide damage.
    if (detail::has_checksum(*packet, *ip) && detail::segment_sum(*packet, *ip) != 0xffff) {
      return Drop::checksum;
    }
    const Flow flow = detail::flow_of(*packet, *ip);
    socket.send({flow.destination.value_or(Address()), flow.destination_port.value_or(0)},
                detail::copy_of(packet->first(ip->size).subspan(ip->payload)));
    return Drop::none;
  });
}

}  // namespace innet::sinc
