// SINC's packet parsers, proxies and switch. The input is a run of records: a mode, a size and that
// many bytes. Most modes XOR them onto a good packet, so that it needs no corpus to get far.
#include <algorithm>
#include <cstdlib>

#include <innet/sinc/proxy.hpp>
#include <innet/sinc/tunnels.hpp>

#include "../sinc/requests.hpp"
#include "target.hpp"

namespace fuzz_sinc {

namespace sinc = innet::sinc;
using sinc_support::Packet;

void require(bool holds) {
  if (!holds) std::abort();
}

bool same(sinc::ConstBytes a, sinc::ConstBytes b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end());
}

/// What is read is written back the same.
void check_codec(const Packet& packet) {
  Packet again(packet.size());
  if (const auto frame = sinc::read_ethernet(packet)) {
    require(sinc::write_ethernet(again, *frame) == packet.size() && again == packet);
  }
  if (const auto tunnel = sinc::read_vxlan_gpe(packet)) {
    require(sinc::write_vxlan_gpe(again, *tunnel) == packet.size());
    require(sinc::read_vxlan_gpe(again)->network == tunnel->network);
  }
  const auto nsh = sinc::read_nsh(packet);
  if (!nsh) return;
  require(sinc::write_nsh(again, *nsh) == packet.size() && again == packet);
  if (const auto header = sinc::read_header(nsh->context)) {
    require(same(sinc::Bytes(again).first(sinc::write_header(again, *header)),
                 nsh->context.first(sinc::header_bytes)));
  }
  for (auto rest = nsh->context; const auto metadata = sinc::take_metadata(rest);) {
    sinc::ConstBytes written(again.data(), sinc::write_metadata(again, *metadata));
    require(same(sinc::take_metadata(written)->value, metadata->value) && written.empty());
  }
}

const sinc::Group group{.id = 1, .sources = 2, .keys = 8, .window = 2, .bytes = 32};
constexpr std::uint64_t epoch = 7;

class Chain {
 public:
  Chain() {
    node_.route(1, 254, {});
    sinc_support::propose(node_, group, sinc_support::propose(node_, group, 0, 0)[0], epoch);
    twin_ = node_;
  }

  /// The twin gets only what the switch accepts, so they differ if a drop changes any state.
  std::vector<Packet> switched(const Packet& packet) {
    auto outcome = sinc_support::offer(node_, packet);
    if (outcome.drop != sinc::Drop::none) {
      require(outcome.packets.empty());
    } else {
      require(outcome == sinc_support::offer(twin_, packet));
    }
    for (const Packet& sent : outcome.packets) require(static_cast<bool>(sinc::read_nsh(sent)));
    return std::move(outcome.packets);
  }

  void take_nsh(Packet packet) {
    check_codec(packet);
    for (Packet& sent : switched(packet)) egress_.process(sent);
    egress_.process(packet);
  }

  /// What leaves for this packet's sender passes the ingress proxy's checks again.
  void take_ip(const Packet& packet) {
    Packet wrapped(24 + packet.size());
    const auto result = ingress_.process(packet, wrapped);
    if (!result) return;
    auto sent = switched({result->begin(), result->end()});
    if (sent.empty()) return;
    const auto inner = egress_.process(sent[0]);
    require(inner && ingress_.process(*inner, wrapped).drop != sinc::Drop::checksum);
  }

 private:
  sinc::Switch node_ = sinc_support::joined_switch(group);
  sinc::Switch twin_;
  sinc::IngressProxy ingress_{{group}};
  sinc::EgressProxy egress_;
};

Packet mixed(Packet good, sinc::ConstBytes noise, bool cut) {
  good.resize(cut ? noise.size() : std::max(good.size(), noise.size()));
  for (std::size_t i = 0; i < noise.size(); ++i) good[i] ^= noise[i];
  return {good.begin(), good.end()};  // With no spare room, so that reading past it is seen.
}

Packet in_udp(const Packet& payload, bool v6, std::uint16_t port) {
  sinc::Peer peer{{}, port};
  if (!v6) peer.address = sinc::detail::to_address(Packet(4));
  Packet out(48 + payload.size());
  const auto written = sinc::detail::write_udp(out, peer, peer, payload);
  return {written.begin(), written.end()};
}

Packet in_roce(const Packet& message, bool v6) {
  Packet send(12 + message.size() + 4);
  send[0] = 4;
  std::copy(message.begin(), message.end(), &send[12]);
  const Packet draft = in_udp(send, v6, sinc::roce_port);
  const auto crc = sinc::detail::invariant_crc(draft, *sinc::detail::read_ip(draft));
  std::copy(crc.begin(), crc.end(), &send[send.size() - 4]);
  return in_udp(send, v6, sinc::roce_port);
}

void take(Chain& chain, unsigned mode, sinc::ConstBytes noise) {
  const bool cut = (mode & 8U) != 0;
  const bool v6 = (mode & 16U) != 0;
  const auto operation = (mode & 32U) != 0 ? sinc::Operation::sum : sinc::Operation::fetch_add;
  const auto source = static_cast<std::uint16_t>(mode >> 6U & 1U);
  const bool stamp = noise.size() % 2 == 1;
  const std::uint16_t offset = stamp ? 24 : 16;
  Packet message =
      sinc_support::message<int>({mode < 128, 1, 2, source, 0, operation, offset}, {1, 2, 3, 4});
  if (stamp) message = sinc_support::stamped(message, epoch);
  const auto with_noise = [&](const Packet& good) { return mixed(good, noise, cut); };
  if (mode % 8 == 0) chain.take_nsh(with_noise({}));
  if (mode % 8 == 1) chain.take_ip(with_noise({}));
  if (mode % 8 == 2) chain.take_nsh(with_noise(sinc_support::in_nsh(message)));
  if (mode % 8 == 3) chain.take_ip(in_udp(with_noise(message), v6, 9));
  if (mode % 8 == 4) chain.take_ip(with_noise(in_udp(message, v6, 9)));
  if (mode % 8 == 5) chain.take_ip(in_roce(with_noise(message), v6));
  if (mode % 8 == 6) chain.take_ip(with_noise(in_roce(message, v6)));
  if (mode % 8 == 7) {
    Packet answer(message.begin(), message.begin() + sinc::header_bytes);
    for (const auto byte : in_roce(message, v6)) answer.push_back(byte);
    chain.take_nsh(with_noise(sinc_support::in_nsh(
        answer, {.path = 1, .index = 254, .next_protocol = sinc::NextProtocol::ipv4})));
  }
}

}  // namespace fuzz_sinc

const fuzz::Target sinc_packets_target("sinc_packets", [](const std::uint8_t* data,
                                                          std::size_t size) {
  static const fuzz_sinc::Chain fresh;
  fuzz_sinc::Chain chain = fresh;
  for (innet::sinc::ConstBytes rest(data, size); rest.size() >= 2;) {
    const std::size_t length = std::min<std::size_t>(rest[1], rest.size() - 2);
    fuzz_sinc::take(chain, rest[0], rest.subspan(2, length));
    rest = rest.subspan(2 + length);
  }
});
