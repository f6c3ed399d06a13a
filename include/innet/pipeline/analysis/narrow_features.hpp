#pragma once

#include <string_view>

#include <innet/schema/schema.hpp>

namespace innet::detail {

/// For the targets whose words have 32 bits.
inline void check_narrow_features(const Schema& schema, std::string_view target) {
  for (const Feature& feature : schema.features) {
    if (feature.type.width() <= 32) continue;
    fail("feature ", quote(feature.name), " is ",
         feature.type.is_float() ? "an f64" : "32 bits and a missing value", ", but ", target,
         " takes at most 32 bits");
  }
}

}  // namespace innet::detail
