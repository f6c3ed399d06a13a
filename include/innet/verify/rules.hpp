#pragma once

#include <optional>
#include <span>
#include <string>

#include <innet/core/api.hpp>
#include <innet/firewall/firewall.hpp>
#include <innet/pipeline/pipeline.hpp>

/// Proofs of the tables that rules map to. See docs/reference/verifier.md.
namespace innet {

struct RuleVerdict {
  bool equivalent = false;
  std::string description{};  ///< One line, with no end.
  /// Packets that the tables get wrong. With none, a proof that fails could not follow the tables.
  std::optional<PacketBox> counterexample{};
};

/// Checks tables of `map_firewall` on every packet, in every state and on every interface. Throws
/// Error for a malformed pipeline.
INNET_API RuleVerdict verify_tables(const Firewall& firewall, const Pipeline& pipeline);

/// The same for tables of `map_rules`, whose options had `positions`. Any protocol may have ports
/// here, as in a trace. `lines`, if given, has each rule's. Nothing unless the rules are on the
/// addresses of one IP version, the ports, the protocol and TCP's flags, or some of those.
INNET_API std::optional<RuleVerdict> verify_tables(const RuleSet& rules, const Pipeline& pipeline,
                                                   std::span<const std::int32_t> positions = {},
                                                   std::span<const std::size_t> lines = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/verify/impl/rules.hpp>
#endif
