#pragma once

#include <filesystem>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include <innet/control/tables.hpp>
#include <innet/control/versioned.hpp>
#include <innet/core/api.hpp>
#include <innet/mapping/headroom/tree_program.hpp>
#include <innet/pipeline/profile.hpp>
#include <innet/policy/policy.hpp>

namespace innet {

/// All that a later update needs to know of a switch. docs/reference/updates.md defines its file.
struct Deployment {
  /// What a program for TNA has besides.
  struct Tofino {
    Profile profile;
    std::uint32_t checksum = 0;  ///< Of its tables and steps, as they were laid out for the stages.
  };

  TreeProgram program;
  control::SwitchTables tables;      ///< Of the versioned program.
  std::vector<std::string> classes;  ///< Of the model that serves.
  std::string name = "innet";        ///< As in P4Options.
  std::optional<Policy> policy{};    ///< The one that the program was compiled with.
  /// If it is set, `tables` has no entries: an update reads what it needs from the switch.
  std::optional<Tofino> tofino{};
};

/// Writes deployment.json. Handles are left out, since they are one switch's own. Throws Error if
/// the stream fails or, before it writes anything, if the file would be too large to read again.
INNET_API void write_deployment(std::ostream& out, const Deployment& deployment);

/// Reads deployment.json. Throws Error, naming the file, the place and the cause, also if the run
/// that wrote its directory was interrupted.
INNET_API Deployment load_deployment(const std::filesystem::path& path);

namespace detail::deployment {
INNET_API Deployment read(std::string_view text);
}  // namespace detail::deployment

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/io/impl/deployment.hpp>
#endif
