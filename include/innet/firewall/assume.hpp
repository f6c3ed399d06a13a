#pragma once

#include <innet/core/api.hpp>
#include <innet/firewall/firewall.hpp>

/// Taking out of a firewall the fields that a data plane cannot read.
namespace innet {

/// The same firewall for packets that have the options' state and interfaces, which it then tests
/// no more. What the options leave out stays a field.
INNET_API Firewall assume(Firewall firewall, const FirewallOptions& options);

/// Which interface packets come in on, if the user names none: the only one that the rules name
/// beside `lo`, or else one that they do not name, which is "". Nothing if the rules name several,
/// or a wildcard.
INNET_API std::optional<std::string> default_interface(const Firewall& firewall);

/// The firewall for a data plane that joins no fragments, and has no kernel behind it. Only one
/// that `sees_whole` packets changes: a fragment is then denied if its packet would be whatever the
/// other fragments hold, and so is a first fragment that ends within a header which the rules test.
INNET_API Firewall for_lone_fragments(Firewall firewall);

/// What a filter in front of the kernel may drop.
struct EarlyFilter {
  /// It tests nothing but what `firewall_header` reads. It denies a packet if the rules would in
  /// every case: in any state, on any interface, after any rewriting, and whatever the other
  /// fragments hold. It allows all else, and fragments that hide their protocol or split its
  /// header.
  Firewall firewall;
  FieldSet unknown{};  ///< The fields that the rules test and it cannot know.
  /// It drops all that the rules do. Otherwise the kernel's own rules must stay.
  bool is_exact = true;
};

/// An entry that allows keeps a rule that allows its packets in some case.
INNET_API EarlyFilter early_filter(const Firewall& firewall);

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/firewall/impl/assume.hpp>
#endif
