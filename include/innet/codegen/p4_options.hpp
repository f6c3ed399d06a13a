#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <innet/policy/policy.hpp>

namespace innet {

/// For a v1model program and its entries, which must be given the same.
struct P4Options {
  /// Begins the name of every type, control and table, so that one program can hold two models.
  std::string name = "innet";
  /// Has the program act on each class, in place of writing the label into the packet.
  std::optional<Policy> policy{};
  /// Leaves the policy room for a later model with this many classes.
  std::size_t most_classes = 0;
  /// How many of the last features are those of `map_firewall`, for a program with a policy. It
  /// reads those named `firewall.*` as a firewall does. Unless they are all, they are of lists.
  std::size_t rule_features = 0;
  /// With lists: a packet in which the parser cannot reach what they test is block-listed.
  bool blocks_unread = false;
};

}  // namespace innet
