#pragma once

#include <algorithm>
#include <vector>

#include <innet/sinc/detail/ip.hpp>
#include <innet/sinc/nsh.hpp>
#include <innet/sinc/profile.hpp>

/// The ends of a chain, for hosts that know nothing of NSH. Such a host begins a TCP, UDP or
/// RoCEv2 payload with the SINC header. Neither proxy allocates for a packet.
namespace innet::sinc {

class IngressProxy {
 public:
  /// Throws Error for a group that is not valid.
  explicit IngressProxy(const std::vector<Group>& groups) : groups_(detail::checked(groups)) {}

  /// Takes an IPv4 or IPv6 packet, and returns the part of `out` that holds it in NSH, which
  /// takes 24 more bytes. Drop::unknown_flow is for a packet that is none of SINC's, which a
  /// caller on the hosts' path should pass on as it is.
  Result<Bytes> process(ConstBytes packet, Bytes out) noexcept {
    const auto result = wrap(packet, out);
    counters_.count(result.drop);
    return result;
  }

  const Counters& counters() const { return counters_; }

 private:
  static bool takes(const Group& group, const Flow& flow) {
    const auto fits = [](const auto& wanted, const auto& had) { return !wanted || wanted == had; };
    return std::any_of(group.flows.begin(), group.flows.end(), [&](const Flow& own) {
      return fits(own.transport, flow.transport) && fits(own.source, flow.source) &&
             fits(own.destination, flow.destination) && fits(own.source_port, flow.source_port) &&
             fits(own.destination_port, flow.destination_port) &&
             fits(own.queue_pair, flow.queue_pair);
    });
  }

  /// The function would otherwise add damaged values to good ones.
  static bool intact(ConstBytes packet, const detail::IpLayout& ip) {
    if (ip.ipv4() && detail::ones_sum(packet.first(ip.ports)) != 0xffff) return false;
    if (detail::has_checksum(packet, ip) && detail::segment_sum(packet, ip) != 0xffff) return false;
    if (ip.transport != Transport::roce) return true;
    const auto crc = detail::invariant_crc(packet, ip);
    return std::equal(crc.begin(), crc.end(), &packet[ip.size - crc.size()]);
  }

  Result<Bytes> wrap(ConstBytes packet, Bytes out) const {
    const auto ip = detail::read_ip(packet);
    if (!ip) return ip.drop;
    packet = packet.first(ip->size);
    const ConstBytes message = ip->transport == Transport::roce ? detail::roce_message(packet, *ip)
                                                                : packet.subspan(ip->payload);
    if (message.empty()) return Drop::unknown_flow;

    const Flow flow = detail::flow_of(packet, *ip);
    const auto own = read_header(message);
    const Group* const group = own ? detail::find_id(groups_, own->group) : nullptr;
    if (group == nullptr || !takes(*group, flow)) {
      const auto takes_it = [&](const Group& other) { return takes(other, flow); };
      if (std::none_of(groups_.begin(), groups_.end(), takes_it)) return Drop::unknown_flow;
      return own ? Drop::unknown_group : own.drop;
    }
    if (!intact(packet, *ip)) return Drop::checksum;
    if (const auto operands = read_operands(message, *own); !operands) return operands.drop;
    if (own->loopback && ip->transport != Transport::udp) return Drop::cannot_return;

    const auto before = static_cast<std::size_t>(message.data() - packet.data());
    const std::size_t offset = header_bytes + before + own->offset;
    if (offset > max_offset) return Drop::offset;
    Header header = *own;
    header.offset = static_cast<std::uint16_t>(offset);
    std::array<std::uint8_t, header_bytes> context{};
    write_header(context, header);
    const std::size_t size =
        write_nsh(out, {.path = group->path,
                        .next_protocol = ip->ipv4() ? NextProtocol::ipv4 : NextProtocol::ipv6,
                        .context = context,
                        .payload = packet});
    if (size == 0) return Drop::too_long;
    return out.first(size);
  }

  std::vector<Group> groups_;
  Counters counters_;
};

class EgressProxy {
 public:
  /// Takes a packet that begins with NSH, and returns the IP packet within it.
  /// With L set, that is addressed to its sender. RoCEv2's CRC is made anew.
  Result<Bytes> process(Bytes packet) noexcept {
    const auto result = strip(packet);
    counters_.count(result.drop);
    return result;
  }

  const Counters& counters() const { return counters_; }

 private:
  static Result<Bytes> strip(Bytes packet) {
    const auto nsh = detail::accept_nsh(packet);
    if (!nsh) return nsh.drop;
    if (nsh->next_protocol > NextProtocol::ipv6) return Drop::next_protocol;
    const Bytes inner = packet.last(nsh->payload.size());
    if (nsh->md_type != MdType::sinc) return inner;
    // A request that has missed the function would pass for its own answer.
    if (nsh->index == first_index) return Drop::unknown_path;

    const auto ip = detail::read_ip(inner);
    if (!ip) return ip.drop;
    if (read_header(nsh->context)->loopback) {
      if (ip->transport != Transport::udp) return Drop::cannot_return;
      swap_halves(inner.subspan(ip->addresses, 2 * ip->address_bytes));
      swap_halves(inner.subspan(ip->ports, 4));
    }
    if (ip->transport == Transport::roce) {
      const auto crc = detail::invariant_crc(inner, *ip);
      std::copy(crc.begin(), crc.end(), &inner[ip->size - crc.size()]);
      if (detail::has_checksum(inner, *ip)) detail::set_udp_checksum(inner, *ip);
    }
    return inner.first(ip->size);
  }

  static void swap_halves(Bytes both) {
    std::uint8_t* const middle = both.data() + both.size() / 2;
    std::swap_ranges(both.data(), middle, middle);
  }

  Counters counters_;
};

}  // namespace innet::sinc
