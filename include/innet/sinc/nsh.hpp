#pragma once

#include <algorithm>

#include <innet/sinc/detail/bytes.hpp>
#include <innet/sinc/drops.hpp>

/// The Network Service Header of RFC 8300. What a reader returns points into its input.
/// A writer returns the bytes that it wrote: 0 if they, or a field's value, do not fit.
namespace innet::sinc {

inline constexpr std::size_t nsh_bytes = 8;  ///< The base and service path headers.
/// The service index with which a path begins, and at which the function is.
inline constexpr std::uint8_t first_index = 255;

/// The form of the context: 16 bytes, a list of Metadata, or the SINC header.
enum class MdType : std::uint8_t { fixed = 1, variable = 2, sinc = 4 };

/// What the payload is.
enum class NextProtocol : std::uint8_t {
  ipv4 = 1,
  ipv6,
  ethernet,
  nsh,
  mpls,
  operands = 0xfe,  ///< The RFC's Experiment 1: SINC's operands, in no inner packet.
};

/// Version 0.
struct Nsh {
  std::uint32_t path = 0;  ///< The SPI: 24 bits.
  std::uint8_t index = first_index;
  std::uint8_t ttl = 63;  ///< 6 bits.
  MdType md_type = MdType::sinc;
  NextProtocol next_protocol = NextProtocol::operands;
  bool oam = false;
  std::uint8_t unassigned = 0;  ///< The five U bits, in their order.
  ConstBytes context{};         ///< For MD type 4, the SINC header.
  ConstBytes payload{};
};

/// One of the context headers of MD type 2.
struct Metadata {
  std::uint16_t md_class = 0;
  std::uint8_t type = 0;
  ConstBytes value{};  ///< At most 127 bytes.
  bool unassigned = false;
};

namespace detail {

constexpr Drop check_context(unsigned type, std::size_t header_words) {
  if (type == unsigned(MdType::variable)) {
    return header_words >= 2 && header_words < 64 ? Drop::none : Drop::length;
  }
  if (type != unsigned(MdType::fixed) && type != unsigned(MdType::sinc)) return Drop::md_type;
  return header_words == 6 ? Drop::none : Drop::length;
}

constexpr std::size_t padded(std::size_t bytes) { return (bytes + 3) / 4 * 4; }

}  // namespace detail

/// The context and the payload point into `in`.
constexpr Result<Nsh> read_nsh(ConstBytes in) noexcept {
  if (in.size() < nsh_bytes) return Drop::truncated;
  const auto base = detail::get<std::uint32_t>(in.data());
  if (base >> 30U != 0) return Drop::version;
  const unsigned type = base >> 8U & 15U;
  const std::size_t words = base >> 16U & 63U;
  if (const Drop drop = detail::check_context(type, words); drop != Drop::none) return drop;
  if (in.size() < 4 * words) return Drop::truncated;
  return Nsh{.path = detail::get<std::uint32_t>(&in[4]) >> 8U,
             .index = in[7],
             .ttl = static_cast<std::uint8_t>(base >> 22U & 63U),
             .md_type = static_cast<MdType>(type),
             .next_protocol = NextProtocol{in[3]},
             .oam = (base >> 29U & 1U) != 0,
             .unassigned = static_cast<std::uint8_t>((base >> 24U & 16U) | (base >> 12U & 15U)),
             .context = in.subspan(nsh_bytes, 4 * words - nsh_bytes),
             .payload = in.subspan(4 * words)};
}

/// Writes the headers, the context and the payload. Those must not overlap `out`.
constexpr std::size_t write_nsh(Bytes out, const Nsh& nsh) noexcept {
  const std::size_t words = 2 + nsh.context.size() / 4;
  const std::size_t size = 4 * words + nsh.payload.size();
  if (out.size() < size || nsh.context.size() % 4 != 0 || nsh.path > 0xff'ffff || nsh.ttl > 63 ||
      nsh.unassigned > 31 || detail::check_context(unsigned(nsh.md_type), words) != Drop::none) {
    return 0;
  }
  const std::size_t flags = (nsh.oam ? 2U : 0U) | nsh.unassigned >> 4U;
  detail::put<std::uint16_t>(out.data(), flags << 12U | std::size_t{nsh.ttl} << 6U | words);
  out[2] = static_cast<std::uint8_t>(nsh.unassigned << 4U | static_cast<std::uint8_t>(nsh.md_type));
  out[3] = static_cast<std::uint8_t>(nsh.next_protocol);
  detail::put<std::uint32_t>(&out[4], nsh.path << 8U | nsh.index);
  std::copy(nsh.context.begin(), nsh.context.end(), out.data() + nsh_bytes);
  std::copy(nsh.payload.begin(), nsh.payload.end(), out.data() + 4 * words);
  return size;
}

/// Removes the first context header from `context`, if it is whole.
constexpr Result<Metadata> take_metadata(ConstBytes& context) noexcept {
  if (context.size() < 4) return Drop::truncated;
  const std::size_t length = context[3] & 0x7fU;
  if (context.size() < 4 + detail::padded(length)) return Drop::truncated;
  const Metadata metadata{detail::get<std::uint16_t>(context.data()), context[2],
                          context.subspan(4, length), context[3] > 0x7f};
  context = context.subspan(4 + detail::padded(length));
  return metadata;
}

constexpr std::size_t write_metadata(Bytes out, const Metadata& metadata) noexcept {
  const std::size_t size = 4 + detail::padded(metadata.value.size());
  if (out.size() < size || metadata.value.size() > 0x7f) return 0;
  detail::put<std::uint16_t>(out.data(), metadata.md_class);
  out[2] = metadata.type;
  out[3] = static_cast<std::uint8_t>(metadata.value.size() | (metadata.unassigned ? 0x80U : 0U));
  std::fill(std::copy(metadata.value.begin(), metadata.value.end(), out.data() + 4),
            out.data() + size, std::uint8_t{0});
  return size;
}

namespace detail {

/// As read_nsh, and refuses what RFC 8300 has every element of a chain drop by default.
constexpr Result<Nsh> accept_nsh(ConstBytes in) noexcept {
  auto nsh = read_nsh(in);
  const NextProtocol next = nsh->next_protocol;
  const bool assigned = next >= NextProtocol::ipv4 && next <= NextProtocol::mpls;
  if (nsh && nsh->oam) nsh.drop = Drop::oam;
  if (nsh && !assigned && next != NextProtocol::operands) nsh.drop = Drop::next_protocol;
  return nsh;
}

}  // namespace detail
}  // namespace innet::sinc
