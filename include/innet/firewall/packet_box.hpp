#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>

#include <innet/classify/rules.hpp>

namespace innet {

/// All that a firewall's rule can test. docs/reference/firewall.md says how a packet gives each.
enum class FirewallField : unsigned {
  version,    ///< 4 or 6.
  state,      ///< A ConnectionState.
  fragment,   ///< A Fragment.
  transport,  ///< A Transport.
  extension,  ///< An Extension.
  protocol,   ///< After IPv6's extension headers. An authentication header is a protocol.
  fin,        ///< TCP's flags, from the lowest bit. Each is 0 unless the packet has them.
  syn,
  rst,
  psh,
  ack,
  urg,
  ece,
  cwr,
  ttl,               ///< As on the wire.
  dscp,              ///< Six bits.
  length,            ///< `ip.len`, up to 65,535.
  first_word,        ///< ICMP's type and code, or SCTP's source port. It is 0 for TCP and UDP.
  second_word,       ///< The 16 bits after those, such as SCTP's destination port.
  source_port,       ///< It is 0 for all but TCP and UDP.
  destination_port,  ///< The last field of at most 16 bits.
  in_interface,      ///< A name of up to 15 bytes, the first of them highest, and then zeros.
  out_interface,
  source,  ///< An IPv4 address is the low 32 bits.
  destination,
};

enum class ConnectionState : unsigned { fresh, established, related, invalid, untracked };
enum class Fragment : unsigned { whole, first, later };

/// How much of the header after IP a packet has. What it lacks reads as 0.
enum class Transport : unsigned {
  none,   ///< Under 4 bytes, or it is a later fragment.
  ports,  ///< At least 4 bytes. No protocol but TCP goes further.
  flags,  ///< At least 16 bytes of TCP.
};

/// The header that follows IPv6's own. For IPv4 it is `none`.
enum class Extension : unsigned { none, hop_by_hop, routing, fragment, destination };

inline constexpr auto firewall_fields = [] {
  std::array<FirewallField, static_cast<unsigned>(FirewallField::destination) + 1> all{};
  for (unsigned f = 0; f < all.size(); ++f) all[f] = static_cast<FirewallField>(f);
  return all;
}();

/// Some of the fields.
class FieldSet {
 public:
  constexpr FieldSet(std::initializer_list<FirewallField> fields = {}) {
    for (const FirewallField field : fields) add(field);
  }

  static constexpr FieldSet tcp_flags() {
    using enum FirewallField;
    return {fin, syn, rst, psh, ack, urg, ece, cwr};
  }

  /// All that come from the header after IP.
  static constexpr FieldSet transport_header() {
    using enum FirewallField;
    return tcp_flags() |
           FieldSet{transport, first_word, second_word, source_port, destination_port};
  }

  constexpr void add(FirewallField field) { bits_ |= 1U << static_cast<unsigned>(field); }
  constexpr bool has(FirewallField field) const { return !(*this & FieldSet{field}).empty(); }
  constexpr bool empty() const { return bits_ == 0; }

  constexpr FieldSet operator|(FieldSet other) const { return other.bits_ |= bits_, other; }
  constexpr FieldSet operator&(FieldSet other) const { return other.bits_ &= bits_, other; }
  constexpr FieldSet operator-(FieldSet other) const {
    other.bits_ = bits_ & ~other.bits_;
    return other;
  }
  bool operator==(const FieldSet&) const = default;

 private:
  std::uint32_t bits_ = 0;
};

/// The packets of one IP version whose every field lies in a range.
class PacketBox {
 public:
  /// Every packet of that version, which is 4 or 6.
  explicit PacketBox(unsigned version) {
    for (const FirewallField field : firewall_fields) set(field, domain(field, version));
  }

