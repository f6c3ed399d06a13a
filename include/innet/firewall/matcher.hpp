#pragma once

#include <memory>
#include <span>
#include <vector>

#include <innet/core/api.hpp>
#include <innet/core/cpu.hpp>
#include <innet/firewall/firewall.hpp>

namespace innet {

struct FirewallMatcherOptions {
  /// The fields for which headers have no one value, as a rule. The default suits those that
  /// `firewall_header` gives. It changes only the speed.
  FieldSet unknown{FirewallField::state, FirewallField::in_interface, FirewallField::out_interface};
  std::optional<Kernel> kernel{};  ///< By default the fastest that the processor has.
};

/// Runs a firewall on the host. A header is a box, so that it can leave fields unknown. Many
/// threads may call it at once.
class FirewallMatcher {
 public:
  INNET_API explicit FirewallMatcher(Firewall firewall, const FirewallMatcherOptions& options = {});
  INNET_API ~FirewallMatcher();

  INNET_API const Firewall& firewall() const;

  /// For each header, the entry that decides it, or null if that hangs on an unknown field.
  /// Some hundreds at a time are the fastest.
  INNET_API std::vector<const FirewallEntry*> decide(std::span<const PacketBox> headers) const;

  /// Each entry that decides some packet of `packets`, in order.
  INNET_API std::vector<const FirewallEntry*> deciders(const PacketBox& packets) const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/firewall/impl/matcher.hpp>
#endif
