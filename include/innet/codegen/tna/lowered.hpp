#pragma once

#include <algorithm>

#include <innet/codegen/tna/entries.hpp>
#include <innet/codegen/tna/program.hpp>
#include <innet/pipeline/analysis/narrow_features.hpp>
#include <innet/pipeline/profile.hpp>

namespace innet::detail::tna {

/// The widest field that either Tofino matches by range.
inline constexpr std::size_t range_bits = 20;

/// The tables and steps that the program has.
inline Pipeline lowered(const Pipeline& pipeline, const std::string& name, const Profile& profile) {
  p4::check_emittable(pipeline, name);
  check_narrow_features(pipeline.schema, "p4-tna");
  return lower_to_stages(pipeline, std::min(profile.range_bits, range_bits));
}

}  // namespace innet::detail::tna
