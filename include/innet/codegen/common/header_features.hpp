#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include <innet/core/bits.hpp>
#include <innet/schema/detail/domain.hpp>
#include <innet/schema/detail/packet_schema.hpp>

/// For the programs that take their features from a packet's headers.
namespace innet::detail {

inline void check_integer_features(const Schema& schema, std::string_view target) {
  for (const Feature& feature : schema.features) {
    if (!feature.type.is_integer()) {
      fail("feature ", quote(feature.name), feature.type.is_float() ? " is an " : " is a ",
           feature.type.name(), ", but ", feature.field, " is an integer and ", target,
           " cannot convert it; give it an integer type, or no field");
    }
    if (feature.absent == Absent::missing && feature.range) {
      fail("feature ", quote(feature.name), " cannot both be missing and have a range");
    }
    if (feature.absent == Absent::unknown && may_lack(schema, feature)) {
      fail("feature ", quote(feature.name), ": a packet can lack ", feature.field,
           ", and the model treats 0 and missing differently; ", absent_advice);
    }
  }
}

/// True if the program must tell a packet that lacks the feature's field from one in which it is 0.
/// The feature's key is then the type's last.
inline bool reads_as_missing(const Schema& schema, const Feature& feature) {
  return feature.absent == Absent::missing && may_lack(schema, feature);
}

/// `frame.len` and `ip.len` have types of 16 bits, but a packet can be longer than that.
inline std::uint64_t largest_value(const PacketField& field) {
  const bool is_length =
      field.derived == Derived::frame_length || field.derived == Derived::ip_length;
  return low_bits(is_length ? 32 : field.width);
}

/// True if a feature's field is in this part of a packet.
inline bool reads_part(const Schema& schema, PacketPart part) {
  return std::any_of(schema.features.begin(), schema.features.end(), [&](const Feature& feature) {
    const PacketField* const field = find_packet_field(feature.field);
    return field != nullptr && field->part == part;
  });
}

/// How much of a TCP header a program needs.
inline unsigned tcp_bytes(const Schema& schema) {
  return reads_part(schema, PacketPart::tcp_end) ? 20 : 16;
}

}  // namespace innet::detail
