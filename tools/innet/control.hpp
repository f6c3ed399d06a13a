#pragma once

#include <optional>
#include <span>
#include <string>

#include <innet/codegen/p4runtime.hpp>

#include "commands.hpp"

namespace innet {
struct Deployment;
}

namespace innet::cli {

/// For `compile --headroom`, `entries` and `diff`.
struct ControlArguments {
  std::optional<std::string> headroom;
  std::string installed;
  std::string model;
  std::optional<std::string> schema;
  std::optional<std::string> directory;
  std::optional<std::string> p4info;
  std::optional<std::string> dump;
  std::string name = "innet";
  P4RuntimeOptions p4runtime;
  bool in_place = false;
  bool renumber = false;
};

int compile_headroom(const MappingArguments& mapping, const CompileArguments& compiling,
                     const ControlArguments& arguments, std::optional<double> effort);
int write_entries(const MappingArguments& mapping, const ControlArguments& arguments);
int diff_model(const ControlArguments& arguments);

/// `path` is a deployment.json, or the directory that holds it.
Deployment load_installed(const std::string& path);

/// Adds deployment.json, commands.txt, dump.txt and the reports. `source` is the model's file.
void add_deployment(StagedDirectory& directory, const Deployment& deployment, const Model& model,
                    const std::optional<Verdict>& verdict, const std::string& source,
                    const std::optional<Scored>& scored);

void add_commands(StagedDirectory& directory, const std::string& file,
                  std::span<const control::Write> writes, const std::string& name);

/// Adds STEM-0001.txtpb and so on, whose names sort in the order in which they are to be sent.
void add_requests(StagedDirectory& directory, const std::string& stem,
                  std::span<const control::Write> writes, const control::P4Info& info,
                  const P4RuntimeOptions& options);

}  // namespace innet::cli
