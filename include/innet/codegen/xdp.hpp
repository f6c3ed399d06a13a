#pragma once

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include <innet/core/api.hpp>
#include <innet/firewall/firewall.hpp>
#include <innet/flow/size.hpp>
#include <innet/pipeline/pipeline.hpp>
#include <innet/policy/policy.hpp>

namespace innet {

/// For `emit_xdp`.
struct XdpOptions {
  std::string name = "innet";      ///< What the program's name begins with.
  std::optional<Policy> policy{};  ///< The first, which a loader can change.
  /// What `join_lists` gives, to go before a model. The policy is then by default an empty one.
  std::optional<Firewall> lists{};
  /// For a firewall: the interface that packets come in on. By default it is `default_interface`.
  /// If there is none, the program drops only what the rules drop on every interface.
  std::optional<std::string> interface {};
};

/// How much of a firewall's work its XDP program does.
struct XdpFilter {
  /// Why it passes packets that the rules may deny. While there is a reason, the kernel's own rules
  /// must stay.
  std::vector<std::string> reasons{};
  std::size_t denying_rules = 0;
  std::size_t dropping_rules = 0;  ///< Those of them whose packets it drops, some or all.
  std::size_t entries = 0;
  std::size_t table_bytes = 0;
};

/// A sentence that says what the filter leaves to the kernel, or "" if it is exact.
INNET_API std::string describe(const XdpFilter& filter);

/// Writes a whole XDP program, with its tables, as C for clang's BPF target. See
/// docs/reference/xdp.md. Throws Error, before it writes anything, if the pipeline is past one of
/// the limits there.
INNET_API void emit_xdp(std::ostream& out, const Pipeline& pipeline,
                        const XdpOptions& options = {});

/// The same for a firewall's `early_filter`. See docs/reference/xdp-rules.md. Throws Error, before
/// it writes anything, for an outbound chain.
INNET_API XdpFilter emit_xdp(std::ostream& out, const Firewall& firewall,
                             const XdpOptions& options = {});

/// The state that a model's program keeps, if any.
INNET_API std::optional<StateSize> xdp_state_size(const Pipeline& pipeline,
                                                  const XdpOptions& options = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/codegen/impl/xdp.hpp>
#include <innet/codegen/impl/xdp_firewall.hpp>
#endif
