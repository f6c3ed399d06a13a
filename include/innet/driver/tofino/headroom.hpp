#pragma once

#include <algorithm>

#include <innet/control/versioned.hpp>
#include <innet/driver/map.hpp>
#include <innet/mapping/headroom.hpp>
#include <innet/pipeline/estimate.hpp>

/// Programs with headroom for a switch whose stages they must fit.
namespace innet::detail {

/// A wide range is made prefixes, whose number no headroom could bound.
inline void check_ranges_stay(const TreeProgram& program, const Profile& profile) {
  for (std::size_t f = 0; program.match == MatchKind::range && f < program.room.code_bits.size();
       ++f) {
    const Feature& feature = program.schema.features[f];
    const auto most = std::min(profile.range_bits, Profile::tofino1().range_bits);
    if (program.room.code_bits[f] == 0 || feature.type.width() <= most) continue;
    fail("feature ", quote(feature.name), " is too wide for a range key; leave out --match range");
  }
}

/// As `reserve_program`, with as much of the usual room as fits the profile. It leaves the tables
/// and their fit in `mapped`. Throws Error if even the least room does not fit.
inline TreeProgram reserve_to_fit(Mapped& mapped, const Headroom& wanted) {
  const MapOptions& options = mapped.options;
  const Profile& profile = options.profile.value();
  for (const double spare : {1.0, 0.5, 0.25, 0.125}) {
    // Prefixes take less TCAM than ranges, for which the compiler keeps up to 8 rows each.
    auto program = reserve_program(mapped.model, wanted, options.match.value_or(MatchKind::ternary),
                                   options.epsilon, spare);
    check_ranges_stay(program, profile);
    // A sum, and the sign of a difference of two, must fit a container.
    if (wanted.score_bits == 0) program.room.score_bits = 31 - width_for(program.room.trees - 1);
    for (const std::size_t finalists : {6U, 9U, 3U}) {
      program.finalists = finalists;
      mapped.pipeline = map_into(program, mapped.model);
      Pipeline widest = control::versioned(mapped.pipeline);
      if (!widest.classes.empty()) widest.classes.resize(program.room.classes, "spare");
      mapped.fit = estimate_fit(widest, profile, options.frame);
      if (mapped.fit->fits()) return program;
    }
  }
  mapped.fit.value().shortfall.value().remedy = "ask for less headroom, or use a smaller model";
  fail(innet::describe(*mapped.fit));
}

}  // namespace innet::detail
