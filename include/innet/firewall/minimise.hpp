#pragma once

#include <innet/core/api.hpp>
#include <innet/firewall/firewall.hpp>

/// Fewer entries for the same verdicts. Like `diff`, these go by the packets that can exist, so an
/// entry that asks for ports in ICMP holds none. They throw Error if the rules are too entangled.
namespace innet {

/// The entries that decide some packet, which keeps its rule. An entry for all of an IP version
/// stays even if no packet reaches it.
INNET_API Firewall without_shadowed(Firewall firewall);

/// A firewall that gives each packet the same action, though perhaps by another rule. No entry can
/// be taken out of it but the last of an IP version, and neighbours are merged where the entries
/// between them allow. With `compares_rules`, a packet keeps its rule's position too.
INNET_API Firewall minimise(Firewall firewall, bool compares_rules = false);

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/firewall/impl/minimise.hpp>
#endif
