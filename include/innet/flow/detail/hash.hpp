#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include <innet/net/detail/cursor.hpp>

/// How a packet finds the slots of its flow and its host. Every target does the same.
///
/// The hash is the CRC-32 of Ethernet and zlib, which switches have in hardware, over these 38
/// bytes. An IPv4 address is the last of its four words, and the others are 0.
///
///     source's words 0 1 2 3 | source port | destination port | destination's words 3 2 1 0 |
///     protocol | IP version
///
/// It is taken twice, the second time with the two ends swapped, so a reply has the same two
/// hashes. The lesser chooses a bucket, and the greater is a tag that tells the flows of a bucket
/// apart. The mirrored layout makes the two independent. A host is hashed as a flow that has only a
/// source address and a version.
namespace innet::detail {

/// Both hashes in one word, with the packet's own in the low half.
struct HashPair {
  std::uint64_t both;

  std::uint32_t own() const { return static_cast<std::uint32_t>(both); }
  std::uint32_t swapped() const { return static_cast<std::uint32_t>(both >> 32U); }
  std::uint32_t place() const { return std::min(own(), swapped()); }
  std::uint32_t tag() const { return std::max(own(), swapped()); }
  std::uint32_t direction() const { return own() > swapped() ? 1 : 0; }
};

/// A CRC is linear, so a processor finds it as the XOR of one table entry for each byte.
class FlowHash {
 public:
  /// The rows of `terms`: the 16 bytes of an address, the 2 of its port, and the protocol.
  static constexpr std::size_t port_row = 16;
  static constexpr std::size_t protocol_row = 18;

  /// For each row and each value of that byte, its part in both hashes if it is the source's. For
  /// the destination's, swap the halves.
  std::array<std::array<std::uint64_t, 256>, protocol_row + 1> terms{};
  /// The hashes of a message that has only the IP version.
  std::uint64_t ipv4_start = twice(crc_with(version_at, 4));
  std::uint64_t ipv6_start = twice(crc_with(version_at, 6));

  static const FlowHash& get() {
    static const FlowHash hash;
    return hash;
  }

  /// `address` has 4 or 16 bytes.
  std::uint64_t of_address(Octets address) const {
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < address.size(); ++i) {
      sum ^= terms[port_row - address.size() + i][address[i]];
    }
    return sum;
  }

  /// `port` has 2 bytes.
  std::uint64_t of_port(const std::uint8_t* port) const {
    return terms[port_row][port[0]] ^ terms[port_row + 1][port[1]];
  }

 private:
  static constexpr std::size_t protocol_at = 36;
  static constexpr std::size_t version_at = 37;

  FlowHash() {
    const auto of_zeros = crc_with(0, 0);
    for (std::size_t row = 0; row < terms.size(); ++row) {
      const auto as_source = row == protocol_row ? protocol_at : row;
      const auto as_destination = row == protocol_row ? protocol_at
                                  : row >= port_row   ? row + 2
                                                      : 32 - row / 4 * 4 + row % 4;
      for (unsigned bit = 1; bit < 256; bit *= 2) {
        const auto term = (crc_with(as_source, bit) ^ of_zeros) |
                          std::uint64_t{crc_with(as_destination, bit) ^ of_zeros} << 32U;
        for (unsigned low = 0; low < bit; ++low) terms[row][bit + low] = terms[row][low] ^ term;
      }
    }
  }

  static std::uint64_t twice(std::uint32_t hash) { return hash | std::uint64_t{hash} << 32U; }

  /// The CRC-32 of a message that is all zeros but for one byte.
  static std::uint32_t crc_with(std::size_t position, unsigned byte) {
    std::uint32_t crc = ~0U;
    for (std::size_t i = 0; i <= version_at; ++i) {
      crc ^= i == position ? byte : 0;
      for (int bit = 0; bit < 8; ++bit) crc = crc >> 1U ^ ((crc & 1U) != 0 ? 0xedb8'8320U : 0);
    }
    return ~crc;
  }
};

}  // namespace innet::detail
