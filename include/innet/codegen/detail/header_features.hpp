#pragma once

#include <cstdint>
#include <string_view>

#include <innet/core/bits.hpp>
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
    if (feature.absent == Absent::unknown && may_lack(schema, feature)) {
      fail("feature ", quote(feature.name), ": a packet can lack ", feature.field,
           ", and the model treats 0 and missing differently; ", absent_advice);
    }
  }
}

/// Both lengths can pass their 16 bits.
inline std::uint64_t largest_value(const PacketField& field) {
  return low_bits(field.name == "frame.len" || field.name == "ip.len" ? 32 : field.width);
}

}  // namespace innet::detail
