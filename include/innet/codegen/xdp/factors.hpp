#pragma once

#include <vector>

#include <innet/codegen/xdp/choices.hpp>
#include <innet/pipeline/table.hpp>

/// What the ways to match a table on several keys start from, and what they give.
namespace innet::detail::xdp {

/// What a choice tells of one key of a table: its value in each case, or some bits of that.
struct Part {
  std::uint32_t key;
  std::uint32_t choice;
  Column by_case;
  std::uint64_t bits = ones;

  /// Whether a match on the key may hold in case `i`.
  bool allows(const Match& match, std::size_t i) const {
    return Match{key, match.mask & bits, match.low & bits, match.high & bits}.holds(by_case[i]);
  }
};

/// A choice's cases, in classes that leave the same entries of a table standing.
struct Factor {
  std::uint32_t choice;
  Column class_of;              ///< For each case.
  std::vector<Column> vectors;  ///< For each class.
};

/// The action that a table takes in each case of a choice.
struct Outcome {
  std::uint32_t choice;
  Column actions;
};

}  // namespace innet::detail::xdp
