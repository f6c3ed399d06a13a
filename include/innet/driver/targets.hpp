#pragma once

#include <span>
#include <string_view>

#include <innet/core/api.hpp>

namespace innet {

struct Deployment;
struct Policy;

namespace detail {
struct TargetJob;
}

/// A row of the table of targets, in impl/targets.hpp. See docs/extending.md.
struct Target {
  enum class Hardware {
    processor,
    network_switch,
    smartnic,  ///< Trees get the mapping `paths` by default, and no profile is taken.
  };

  std::string_view name;      ///< As `--target` has it.
  std::string_view language;  ///< For help and messages.
  /// Adds the files for a pipeline.
  void (*write)(detail::TargetJob& job);
  /// Adds the files for rules. With `write` here, they become one table. With null, they are
  /// refused.
  void (*write_rules)(detail::TargetJob& job) = nullptr;
  Hardware hardware = Hardware::processor;
  std::string_view profile{};  ///< What the tables must fit if no profile is given.
  /// Whether it takes features from headers, if all have a field. If so, `innet train` offers it.
  bool reads_packets = false;
  bool needs_32_bits = false;  ///< Whether it refuses wider features.
  bool gives_confidence = false;
  bool takes_policy = false;
  /// Whether a policy takes room in the profile, beside the model's tables.
  bool fits_policy = false;
  /// Throws Error for a policy that it cannot follow, before the long work of mapping.
  void (*check_policy)(const Policy& policy) = nullptr;
  /// Adds the files for a program with headroom. With null, headroom is refused.
  void (*write_deployed)(detail::TargetJob& job, Deployment& deployment) = nullptr;
  bool takes_nested_ifs = false;
  bool has_compiler = false;  ///< Whether `run_compiler` can give its main.p4 to a Tofino's.
  /// Adds the files, report.json too, for rules with their actions. If it is set, `write` also
  /// takes the job's lists.
  void (*write_firewall)(detail::TargetJob& job) = nullptr;
  /// Whether `write` takes a firewall, and lists before a model, as tables.
  bool takes_firewall_tables = false;
};

INNET_API std::span<const Target> targets();

/// Throws an Error that lists the targets, if none has that name.
INNET_API const Target& find_target(std::string_view name);

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/driver/impl/targets.hpp>
#endif
