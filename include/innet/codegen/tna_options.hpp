#pragma once

#include <optional>
#include <string>

#include <innet/pipeline/profile.hpp>
#include <innet/policy/policy.hpp>

namespace innet {

/// For the program and its entries, which must be given the same.
struct TnaOptions {
  std::string name = "innet";  ///< Begins the name of each of the pipeline's tables.
  /// The program groups its steps by the stages that `estimate_fit` gives them in this switch.
  Profile profile = Profile::tofino1();
  /// Has the program act on each class, in place of writing the label into the packet.
  std::optional<Policy> policy{};
  /// Leaves the policy room for a later model with this many classes.
  std::size_t most_classes = 0;
};

}  // namespace innet
