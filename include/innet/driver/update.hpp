#pragma once

#include <innet/codegen/p4_policy.hpp>
#include <innet/codegen/p4runtime.hpp>
#include <innet/driver/compile.hpp>
#include <innet/io/deployment.hpp>

/// What `innet entries`, `innet diff` and `innet policy` do: the writes that put a model or a
/// policy in a running switch.
namespace innet {

struct EntriesOptions {
  std::optional<std::string> p4info{};  ///< The file of p4c's P4Info for the program.
  P4RuntimeOptions p4runtime{};
  std::optional<std::string> directory{};  ///< As in CompileOptions, but it must be new or empty.
  /// For `entries`: the one that `compile` had. For a deployment, one to install in place of that.
  std::optional<Policy> policy{};
  bool actions = false;  ///< For `entries`, these two are as `compile` had them.
  std::optional<Firewall> lists{};
};

/// Whether `path` is a file on disk that begins as a deployment.json does, whatever its name.
INNET_API bool is_deployment_file(const std::string& path);

/// `path` is a deployment.json, or its directory. It waits for a run that is writing there.
INNET_API Deployment load_installed(const std::string& path);

/// The requests that fill a program's tables, and runtime.json. Both need `p4info`.
INNET_API Product entries(const Deployment& deployment, const EntriesOptions& options);
/// `map` and `name` are those that `compile` had.
INNET_API Product entries(const Source& source, MapOptions map, const std::string& name,
                          const EntriesOptions& options);

/// What `compile` or `diff` left in `directory`, for a P4 program that has a policy.
INNET_API P4PolicyProgram load_policy_program(const std::string& directory);

/// The writes of `change_policy` or, with `is_first`, of `install_policy`. They are the lines of
/// policy.txt for simple_switch_CLI or, with `p4info`, requests in policy-0001.txtpb and so on.
/// For TNA they are policy.py, from `emit_bfrt_policy`.
INNET_API Product policy_entries(const P4PolicyProgram& program, const Policy& policy,
                                 const EntriesOptions& options = {}, bool is_first = false);

struct UpdateOptions {
  EntriesOptions entries{};  ///< With `p4info`, the files include requests for P4Runtime.
  /// The file of what simple_switch_CLI printed for dump.txt. The files then include lines for it.
  std::optional<std::string> dump{};
  bool in_place = false;  ///< The fewest writes, although packets then see a mix of both models.
  bool renumber = false;  ///< Lets the new model give a label's number to another class.
};

/// Writes that go in files of one name.
struct UpdateStep {
  std::string name;
  std::vector<control::Write> writes;
};

/// For v1model, it has files only if `p4info` or `dump` was given. For TNA, it has a script among
/// its files, and no steps.
struct Update : Product {
  Deployment deployment;  ///< What the switch holds after the steps.
  std::vector<UpdateStep> steps{};
  Verdict verdict{};
};

/// Reads a model with the program's features. The schema's file may add "stands_for" or "absent".
INNET_API Source load_for_program(const TreeProgram& program, const std::string& path,
                                  const std::optional<std::string>& schema_path = {},
                                  Unpacker unpack = nullptr);

/// Verifies a new model, and plans the writes that install it. Throws as `compile` does.
INNET_API Update plan_update(Deployment installed, const Source& source,
                             const UpdateOptions& options = {});

}  // namespace innet

#ifndef INNET_COMPILED
#include <innet/driver/impl/update.hpp>
#endif
