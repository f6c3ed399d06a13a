#pragma once

#include <cstdint>
#include <vector>

#include <innet/core/intervals.hpp>
#include <innet/pipeline/pipeline.hpp>

namespace innet {
namespace detail {

/// A label, or an `if` on one feature's key.
struct IfNode {
  std::uint32_t label = 0;
  std::uint32_t feature = 0;
  IntervalSet keys{};           ///< Those that take the first side: some, but not all.
  std::vector<IfNode> sides{};  ///< Two, or none if this is a label.
};

}  // namespace detail

/// One tree as control flow over keys, which a Pipeline cannot hold. `nested_ifs` makes it.
struct NestedIfs {
  /// The features, the classes and the label's field, which `root` sets. It has no steps.
  Pipeline frame;
  detail::IfNode root;
};

}  // namespace innet
