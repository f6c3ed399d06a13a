#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include <innet/verify/common/dataflow.hpp>

namespace innet::detail {

/// Trees and lookups whose sums are to be compared. Neither list is empty.
struct Bundle {
  std::vector<std::uint32_t> trees;
  std::vector<std::uint32_t> lookups;
};

inline NoProof not_a_table_each() { return {"there is not one table for each tree"}; }

/// Deals out the trees and `lookups` as the outline says. Each is in exactly one bundle.
inline std::vector<Bundle> find_bundles(const Outline& outline, std::size_t trees,
                                        const std::vector<std::uint32_t>& lookups) {
  auto claimed = outline.bundles;
  for (std::uint32_t t = 0; outline.bundles.empty() && t < trees; ++t) claimed.push_back({{t}});
  std::vector<Bundle> bundles;
  std::vector<bool> dealt(trees);
  auto next = lookups.begin();
  for (const auto& [own, tables] : claimed) {
    if (own.empty() || tables == 0 || std::cmp_greater(tables, lookups.end() - next))
      throw not_a_table_each();
    for (const auto t : own) {
      if (t >= trees || dealt[t]) throw not_a_table_each();
      dealt[t] = true;
    }
    bundles.push_back({own, {next, next + static_cast<std::ptrdiff_t>(tables)}});
    next += static_cast<std::ptrdiff_t>(tables);
  }
  if (next != lookups.end() || std::find(dealt.begin(), dealt.end(), false) != dealt.end())
    throw not_a_table_each();
  return bundles;
}

}  // namespace innet::detail
