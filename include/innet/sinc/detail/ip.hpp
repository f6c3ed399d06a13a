#pragma once

#include <algorithm>
#include <array>

#include <innet/sinc/drops.hpp>
#include <innet/sinc/group.hpp>

/// The inner packets that the proxies handle.
namespace innet::sinc::detail {

inline constexpr std::size_t udp_bytes = 8;
inline constexpr std::size_t bth_bytes = 12;  ///< RoCEv2's base transport header.
inline constexpr std::size_t icrc_bytes = 4;

/// Where the parts of a whole IP packet are.
struct IpLayout {
  Transport transport = Transport::udp;
  std::size_t address_bytes = 0;
  std::size_t addresses = 0;  ///< The source, and then the destination.
  std::size_t ports = 0;      ///< The start of TCP or UDP.
  std::size_t payload = 0;    ///< After that header.
  std::size_t size = 0;       ///< Without any link's padding.

  bool ipv4() const { return address_bytes == 4; }
  std::size_t checksum() const { return ports + (transport == Transport::tcp ? 16 : 6); }
};

/// A fragment, another protocol or an IPv6 extension header is Drop::unknown_flow.
inline Result<IpLayout> read_ip(ConstBytes in) {
  if (in.size() < 20) return Drop::truncated;
  IpLayout ip;
  std::uint8_t protocol = 0;
  if (in[0] >> 4U == 4) {
    ip = {.address_bytes = 4,
          .addresses = 12,
          .ports = std::size_t{4} * (in[0] & 15U),
          .size = get<std::uint16_t>(&in[2])};
    if (ip.ports < 20 || ip.size < ip.ports) return Drop::length;
    if ((get<std::uint16_t>(&in[6]) & 0x3fffU) == 0) protocol = in[9];
  } else if (in[0] >> 4U == 6) {
    ip = {
        .address_bytes = 16, .addresses = 8, .ports = 40, .size = 40U + get<std::uint16_t>(&in[4])};
    protocol = in[6];
  } else {
    return Drop::version;
  }
  if (in.size() < ip.size) return Drop::truncated;
  if (protocol != 6 && protocol != 17) return Drop::unknown_flow;

  const ConstBytes segment = in.subspan(ip.ports, ip.size - ip.ports);
  if (segment.size() < (protocol == 6 ? 20 : udp_bytes)) return Drop::truncated;
  if (protocol == 6) {
    ip.transport = Transport::tcp;
    ip.payload = ip.ports + std::size_t{4} * (segment[12] >> 4U);
    if (ip.payload < ip.ports + 20 || ip.payload > ip.size) return Drop::length;
    return ip;
  }
  if (get<std::uint16_t>(&segment[4]) != segment.size()) return Drop::length;
  ip.payload = ip.ports + udp_bytes;
  if (get<std::uint16_t>(&segment[2]) == roce_port) {
    if (segment.size() < udp_bytes + bth_bytes + icrc_bytes) return Drop::truncated;
    ip.transport = Transport::roce;
  }
  return ip;
}

/// With every member that its transport has.
inline Flow flow_of(ConstBytes in, const IpLayout& ip) {
  Flow flow{ip.transport, to_address(in.subspan(ip.addresses, ip.address_bytes)),
            to_address(in.subspan(ip.addresses + ip.address_bytes, ip.address_bytes))};
  if (ip.transport == Transport::roce) {
    flow.queue_pair = get<std::uint32_t>(&in[ip.payload + 4]) & 0xff'ffffU;
  } else {
    flow.source_port = get<std::uint16_t>(&in[ip.ports]);
    flow.destination_port = get<std::uint16_t>(&in[ip.ports + 2]);
  }
  return flow;
}

/// Over the TCP or UDP segment and its pseudo-header. It is 0xffff if the checksum is right.
inline std::uint16_t segment_sum(ConstBytes in, const IpLayout& ip) {
  const std::size_t length = ip.size - ip.ports;
  const std::uint16_t pseudo = ones_sum(in.subspan(ip.addresses, 2 * ip.address_bytes),
                                        length + (ip.transport == Transport::tcp ? 6 : 17));
  return ones_sum(in.subspan(ip.ports, length), pseudo);
}

inline bool has_checksum(ConstBytes in, const IpLayout& ip) {
  return ip.transport == Transport::tcp || get<std::uint16_t>(&in[ip.checksum()]) != 0;
}

inline void set_udp_checksum(Bytes packet, const IpLayout& ip) {
  put<std::uint16_t>(&packet[ip.checksum()], 0);
  const unsigned checksum = 0xffffU - segment_sum(packet, ip);
  put<std::uint16_t>(&packet[ip.checksum()], checksum == 0 ? 0xffff : checksum);
}

/// Writes the datagram that a socket received as the IP packet that it was. Both peers are of one
/// IP version, and `out` has room for the payload and 48 bytes.
inline Bytes write_udp(Bytes out, const Peer& from, const Peer& to, ConstBytes payload) {
  const bool v4 = is_ipv4(from.address);
  const std::size_t ports = v4 ? 20 : 40;
  const std::size_t length = udp_bytes + payload.size();
  const IpLayout ip{Transport::udp, v4 ? 4U : 16U,     v4 ? 12U : 8U,
                    ports,          ports + udp_bytes, ports + length};
  std::copy_n(from.address.end() - ip.address_bytes, ip.address_bytes, &out[ip.addresses]);
  std::copy_n(to.address.end() - ip.address_bytes, ip.address_bytes,
              &out[ip.addresses + ip.address_bytes]);
  if (v4) {
    put<std::uint64_t>(out.data(), 0x4500'0000'0000'4000U | std::uint64_t{ip.size} << 32U);
    put<std::uint32_t>(&out[8], 0x4011'0000U);
    put<std::uint16_t>(&out[10], 0xffffU - ones_sum(out.first(ports)));
  } else {
    put<std::uint64_t>(out.data(), 0x6000'0000'0000'1140U | length << 16U);
  }
  put<std::uint16_t>(&out[ports], from.port);
  put<std::uint16_t>(&out[ports + 2], to.port);
  put<std::uint16_t>(&out[ports + 4], length);
  std::copy(payload.begin(), payload.end(), out.data() + ip.payload);
  set_udp_checksum(out, ip);
  return out.first(ip.size);
}

/// The message of a RoCEv2 SEND or RDMA WRITE that is in one packet. Other opcodes give nothing.
inline ConstBytes roce_message(ConstBytes in, const IpLayout& ip) {
  const unsigned opcode = in[ip.payload];
  const unsigned service = opcode >> 5U;
  const bool connected = service <= 1;  // RC or UC.
  const bool datagram = service == 3;   // UD.
  const bool send = (opcode & 0x1eU) == 0x04;
  const bool write = (opcode & 0x1eU) == 0x0a;
  if (!(send && (connected || datagram)) && !(write && connected)) return {};

  const std::size_t extended = write ? 16 : datagram ? 8 : 0;  // RETH or DETH.
  const std::size_t immediate = std::size_t{4} * (opcode & 1U);
  const std::size_t start = ip.payload + bth_bytes + extended + immediate;
  const std::size_t end = ip.size - icrc_bytes;
  return start < end ? in.subspan(start, end - start) : ConstBytes();
}

inline constexpr auto crc32_table = [] {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t crc = byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1U ^ (crc % 2 == 0 ? 0 : 0xedb8'8320U);
    table[byte] = crc;
  }
  return table;
}();

/// What a RoCEv2 packet must end with: the CRC-32 of eight bytes of ones and then the rest of the
/// packet, with ones in the fields that a router may change.
inline std::array<std::uint8_t, icrc_bytes> invariant_crc(ConstBytes in, const IpLayout& ip) {
  constexpr std::size_t lead = 8;
  std::array<std::uint8_t, lead + 60 + udp_bytes + bth_bytes> masked{};
  const std::size_t headers = ip.payload + bth_bytes;
  std::uint8_t* const copy = std::fill_n(masked.data(), lead, std::uint8_t{0xff});
  std::copy_n(in.data(), headers, copy);
  if (ip.ipv4()) {
    copy[1] = copy[8] = copy[10] = copy[11] = 0xff;  // The traffic class, TTL and checksum.
  } else {
    copy[0] = 0x6f;
    copy[1] = copy[2] = copy[3] = copy[7] = 0xff;  // The traffic class, flow label and hop limit.
  }
  copy[ip.checksum()] = copy[ip.checksum() + 1] = copy[ip.payload + 4] = 0xff;

  std::uint32_t crc = 0xffff'ffff;
  for (const ConstBytes part : {ConstBytes(masked).first(lead + headers),
                                in.subspan(headers, ip.size - icrc_bytes - headers)}) {
    for (const std::uint8_t byte : part) crc = crc >> 8U ^ crc32_table[(crc ^ byte) & 0xffU];
  }
  std::array<std::uint8_t, icrc_bytes> bytes{};
  for (std::size_t i = 0; i < icrc_bytes; ++i) bytes[i] = static_cast<std::uint8_t>(~crc >> 8 * i);
  return bytes;
}

}  // namespace innet::sinc::detail
