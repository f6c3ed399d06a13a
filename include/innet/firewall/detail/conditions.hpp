#pragma once

#include <algorithm>
#include <bit>
#include <string_view>
#include <vector>

#include <innet/firewall/detail/subtract.hpp>

/// The terms in which a reader says what a rule matches.
namespace innet::detail::firewall {

/// Values of one field.
using Ranges = std::vector<ValueRange>;

/// The same values, ascending, and with a gap between any two ranges.
inline Ranges merged(Ranges ranges) {
  std::sort(ranges.begin(), ranges.end(), [](auto a, auto b) { return a.low < b.low; });
  Ranges all;
  for (const ValueRange& range : ranges) {
    if (!all.empty() && (range.low <= all.back().high || range.low - 1 == all.back().high)) {
      all.back().high = std::max(all.back().high, range.high);
    } else {
      all.push_back(range);
    }
  }
  return all;
}

/// The other values of `width` bits.
inline Ranges complement(Ranges ranges, unsigned width) {
  Ranges others;
  Uint128 next = 0;
  for (const ValueRange& range : merged(std::move(ranges))) {
    if (range.low > next) others.push_back({next, range.low - 1});
    if (range.high == wide_low_bits(width)) return others;
    next = range.high + 1;
  }
  others.push_back({next, wide_low_bits(width)});
  return others;
}

/// The values of `width` bits that agree with `value` on the bits of `mask`. Throws Error if a mask
/// with holes makes too many ranges.
inline Ranges masked(Uint128 value, Uint128 mask, unsigned width) {
  const Uint128 free = ~mask & wide_low_bits(width);
  const Uint128 run = free & ~(free + 1);  // The free bits below every fixed one.
  const Uint128 holes = free & ~run;
  Ranges ranges;
  Uint128 bits = 0;
  do {
    limits::mask_ranges.check(ranges.size() + 1);
    const Uint128 low = (value & mask & wide_low_bits(width)) | bits;
    ranges.push_back({low, low | run});
    bits = (bits - holes) & holes;  // The next subset.
  } while (bits != 0);
  return ranges;
}

/// The values of an interface's field for a name, or for all names that begin with it.
inline ValueRange interface_range(std::string_view name, bool is_prefix = false) {
  constexpr std::size_t longest = 15;
  if (name.size() > longest) fail("the interface ", quote(name), " is longer than 15 bytes");
  Uint128 value = 0;
  for (const char c : name) value = value << 8U | static_cast<unsigned char>(c);
  const auto spare = static_cast<unsigned>(8 * (longest - name.size()));
  return {value << spare, value << spare | (is_prefix ? wide_low_bits(spare) : 0)};
}

/// The packets that are in any of the boxes, which may overlap.
using Packets = std::vector<PacketBox>;

inline Packets every_packet() { return {PacketBox(4), PacketBox(6)}; }

/// Those of `packets` whose field has one of the values. Values outside its domain are none's.
inline Packets where(const Packets& packets, FirewallField field, Ranges values) {
  values = merged(std::move(values));
  Packets kept;
  for (const PacketBox& box : packets) {
    const ValueRange own = box[field];
    auto value = std::partition_point(values.begin(), values.end(),
                                      [&](ValueRange range) { return range.high < own.low; });
    for (; value != values.end() && value->low <= own.high; ++value) {
      limits::firewall_entries.check(kept.size() + 1);
      kept.emplace_back(box).set(field,
                                 {std::max(own.low, value->low), std::min(own.high, value->high)});
    }
  }
  return kept;
}

inline Packets either(Packets a, const Packets& b) {
  limits::firewall_entries.check(a.size() + b.size());
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

inline Packets both(const Packets& a, const Packets& b) {
  Packets kept;
  const auto keep = [&](const PacketBox& box) {
    limits::firewall_entries.check(kept.size() + 1);
    kept.push_back(box);
  };
  if (std::min(a.size(), b.size()) <= 32) {  // An index would cost more than it saves.
    for (const PacketBox& one : a) {
      for (const PacketBox& other : b) {
        if (one.overlaps(other)) keep(one & other);
      }
    }
    return kept;
  }
  const BoxIndex index(boxes_in(b));
  for (const PacketBox& one : a) {
    for (const auto other : index.overlapping(one)) keep(one & b[other]);
  }
  return kept;
}

/// Those of `a` that are not in `b`.
inline Packets except(const Packets& a, const Packets& b) {
  const BoxIndex index(boxes_in(b));
  Packets kept;
  for (const PacketBox& box : a) {
    BoxList covers;
    index.add_overlapping(covers, box);
    visit_uncovered(box, std::move(covers), [&](const PacketBox& piece) {
      limits::firewall_entries.check(kept.size() + 1);
      kept.push_back(piece);
      return false;
    });
  }
  return kept;
}

inline constexpr ValueRange tcp = just(6);
inline constexpr ValueRange udp = just(17);

/// Those that have the first four bytes of a transport header. As in netfilter, a later fragment
/// meets no condition on that header, not even a negated one.
inline Packets with_transport(const Packets& packets) {
  return where(packets, FirewallField::transport, {{1, 2}});
}

enum class Side { source, destination };

/// Those whose transport header has one of the values in its first 16 bits, or in its second,
/// whatever the protocol is. Narrow the protocol first, to get fewer boxes.
inline Packets with_ports(const Packets& packets, Side side, const Ranges& values) {
  using enum FirewallField;
  const bool is_source = side == Side::source;
  const auto all = with_transport(packets);
  return either(
      where(where(all, protocol, {tcp, udp}), is_source ? source_port : destination_port, values),
      where(where(all, protocol, complement({tcp, udp}, 8)), is_source ? first_word : second_word,
            values));
}

/// Those that have TCP's flags, and agree with `value` on the flags of `mask`.
inline Packets with_flags(const Packets& packets, unsigned mask, unsigned value) {
  using enum FirewallField;
  if ((value & ~mask) != 0) return {};
  auto kept = where(where(packets, protocol, {tcp}), transport, {just(Transport::flags)});
  for (unsigned bit = 0; bit < 8; ++bit) {
    if ((mask >> bit & 1U) != 0) kept = where(kept, tcp_flag(bit), {just(value >> bit & 1U)});
  }
  return kept;
}

/// Those that have TCP's flags, and do not agree.
inline Packets without_flags(const Packets& packets, unsigned mask, unsigned value) {
  return both(packets,
              except(with_flags(every_packet(), 0, 0), with_flags(every_packet(), mask, value)));
}

/// The values of `first_word` for ICMP messages of a type, with any of the codes.
constexpr ValueRange icmp_range(unsigned type, unsigned first_code = 0, unsigned last_code = 255) {
  return {type << 8U | first_code, type << 8U | last_code};
}

}  // namespace innet::detail::firewall
