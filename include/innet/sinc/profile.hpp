#pragma once

#include <array>
#include <string_view>

#include <innet/sinc/detail/bytes.hpp>
#include <innet/sinc/drops.hpp>

/// innet's profile of SINC. The draft names the header's fields and the operations. The widths,
/// the codes and the operands are innet's own. docs/reference/sinc-profile.md defines them.
namespace innet::sinc {

enum class Operation : std::uint16_t {
  // Reductions, over one vector from each source.
  max = 1,
  min,
  sum,
  product,
  logical_and,
  bitwise_and,
  logical_or,
  bitwise_or,
  logical_xor,
  bitwise_xor,
  // Updates of keys. Each answers with the old values.
  write,
  read,
  erase,
  compare_swap,
  compare_add,
  compare_subtract,
  fetch_add,
  fetch_subtract,
  fetch_or,
  fetch_and,
  fetch_nand,
  fetch_xor,
  // Not in the draft: they set the first SeqNum of a source's updates, and of a group's reductions.
  join,
  join_rounds,
  // Not in the draft either: it tells one run of the switch from the next.
  epoch,
  first_custom = 0x8000,
};

/// By code. They are the draft's, but for FAAND, the joins and EPOCH.
inline constexpr auto operation_names = std::to_array<std::string_view>(
    {"",      "MAX",  "MIN",   "SUM",    "PROD",   "LAND", "BAND",        "LOR",   "BOR",
     "LXOR",  "BXOR", "WRITE", "READ",   "DELETE", "CAS",  "CAADD",       "CASUB", "FA",
     "FASUB", "FAOR", "FAAND", "FANAND", "FAXOR",  "JOIN", "JOIN_ROUNDS", "EPOCH"});

/// Whether a vector of expected values comes before the operands.
constexpr bool compares(Operation operation) {
  return operation >= Operation::compare_swap && operation <= Operation::compare_subtract;
}

enum class Type : std::uint8_t { u32, i32, u64, i64 };

/// The types that values can have, and the Type of each.
template <class T>
concept Integer = std::integral<T> &&(sizeof(T) == 4 || sizeof(T) == 8);

template <Integer T>
inline constexpr Type type_of = Type{(sizeof(T) == 8 ? 2 : 0) + (std::is_signed_v<T> ? 1 : 0)};

/// The sizes of a Header and of Operands in a packet.
inline constexpr std::size_t header_bytes = 16;
inline constexpr std::size_t operands_bytes = 8;
/// An offset is a multiple of 4, from `header_bytes` to this.
inline constexpr std::size_t max_offset = 140;
/// The size of the epoch that stands just before stamped Operands.
inline constexpr std::size_t stamp_bytes = 8;

/// One more key that every group has. NetLock counts its fencing tokens there.
inline constexpr std::uint32_t fence_key = 0xffff'ffff;

struct Header {
  bool loopback = false;    ///< L: the result returns to the sender.
  std::uint32_t group = 0;  ///< 24 bits.
  std::uint16_t sources = 0;
  std::uint16_t source = 0;  ///< From 0.
  std::uint32_t sequence = 0;
  Operation operation{};
  std::uint16_t offset = header_bytes;  ///< From the start of this header to the operands.
  std::uint8_t reserved = 0;            ///< 7 bits.

  constexpr bool operator==(const Header&) const = default;
};

/// What stands at the offset, before the values.
struct Operands {
  Type type = Type::u32;
  std::uint16_t count = 0;  ///< The values in a vector: 12 bits, and at least 1.
  std::uint32_t key = 0;    ///< An update's first key. The sources of a reduction must agree on it.
  /// The function sets it so that a TCP or UDP checksum over the answer stays right.
  std::uint16_t complement = 0;
  /// E: an epoch stands just before these, and the switch drops the request in any other epoch.
  bool stamped = false;

