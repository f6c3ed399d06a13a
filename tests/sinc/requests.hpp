#pragma once

#include <array>
#include <vector>

#include <innet/sinc/detail/session.hpp>
#include <innet/sinc/switch.hpp>

namespace sinc_support {

namespace sinc = innet::sinc;
using Packet = std::vector<std::uint8_t>;

/// A SINC header, operands and values. For an operation that compares, `values` has both vectors.
template <class T>
Packet message(const sinc::Header& header, const std::vector<T>& values, std::uint32_t key = 0) {
  Packet out(header.offset + sinc::operands_bytes + values.size() * sizeof(T));
  const std::size_t count = values.size() / (sinc::compares(header.operation) ? 2 : 1);
  sinc::write_header(out, header);
  sinc::write_operands(sinc::Bytes(out).subspan(header.offset),
                       sinc::detail::operands_for<T>(count, key));
  sinc::detail::put_all<T>(out.data() + header.offset + sinc::operands_bytes, values);
  return out;
}

inline Packet in_nsh(sinc::ConstBytes message, sinc::Nsh nsh = {.path = 1}) {
  Packet out(sinc::nsh_bytes + message.size());
  nsh.context = message.first(sinc::header_bytes);
  nsh.payload = message.subspan(sinc::header_bytes);
  sinc::write_nsh(out, nsh);
  return out;
}

/// The first vector of a packet that begins with NSH.
template <class T>
std::vector<T> values_of(const Packet& packet) {
  const auto message = sinc::ConstBytes(packet).subspan(sinc::nsh_bytes);
  const auto header = *sinc::read_header(message);
  std::vector<T> values(sinc::read_operands(message, header)->count);
  sinc::detail::get_all<T>(message.data() + header.offset + sinc::operands_bytes, values);
  return values;
}

struct Outcome {
  sinc::Drop drop{};
  std::vector<sinc::Peer> peers;
  std::vector<Packet> packets;

  bool operator==(const Outcome&) const = default;
};

inline Outcome offer(sinc::Switch& node, Packet packet, const sinc::Peer& from = {}) {
  Outcome outcome;
  outcome.drop = node.process(packet, from, [&](const sinc::Peer& to, sinc::ConstBytes sent) {
    outcome.peers.push_back(to);
    outcome.packets.emplace_back(sent.begin(), sent.end());
  });
  return outcome;
}

template <class T>
Packet request(const sinc::Group& group, std::uint16_t source, std::uint32_t sequence,
               sinc::Operation operation, const std::vector<T>& values, std::uint32_t key = 0) {
  return in_nsh(message({true, group.id, group.sources, source, sequence, operation}, values, key),
                {.path = group.path});
}

/// A message with E set. Its offset must leave room for the epoch.
inline Packet stamped(Packet message, std::uint64_t epoch) {
  const std::size_t offset = sinc::read_header(message)->offset;
  sinc::detail::put<std::uint64_t>(&message[offset - sinc::stamp_bytes], epoch);
  message[offset] |= 0x80U;
  return message;
}

/// Gives an EPOCH request, and returns the nonce and the epoch from its answer.
inline std::array<std::uint64_t, 2> propose(sinc::Switch& node, const sinc::Group& group,
                                            std::uint64_t nonce, std::uint64_t date) {
  Packet packet = request<std::uint32_t>(group, 0, 0, sinc::Operation::epoch, {0, 0, 0, 0});
  std::array both{nonce, date};
  sinc::detail::put_all<std::uint64_t>(&packet[packet.size() - 16], both);
  packet = offer(node, packet).packets.at(0);
  sinc::detail::get_all<std::uint64_t>(&packet[packet.size() - 16], both);
  return both;
}

/// A switch in which all the SeqNums of one group begin at `first`.
inline sinc::Switch joined_switch(const sinc::Group& group, std::uint32_t first = 0,
                                  const sinc::Operations& operations = sinc::Operations()) {
  sinc::Switch node({group}, operations);
  for (std::uint16_t source = 0; source < group.sources; ++source) {
    for (const auto join : {sinc::Operation::join, sinc::Operation::join_rounds}) {
      offer(node,
            request<std::uint32_t>(group, source, first - 2U * group.window, join, {1, 0, 0, 0}));
    }
  }
  return node;
}

}  // namespace sinc_support
