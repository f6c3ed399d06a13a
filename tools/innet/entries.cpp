#include <innet/codegen/bmv2_cli.hpp>
#include <innet/io/deployment.hpp>
#include <innet/io/p4info.hpp>
#include <innet/io/runtime_json.hpp>

#include "control.hpp"
#include "output.hpp"

namespace innet::cli {
namespace {

Pipeline map_either(const MappingArguments& mapping) {
  auto loaded = load_either(mapping);
  if (const auto* file = std::get_if<RuleFile>(&loaded)) {
    if (mapping.profile && !mapping.match_given) {
      detail::fail("for rules, give the --match that compile chose for the --profile");
    }
    return detail::at_place(mapping.model, [&] {
      return map_rule_file(with_tcp_flags(*file), match_named(mapping.match));
    });
  }
  add_tables(std::get<Mapped>(loaded), mapping);
  return std::move(std::get<Mapped>(loaded).pipeline);
}

bool has_mapping_flags(const MappingArguments& mapping) {
  return mapping.schema || mapping.mapping || mapping.match_given || mapping.decision_given ||
         mapping.epsilon || mapping.max_combinations || mapping.max_entries ||
         mapping.action_bits || mapping.slice_bits || mapping.sample || mapping.profile ||
         mapping.share != 1 || mapping.reading.priority || !mapping.reading.ignored.empty();
}

int write_tables(const control::SwitchTables& tables, const std::string& name,
                 const ControlArguments& arguments) {
  const auto path = arguments.p4info.value_or("");
  const auto output = arguments.directory.value_or("");
  const auto info = load_p4info(path, tables, name);
  const auto writes = tables.initial_writes();
  StagedDirectory directory(output);
  directory.require_unused();
  add_requests(directory, "write", writes, info, arguments.p4runtime);
  directory.add("runtime.json", [&](std::ostream& out) {
    write_runtime_json(out, tables, info, path,
                       std::filesystem::path(path).replace_filename("main.json").string());
  });
  directory.commit();
  std::cout << "wrote " << writes.size() << " updates to " << output
            << ", as write-*.txtpb and as runtime.json\n";
  return 0;
}

}  // namespace

void add_commands(StagedDirectory& directory, const std::string& file,
                  std::span<const control::Write> writes, const std::string& name) {
  directory.add(file, [&](std::ostream& out) {
    for (const auto& write : writes) out << bmv2_command(write, name) << '\n';
  });
}

void add_requests(StagedDirectory& directory, const std::string& stem,
                  std::span<const control::Write> writes, const control::P4Info& info,
                  const P4RuntimeOptions& options) {
  const auto requests = p4runtime_requests(writes, info, options);
  const auto digits = std::max<std::size_t>(4, detail::concat(requests.size()).size());
  for (std::size_t i = 0; i < requests.size(); ++i) {
    const auto number = detail::concat(i + 1);
    directory.add(
        detail::concat(stem, "-", std::string(digits - number.size(), '0'), number, ".txtpb"),
        [&](std::ostream& out) { out << requests[i]; });
  }
}

int write_entries(const MappingArguments& mapping, const ControlArguments& arguments) {
  if (std::error_code ignored; std::filesystem::is_directory(mapping.model, ignored)) {
    const Deployment deployment = load_installed(mapping.model);
    const bool renames =
        arguments.name != ControlArguments().name && arguments.name != deployment.name;
    if (renames || has_mapping_flags(mapping)) {
      detail::fail(mapping.model, ": its deployment.json fixes the name, the schema and the ",
                   "mapping, so give no flags for them");
    }
    return write_tables(deployment.tables, deployment.name, arguments);
  }
  return write_tables(control::SwitchTables(map_either(mapping)), arguments.name, arguments);
}

}  // namespace innet::cli
