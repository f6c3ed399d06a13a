#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>

#include <innet/core/error.hpp>

namespace innet {

/// What a switch has. The defaults are Tofino 1's. docs/reference/fit.md gives the sources.
struct Profile {
  /// For a resource that a target does not run out of.
  static constexpr std::size_t unlimited = std::size_t{1} << 30U;

  std::string name = "tofino1";
  std::size_t stages = 12;  ///< Ingress and egress share them.

  // In each stage:
  std::size_t tables = 16;
  std::size_t ternary_tables = 8;
  std::size_t tcam_blocks = 24;  ///< Of 512 rows of 44 bits.
  std::size_t sram_blocks = 80;  ///< Of 1,024 rows of 128 bits.
  std::size_t ternary_key_bytes = 66;
  std::size_t exact_key_bytes = 128;
  std::size_t action_bytes = 128;

  // The packet header vector:
  std::size_t containers_8 = 64;
  std::size_t containers_16 = 96;
  std::size_t containers_32 = 64;

  std::size_t range_bits = 20;  ///< The widest field that can match by range.
  /// In all stages together, if a model may take less than their sum.
  std::size_t total_tcam_blocks = unlimited;

  static Profile tofino1() { return {}; }
  static Profile tofino2() { return {"tofino2", 20}; }
  /// A software switch, with none of these limits.
  static Profile bmv2() {
    constexpr auto any = unlimited;
    return {"bmv2", any, any, any, any, any, any, any, any, any, any, any, 64};
  }

  /// What a model may take if the rest is for other functions: every stage, and `fraction` of each
  /// other resource, rounded down but not to 0.
  Profile share(double fraction) const;
};

namespace detail {

struct ProfileMember {
  std::string_view name;
  std::size_t Profile::*value;
  bool divisible = true;
};

inline constexpr std::array<ProfileMember, 13> profile_members{{
    {"stages", &Profile::stages, false},
    {"tables", &Profile::tables},
    {"ternary_tables", &Profile::ternary_tables},
    {"tcam_blocks", &Profile::tcam_blocks},
    {"sram_blocks", &Profile::sram_blocks},
    {"ternary_key_bytes", &Profile::ternary_key_bytes},
    {"exact_key_bytes", &Profile::exact_key_bytes},
    {"action_bytes", &Profile::action_bytes},
    {"containers_8", &Profile::containers_8},
    {"containers_16", &Profile::containers_16},
    {"containers_32", &Profile::containers_32},
    {"range_bits", &Profile::range_bits, false},
    {"total_tcam_blocks", &Profile::total_tcam_blocks},
}};

}  // namespace detail

inline Profile Profile::share(double fraction) const {
  if (!(fraction > 0 && fraction <= 1)) detail::fail("a share must be above 0 and at most 1");
  Profile part = *this;
  if (fraction < 1) part.name = detail::concat(detail::rounded(100 * fraction), "% of ", name);
  for (const auto& member : detail::profile_members) {
    auto& value = part.*member.value;
    if (!member.divisible || value == 0 || value >= unlimited) continue;
    value = static_cast<std::size_t>(std::max(1.0, static_cast<double>(value) * fraction + 1e-9));
  }
  return part;
}

}  // namespace innet