  constexpr std::size_t vector_bytes() const {
    return std::size_t{count} * (type < Type::u64 ? 4 : 8);
  }
  constexpr bool operator==(const Operands&) const = default;
};

/// Checks only that the header is whole.
constexpr Result<Header> read_header(ConstBytes in) noexcept {
  if (in.size() < header_bytes) return Drop::truncated;
  return Header{.loopback = (in[0] & 1U) != 0,
                .group = detail::get<std::uint32_t>(in.data()) & 0xff'ffffU,
                .sources = detail::get<std::uint16_t>(&in[4]),
                .source = detail::get<std::uint16_t>(&in[6]),
                .sequence = detail::get<std::uint32_t>(&in[8]),
                .operation = Operation{detail::get<std::uint16_t>(&in[12])},
                .offset = detail::get<std::uint16_t>(&in[14]),
                .reserved = static_cast<std::uint8_t>(in[0] >> 1U)};
}

/// Each writer returns the bytes that it wrote: 0 if they, or a field's value, do not fit.
constexpr std::size_t write_header(Bytes out, const Header& header) noexcept {
  if (out.size() < header_bytes || header.group > 0xff'ffff || header.reserved > 0x7f) return 0;
  const std::uint32_t flags = header.reserved * 2U + (header.loopback ? 1U : 0U);
  detail::put<std::uint32_t>(out.data(), flags << 24U | header.group);
  detail::put<std::uint16_t>(&out[4], header.sources);
  detail::put<std::uint16_t>(&out[6], header.source);
  detail::put<std::uint32_t>(&out[8], header.sequence);
  detail::put<std::uint16_t>(&out[12], static_cast<std::uint16_t>(header.operation));
  detail::put<std::uint16_t>(&out[14], header.offset);
  return header_bytes;
}

/// `message` begins with `header`. On success, all the values are within it.
constexpr Result<Operands> read_operands(ConstBytes message, const Header& header) noexcept {
  const std::size_t offset = header.offset;
  if (offset < header_bytes || offset > max_offset || offset % 4 != 0 || offset > message.size()) {
    return Drop::offset;
  }
  const ConstBytes in = message.subspan(offset);
  if (in.size() < operands_bytes) return Drop::truncated;
  const auto shape = detail::get<std::uint16_t>(in.data());
  const Operands operands{.type = static_cast<Type>(shape >> 12U & 7U),
                          .count = static_cast<std::uint16_t>(shape & 0xfffU),
                          .key = detail::get<std::uint32_t>(&in[4]),
                          .complement = detail::get<std::uint16_t>(&in[2]),
                          .stamped = shape >= 0x8000};
  if (operands.stamped && offset < header_bytes + stamp_bytes) return Drop::offset;
  if (operands.type > Type::i64 || operands.count == 0) return Drop::operands;
  const std::size_t vectors = compares(header.operation) ? 2 : 1;
  if (in.size() < operands_bytes + vectors * operands.vector_bytes()) return Drop::truncated;
  return operands;
}

/// The values are the caller's to write after them.
constexpr std::size_t write_operands(Bytes out, const Operands& operands) noexcept {
  if (out.size() < operands_bytes || operands.type > Type::i64 || operands.count > 0xfff) return 0;
  const unsigned kind = (operands.stamped ? 8U : 0U) | static_cast<unsigned>(operands.type);
  detail::put<std::uint16_t>(out.data(), kind << 12U | operands.count);
  detail::put<std::uint16_t>(&out[2], operands.complement);
  detail::put<std::uint32_t>(&out[4], operands.key);
  return operands_bytes;
}

namespace detail {

/// The four u32 of a join's answer. A request has its owner first, and the rest are ignored.
struct JoinAnswer {
  static constexpr std::uint16_t count = 4;

  std::uint32_t owner = 0;  ///< Of the last claim that succeeded, or 0.
  std::uint32_t base = 0;   ///< The first SeqNum after that claim.
  std::uint32_t next = 0;   ///< One past the highest SeqNum that has been answered.
  std::uint32_t shape = 0;  ///< The group's window, and then its bytes, in 16 bits each.
};

}  // namespace detail
}  // namespace innet::sinc
