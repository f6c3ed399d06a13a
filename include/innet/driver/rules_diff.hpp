#pragma once

#include <string>

#include <innet/driver/input.hpp>
#include <innet/firewall/diff.hpp>

namespace innet {

/// What `innet diff` finds of two files of rules.
struct RulesDiff : FirewallDiff {
  std::string summary{};  ///< A line for each change, and then one for them all.
  Notes notes{};
};

/// Compares them for packets that have the state and the interfaces of their options, and by
/// default for all. Two sets in ClassBench's format that have no actions, from their files or their
/// options, are compared by the position of the first match. Throws Error for a model.
INNET_API RulesDiff diff_rules(const Source& before, const Source& after,
                               FirewallDiffOptions options = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/driver/impl/rules_diff.hpp>
#endif