  /// The values that a field can have.
  static constexpr ValueRange domain(FirewallField field, unsigned ip_version) {
    using enum FirewallField;
    switch (field) {
      case FirewallField::version:
        return {ip_version, ip_version};
      case state:
        return {0, 4};
      case fragment:
      case transport:
        return {0, 2};
      case extension:
        return {0, ip_version == 6 ? 4U : 0U};
      case protocol:
      case ttl:
        return {0, 255};
      case dscp:
        return {0, 63};
      case in_interface:
      case out_interface:
        return {0, detail::wide_low_bits(120)};
      case source:
      case destination:
        return {0, detail::wide_low_bits(ip_version == 6 ? 128 : 32)};
      default:
        return {0, field <= cwr ? 1U : 65'535U};
    }
  }

  unsigned version() const { return low_[0]; }

  ValueRange operator[](FirewallField field) const {
    const auto f = static_cast<unsigned>(field);
    return f < narrow ? ValueRange{low_[f], high_[f]} : wide_[f - narrow];
  }

  /// `range` must not be inverted, and must lie in the field's domain.
  void set(FirewallField field, ValueRange range) {
    if (const auto f = static_cast<unsigned>(field); f < narrow) {
      low_[f] = static_cast<std::uint16_t>(range.low);
      high_[f] = static_cast<std::uint16_t>(range.high);
    } else {
      wide_[f - narrow] = range;
    }
  }

  bool tests(FirewallField field) const { return (*this)[field] != domain(field, version()); }

  FieldSet tested() const {
    FieldSet fields;
    for (const FirewallField field : firewall_fields) {
      if (tests(field)) fields.add(field);
    }
    return fields;
  }

  /// The same box with any value in those fields.
  PacketBox ignoring(FieldSet fields) const {
    PacketBox wider = *this;
    for (const FirewallField field : firewall_fields) {
      if (fields.has(field)) wider.set(field, domain(field, version()));
    }
    return wider;
  }

  bool overlaps(const PacketBox& other) const {
    for (auto w = wide_.size(); w-- > 0;) {
      if (wide_[w].low > other.wide_[w].high || other.wide_[w].low > wide_[w].high) return false;
    }
    return none_above(low_, other.high_) && none_above(other.low_, high_);
  }

  bool contains(const PacketBox& other) const {
    for (auto w = wide_.size(); w-- > 0;) {
      if (wide_[w].low > other.wide_[w].low || other.wide_[w].high > wide_[w].high) return false;
    }
    return none_above(low_, other.low_) && none_above(other.high_, high_);
  }

  /// The packets in both. They must overlap.
  PacketBox operator&(PacketBox other) const {
    other.combine(*this, greater, lesser);
    return other;
  }

  /// The least box that holds both. Of two versions, it is only good for `overlaps`.
  PacketBox hull(PacketBox other) const {
    other.combine(*this, lesser, greater);
    return other;
  }

  bool operator==(const PacketBox&) const = default;

 private:
  static constexpr auto narrow = static_cast<unsigned>(FirewallField::in_interface);
  using Ends = std::array<std::uint16_t, 24>;  ///< Padded, so that loops over it are vectorised.
  static_assert(narrow <= Ends().size());

  static constexpr auto lesser = [](auto a, auto b) { return std::min(a, b); };
  static constexpr auto greater = [](auto a, auto b) { return std::max(a, b); };

  static bool none_above(const Ends& a, const Ends& b) {
    std::uint16_t above = 0;
    for (std::size_t f = 0; f < a.size(); ++f) above |= static_cast<std::uint16_t>(a[f] > b[f]);
    return above == 0;
  }

  template <class OfLows, class OfHighs>
  void combine(const PacketBox& other, OfLows of_lows, OfHighs of_highs) {
    for (std::size_t f = 0; f < low_.size(); ++f) {
      low_[f] = of_lows(low_[f], other.low_[f]);
      high_[f] = of_highs(high_[f], other.high_[f]);
    }
    for (std::size_t w = 0; w < wide_.size(); ++w) {
      wide_[w] = {of_lows(wide_[w].low, other.wide_[w].low),
                  of_highs(wide_[w].high, other.wide_[w].high)};
    }
  }

  Ends low_{};
  Ends high_{};
  std::array<ValueRange, firewall_fields.size() - narrow> wide_{};
};

namespace detail::firewall {

/// The field of one of TCP's flags, from bit 0 to bit 7.
constexpr FirewallField tcp_flag(unsigned bit) {
  return static_cast<FirewallField>(static_cast<unsigned>(FirewallField::fin) + bit);
}

/// The range of one value, which may be of an enumeration.
template <class Value>
constexpr ValueRange just(Value value) {
  return {static_cast<Uint128>(value), static_cast<Uint128>(value)};
}

}  // namespace detail::firewall
}  // namespace innet
