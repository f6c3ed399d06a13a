#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <random>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <innet/core/limits.hpp>
#include <innet/net/packet.hpp>

namespace innet::detail {

/// Tells the flows of one capture apart. Unlike a FlowTable, it has room for all of them, and no
/// silence ends one.
class FlowCensus {
 public:
  struct Place {
    std::uint32_t flow;      ///< Flows are numbered in the order of their first packets.
    std::uint64_t position;  ///< In the flow, from 0.
  };

  /// Nothing if the packet is not IP.
  std::optional<Place> count(const Packet& packet) {
    if (packet.ip_version() == 0) return std::nullopt;
    const auto [found, is_new] =
        numbers_.try_emplace(key_of(packet), static_cast<std::uint32_t>(packets_.size()));
    if (is_new) packets_.push_back(0);
    limits::capture_flows.check(packets_.size());
    return Place{found->second, packets_[found->second]++};
  }

  /// For each flow, a position drawn evenly from those of its packets so far.
  std::vector<std::uint64_t> draw_joins(std::mt19937_64& random) const {
    auto joins = packets_;
    for (auto& join : joins) join = random() % join;
    return joins;
  }

  /// To read the same capture again.
  void rewind() { std::fill(packets_.begin(), packets_.end(), 0); }

 private:
  /// The lesser end, the greater end, the protocol and the version.
  using Key = std::array<char, 38>;

  struct Hash {
    std::size_t operator()(const Key& key) const {
      return std::hash<std::string_view>()({key.data(), key.size()});
    }
  };

  static Key key_of(const Packet& packet) {
    const auto end = [](std::span<const std::uint8_t> address, std::uint16_t port) {
      std::array<char, 18> bytes{static_cast<char>(port >> 8U), static_cast<char>(port)};
      std::copy(address.begin(), address.end(), bytes.begin() + 2);
      return bytes;
    };
    auto one = end(packet.source_address(), packet.source_port());
    auto other = end(packet.destination_address(), packet.destination_port());
    if (other < one) one.swap(other);
    Key key{static_cast<char>(packet.protocol()), static_cast<char>(packet.ip_version())};
    std::copy(other.begin(), other.end(), std::copy(one.begin(), one.end(), key.begin() + 2));
    return key;
  }

  std::unordered_map<Key, std::uint32_t, Hash> numbers_;
  std::vector<std::uint64_t> packets_;  ///< For each flow.
};

/// Whether the packet comes before the one at which its flow is joined.
inline bool is_missed(const std::optional<FlowCensus::Place>& place,
                      const std::vector<std::uint64_t>& joins) {
  return place && place->flow < joins.size() && place->position < joins[place->flow];
}

}  // namespace innet::detail
