#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <innet/control/entries.hpp>
#include <innet/core/api.hpp>
#include <innet/pipeline/pipeline.hpp>
#include <innet/policy/policy.hpp>

/// A policy as entries of a v1model program. See docs/reference/control.md.
namespace innet {

/// All that a policy's entries need to know of the program.
struct P4PolicyProgram {
  enum class Architecture { v1model, tna };

  PolicyTable::Program model;
  /// The labels that it has room for, which are more than the classes only with headroom. The
  /// unlabelled and the unsure have the two numbers after them.
  std::size_t labels = 0;
  std::string name = "innet";  ///< As in P4Options.
  /// The functions below are for v1model, and `emit_bfrt_policy` is for TNA.
  Architecture architecture = Architecture::v1model;
};

/// The writes for a switch that has just started. Throws Error as PolicyTable does, and for a port
/// that v1model lacks.
INNET_API control::PolicyWrites install_policy(const P4PolicyProgram& program,
                                               const Policy& policy);

/// The writes that replace whichever policy a switch has. While they are made, each packet gets the
/// action that the old policy gives it, or the one that the new does. Throws as above.
INNET_API control::PolicyWrites change_policy(const P4PolicyProgram& program, const Policy& policy);

/// Whole lines for simple_switch_CLI. `name` is that of P4Options.
INNET_API std::string bmv2_commands(const control::PolicyWrites& writes,
                                    std::string_view name = "innet");

/// The policy's tables, for `load_p4info`.
INNET_API std::vector<std::shared_ptr<const control::TableLayout>> policy_layouts(
    const P4PolicyProgram& program);

namespace detail::p4 {
/// A port's clone session is this plus the port, which leaves the low numbers to the user.
inline constexpr std::uint32_t first_session = 1'000;
/// Where an entry of the policy has a session: in its action, and in any for the unsure.
inline constexpr std::array<std::size_t, 2> session_parameters{4, 12};

/// Throws Error for a port that has a name, or a number past v1model's.
INNET_API void check_ports(const Policy& policy);
/// The same, for another switch with those ports.
INNET_API void check_ports_of(const Policy& policy, std::string_view device);
/// Throws Error for a table that has a name like those of the policy's.
INNET_API void check_no_policy_tables(const Pipeline& pipeline);
}  // namespace detail::p4

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/codegen/impl/p4_policy.hpp>
#endif
