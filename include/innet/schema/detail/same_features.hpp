#pragma once

#include <algorithm>

#include <innet/schema/schema.hpp>

namespace innet::detail {

/// Whether a row or a packet means the same under both. A schema need not know a feature's words.
inline bool same_features(const Schema& first, const Schema& second) {
  return std::equal(
      first.features.begin(), first.features.end(), second.features.begin(), second.features.end(),
      [](const Feature& a, const Feature& b) {
        return a.name == b.name && a.type == b.type && a.field == b.field && a.range == b.range &&
               (a.categories == b.categories || a.categories.empty() || b.categories.empty()) &&
               is_missing_when_absent(a) == is_missing_when_absent(b);
      });
}

}  // namespace innet::detail
