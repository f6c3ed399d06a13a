#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include <innet/net/packet.hpp>
#include <innet/schema/state_options.hpp>

namespace support {

/// The headers of a UDP packet of 100 bytes, from the address `source` to 0.0.0.0.
struct Datagram {
  explicit Datagram(std::uint32_t source, std::uint64_t own_tick = 0) : tick(own_tick) {
    bytes[0] = 0x45;
    bytes[3] = 100;
    bytes[9] = 17;
    std::memcpy(&bytes[12], &source, sizeof source);
  }

  innet::Packet packet() const {
    return {innet::LinkType::raw_ip, bytes, 100, tick << innet::tick_shift};
  }

  std::array<std::uint8_t, 36> bytes{};
  std::uint64_t tick;
};

}  // namespace support
