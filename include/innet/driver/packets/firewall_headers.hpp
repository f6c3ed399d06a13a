#pragma once

#include <deque>
#include <map>
#include <optional>
#include <tuple>

#include <innet/classify/five_tuple.hpp>
#include <innet/firewall/firewall.hpp>
#include <innet/firewall/header.hpp>
#include <innet/io/capture.hpp>

/// Traces and captures as a firewall sees them.
namespace innet::detail::firewall {

/// One line of a trace, or one packet.
struct Arrival {
  std::optional<PacketBox> header{};  ///< Nothing if it never comes to the rules.
  Access otherwise = Access::allow;   ///< What then becomes of it.
};

/// The fields that a five-tuple leaves open.
inline constexpr FieldSet unknown_in_trace = [] {
  using enum FirewallField;
  return FieldSet{state, in_interface, out_interface, ttl, dscp, length, first_word, second_word};
}();

/// It stands for a whole packet with no extension header. `flags` are those that its flags give.
inline Arrival arrival_of(const FiveTuple& tuple, std::uint8_t flags) {
  using enum FirewallField;
  if (tuple.ip_version == 0) return {};
  const bool is_tcp = tuple.protocol == tcp_protocol;
  PacketBox box(tuple.ip_version);
  box.set(fragment, just(Fragment::whole));
  box.set(extension, just(Extension::none));
  box.set(transport, just(is_tcp ? Transport::flags : Transport::ports));
  box.set(protocol, just(tuple.protocol));
  box.set(source, just(tuple.source));
  box.set(destination, just(tuple.destination));
  box.set(source_port, just(tuple.source_port));
  box.set(destination_port, just(tuple.destination_port));
  if (tuple.protocol != 1 && tuple.protocol != 58) {  // No column holds ICMP's type.
    const bool has_ports = is_tcp || tuple.protocol == udp_protocol;
    box.set(first_word, just(has_ports ? 0 : tuple.source_port));
    box.set(second_word, just(has_ports ? 0 : tuple.destination_port));
  }
  for (unsigned bit = 0; bit < 8; ++bit) {
    const auto flag = tcp_flag(bit);
    if (!is_tcp) box.set(flag, just(0));
    if (tuple.tcp_flags && (flags >> bit & 1U) != 0)
      box.set(flag, just(*tuple.tcp_flags >> bit & 1U));
  }
  return {box};
}

/// The flags that a trace must have for all of the entries' conditions.
inline std::uint8_t flags_in(FieldSet tested) {
  unsigned flags = 0;
  for (unsigned bit = 0; bit < 8; ++bit) flags |= tested.has(tcp_flag(bit)) ? 1U << bit : 0U;
  return static_cast<std::uint8_t>(flags);
}

/// Throws Error if the snap length hides whether it is IP.
inline std::optional<PacketBox> captured_header(const Packet& packet) {
  if (packet.headers_cut_short() && packet.is_cut_off(HeaderField("ip.version")))
    fail("the snap length cut off its IP header; capture more of each packet");
  return firewall_header(packet);
}

/// The packets of a capture, in order. If the kernel joins fragments, each has the header of its
/// whole datagram, which the first fragment gives wherever in the capture that is.
class CapturedArrivals {
 public:
  /// The firewall must outlive it.
  CapturedArrivals(std::istream& in, const Firewall& rules) : reader_(in), rules_(rules) {}

  std::optional<Arrival> next() {
    while (waiting_.empty() || (!is_settled(waiting_.front()) && waiting_.size() < most_held)) {
      if (!read()) break;
    }
    if (waiting_.empty()) return std::nullopt;
    Waiting own = waiting_.front();
    waiting_.pop_front();
    if (is_settled(own)) return Arrival{own.header};
    ++orphans_;
    return Arrival{std::nullopt, Access::deny};
  }

  std::vector<std::string> notes() const {
    if (orphans_ == 0) return {};
    return {concat("the kernel would drop ", orphans_, " of the fragments before any rule, since ",
                   "their first fragment is not in the capture")};
  }

 private:
  static constexpr std::size_t most_held = 65'536;
  static constexpr std::uint64_t patience = 60'000'000'000;  // Linux waits up to 60 s.

  /// The addresses, the IP version, IPv4's protocol and the identification.
  using Datagram = std::tuple<Uint128, Uint128, unsigned, unsigned, std::uint32_t>;

  struct Waiting {
    std::optional<PacketBox> header;
    std::uint64_t time;
    std::optional<Datagram> lacks{};  ///< For a later fragment, until its first is found.
  };

  bool is_settled(Waiting& own) const {
    const auto first = own.lacks ? firsts_.find(*own.lacks) : firsts_.end();
    if (first != firsts_.end() && own.time < first->second.time + patience) own = first->second;
    return !own.lacks;
  }

  bool read() {
    const auto packet = reader_.next();
    if (!packet) return false;
    ++packets_;
    Waiting own{std::nullopt, packet->time()};
    try {
      own.header = captured_header(*packet);
    } catch (const Error& error) {
      fail("packet ", packets_, ": ", error.what());
    }
    const bool is_fragment = own.header && (*own.header)[FirewallField::fragment].low != 0;
    if (is_fragment && rules_.sees_whole(packet->ip_version())) join(own, *packet);
    is_settled(waiting_.emplace_back(own));
    return true;
  }

  void join(Waiting& own, const Packet& packet) {
    using enum FirewallField;
    PacketBox& box = own.header.value();
    HeaderReader reader(packet);
    reader.run();
    const Datagram datagram{box[source].low, box[destination].low, box.version(),
                            box.version() == 4 ? packet.protocol() : 0U, reader.identification()};
    if (box[fragment] == just(Fragment::later)) {
      own.lacks = datagram;
      return;
    }
    const auto whole = box[protocol] == just(tcp_protocol) ? Transport::flags : Transport::ports;
    if (box[transport] == just(Transport::none)) box = box.ignoring(FieldSet::transport_header());
    if (box[transport] != just(whole) && whole == Transport::flags)
      box = box.ignoring(FieldSet::tcp_flags());
    box.set(transport, just(whole));
    box = box.ignoring({length, extension});
    box.set(fragment, just(Fragment::whole));
    if (firsts_.size() == most_held) firsts_.erase(order_.front()), order_.pop_front();
    if (firsts_.insert_or_assign(datagram, own).second) order_.push_back(datagram);
  }

  CaptureReader reader_;
  const Firewall& rules_;
  std::deque<Waiting> waiting_;
  std::map<Datagram, Waiting> firsts_;
  std::deque<Datagram> order_;  ///< The keys of `firsts_`, the oldest first.
  std::size_t packets_ = 0;
  std::size_t orphans_ = 0;
};

}  // namespace innet::detail::firewall
