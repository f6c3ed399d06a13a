#pragma once

#include <cstdint>
#include <string_view>

#include <innet/core/bits.hpp>
#include <innet/schema/domain.hpp>
#include <innet/schema/packet_schema.hpp>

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

/// Both lengths can pass their 16 bits.
inline std::uint64_t largest_value(const PacketField& field) {
  return low_bits(field.name == "frame.len" || field.name == "ip.len" ? 32 : field.width);
}

}  // namespace innet::detail
