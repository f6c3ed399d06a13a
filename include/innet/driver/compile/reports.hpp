#pragma once

#include <span>

#include <innet/codegen/bmv2_cli.hpp>
#include <innet/driver/compile/policy_tables.hpp>
#include <innet/driver/files/destination.hpp>
#include <innet/io/bmv2_dump.hpp>
#include <innet/io/deployment.hpp>
#include <innet/io/html_report.hpp>
#include <innet/io/json/json.hpp>
#include <innet/io/report/json.hpp>

/// The files that `compile` and `diff` both write.
namespace innet::detail {

/// A report is passed around, so it names files without their folders.
inline std::string without_folders(const std::string& file) {
  return std::filesystem::path(file).filename().string();
}

/// `more` has a target's own members for report.json.
inline void add_reports(Destination& files, const Model& model, const Pipeline& pipeline,
                        const std::optional<Verdict>& verdict, const ReportDetails& details,
                        const nlohmann::ordered_json& more = nlohmann::ordered_json::object()) {
  auto json = report_on(model, pipeline, verdict, details);
  json.update(more);
  files.add("report.json", [&](std::ostream& out) { write_json(out, json); });
  files.add("report.html",
            [&](std::ostream& out) { write_html_report(out, model, pipeline, verdict, details); });
}

inline void add_commands(Destination& files, const std::string& file,
                         std::span<const control::Write> writes, const std::string& name,
                         const std::string& more = "") {
  files.add(file, [&](std::ostream& out) {
    for (const auto& write : writes) out << bmv2_command(write, name) << '\n';
    out << more;
  });
}

/// Returns the tables that the switch then has, which are those to report.
inline Pipeline add_deployment(Destination& files, const Deployment& deployment) {
  const auto& tables = deployment.tables;
  std::string policy;
  if (const auto program = policy_program(deployment)) {
    add_policy_tables(files, *program);
    policy = bmv2_commands(install_policy(*program, first_policy(deployment)), deployment.name);
  }
  add_commands(files, "commands.txt", tables.initial_writes(), deployment.name, policy);
  files.add("dump.txt",
            [&](std::ostream& out) { out << bmv2_dump_commands(tables, deployment.name); });
  files.add("deployment.json", [&](std::ostream& out) { write_deployment(out, deployment); });
  Pipeline installed = tables.pipeline();
  installed.classes = deployment.classes;
  return installed;
}

}  // namespace innet::detail
