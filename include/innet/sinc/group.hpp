#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include <innet/core/error.hpp>
#include <innet/sinc/detail/bytes.hpp>

namespace innet::sinc {

/// An IPv6 address, or an IPv4 one as ::ffff:a.b.c.d.
using Address = std::array<std::uint8_t, 16>;

/// Where a packet comes from or goes. A Switch only hands it back, so over Ethernet it may hold a
/// MAC address and a port of the caller's.
struct Peer {
  Address address{};
  std::uint16_t port = 0;
  std::uint32_t network = 0;  ///< The VNI.

  constexpr bool operator==(const Peer&) const = default;
};

constexpr bool is_ipv4(const Address& address) {
  return detail::get<std::uint64_t>(address.data()) == 0 &&
         detail::get<std::uint32_t>(&address[8]) == 0xffff;
}

constexpr bool is_loopback(const Address& address) {
  if (is_ipv4(address)) return address[12] == 127;
  return detail::get<std::uint64_t>(address.data()) == 0 &&
         detail::get<std::uint64_t>(&address[8]) == 1;
}

/// Datagrams to this UDP port are taken for RoCEv2.
inline constexpr std::uint16_t roce_port = 4791;

/// `roce` is RoCEv2: UDP to port 4791.
enum class Transport : std::uint8_t { udp, tcp, roce };

/// Packets that an ingress proxy takes. A member that is absent matches any value.
/// TCP and UDP have the ports, and RoCEv2 has the destination queue pair instead.
struct Flow {
  std::optional<Transport> transport{};
  std::optional<Address> source{};
  std::optional<Address> destination{};
  std::optional<std::uint16_t> source_port{};
  std::optional<std::uint16_t> destination_port{};
  std::optional<std::uint32_t> queue_pair{};
};

/// Hosts that compute together. It fixes the size of all their state in a switch.
struct Group {
  std::uint32_t id = 0;  ///< 24 bits.
  std::uint16_t sources = 1;
  std::uint32_t keys = 1024;
  std::uint16_t window = 64;    ///< The requests that a source may have unanswered: a power of two.
  std::uint16_t bytes = 1024;   ///< The most in one vector: a multiple of 8.
  std::uint32_t path = 1;       ///< The service path that leads to its switch: 24 bits.
  std::vector<Flow> flows{{}};  ///< By default, any.
  /// How long a lock is sure to be its holder's alone, and how far the hosts' clocks may differ.
  std::uint32_t lease_ms = 1000;
};

namespace detail {

using innet::detail::at_place;
using innet::detail::concat;
using innet::detail::fail;

inline constexpr std::size_t max_vector_bytes = 8192;
inline constexpr std::size_t max_groups = 4096;
inline constexpr std::size_t max_flows = 4096;

/// From the 4 or 16 bytes of an IP header.
constexpr Address to_address(ConstBytes bytes) {
  Address address{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  std::copy_backward(bytes.begin(), bytes.end(), address.end());
  return address;
}

constexpr ConstBytes wire_bytes(const Address& address) {
  return ConstBytes(address).last(is_ipv4(address) ? 4 : 16);
}

inline void check_range(std::string_view name, std::size_t value, std::size_t least,
                        std::size_t most) {
  if (value < least || value > most) fail(name, " is ", value, ", not ", least, " to ", most);
}

inline void validate(const Flow& flow) {
  check_range("a flow's queue_pair", flow.queue_pair.value_or(0), 0, 0xff'ffff);
  const bool roce = flow.transport == Transport::roce;
  if (flow.queue_pair && !roce) fail("a flow with a queue_pair must have the transport roce");
  if (roce && (flow.source_port || flow.destination_port)) {
    fail("a roce flow has a queue_pair, and no ports");
  }
  if (flow.source && flow.destination && is_ipv4(*flow.source) != is_ipv4(*flow.destination)) {
    fail("a flow has one IPv4 and one IPv6 address");
  }
}

inline void validate(const Group& group) {
  at_place(concat("group ", group.id), [&] {
    check_range("id", group.id, 0, 0xff'ffff);
    check_range("sources", group.sources, 1, 0xffff);
    check_range("keys", group.keys, 0, std::size_t{1} << 24U);
    check_range("window", group.window, 1, 4096);
    check_range("bytes", group.bytes, 16, max_vector_bytes);
    check_range("path", group.path, 0, 0xff'ffff);
    check_range("lease_ms", group.lease_ms, 1, 3'600'000);
    // Only then does a SeqNum's slot follow on from the last when SeqNum wraps.
    if (!std::has_single_bit(group.window)) fail("window is ", group.window, ", not a power of 2");
    if (group.bytes % 8 != 0) fail("bytes is ", group.bytes, ", not a multiple of 8");
    for (const Flow& flow : group.flows) validate(flow);
  });
}

/// The groups in order of id, once they are found valid.
inline std::vector<Group> checked(std::vector<Group> groups) {
  if (groups.size() > max_groups) fail("past the limit of ", max_groups, " groups");
  std::sort(groups.begin(), groups.end(), [](auto& a, auto& b) { return a.id < b.id; });
  std::size_t flows = 0;
  for (std::size_t g = 0; g < groups.size(); ++g) {
    validate(groups[g]);
    if (g > 0 && groups[g].id == groups[g - 1].id) fail("group ", groups[g].id, " is given twice");
    flows += groups[g].flows.size();
  }
  if (flows > max_flows) fail("past the limit of ", max_flows, " flows");
  return groups;
}

/// The element with this id, or null. `sorted` is in order of id.
template <class Elements>
auto* find_id(Elements& sorted, std::uint32_t id) {
  const auto found = std::lower_bound(sorted.begin(), sorted.end(), id,
                                      [](const auto& one, auto wanted) { return one.id < wanted; });
  return found != sorted.end() && found->id == id ? &*found : nullptr;
}

/// Adds an element in order of id, or replaces the one that has its id.
template <class Element>
void set_id(std::vector<Element>& sorted, const Element& element) {
  const auto at = std::partition_point(sorted.begin(), sorted.end(),
                                       [&](const auto& one) { return one.id < element.id; });
  if (at != sorted.end() && at->id == element.id) {
    *at = element;
  } else {
    sorted.insert(at, element);
  }
}

}  // namespace detail
}  // namespace innet::sinc
