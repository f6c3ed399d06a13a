#pragma once

#include <algorithm>
#include <filesystem>
#include <string_view>

#include <innet/codegen/v1model/around_model.hpp>
#include <innet/driver/files/destination.hpp>
#include <innet/io/deployment.hpp>
#include <innet/io/json/json.hpp>

/// The file from which `innet policy` knows a P4 program. docs/reference/control.md defines
/// it.
namespace innet::detail {

inline constexpr const char* policy_tables_file = "policy-tables.json";
inline constexpr std::string_view policy_tables_format = "innet-policy-tables";

inline void add_policy_tables(Destination& files, const P4PolicyProgram& program) {
  auto json = Json::object({{"format", policy_tables_format},
                            {"version", 1},
                            {"name", program.name},
                            {"classes", texts_json(program.model.classes)},
                            {"labels", program.labels},
                            {"has_confidence", program.model.has_confidence},
                            {"keeps_flows", program.model.keeps_flows}});
  if (program.architecture == P4PolicyProgram::Architecture::tna) json["architecture"] = "tna";
  if (program.model.is_firewall) json["is_firewall"] = true;
  files.add(policy_tables_file, [&](std::ostream& out) { finish_output(out << json << '\n'); });
}

inline P4PolicyProgram read_policy_tables(std::string_view text) {
  constexpr Limit most_labels{std::size_t{1} << 20U, "labels"};
  const auto document = parse_json(text);
  const JsonView json(document);
  check_format(json, policy_tables_format, "file", 1);
  json.allow_only({"format", "version", "name", "classes", "labels", "has_confidence",
                   "keeps_flows", "architecture", "is_firewall"});
  P4PolicyProgram program{{{}, json["has_confidence"].as<bool>(), json["keeps_flows"].as<bool>()},
                          json["labels"].as<std::uint32_t>(),
                          json["name"].as<std::string>()};
  if (const auto architecture = json.find("architecture")) {
    if (architecture->as<std::string>() != "tna") architecture->refuse("is not \"tna\"");
    program.architecture = P4PolicyProgram::Architecture::tna;
  }
  if (const auto own = json.find("is_firewall")) program.model.is_firewall = own->as<bool>();
  check_name_prefix(program.name);
  most_labels.check(program.labels);
  const auto classes = json["classes"];
  if (classes.size() > program.labels) classes.refuse("has more elements than there are labels");
  program.model.classes.resize(classes.size());
  for (std::size_t k = 0; k < classes.size(); ++k) program.model.classes[k] = read_text(classes[k]);
  return program;
}

inline P4Options p4_options(const Deployment& deployment) {
  return {deployment.name, deployment.policy, deployment.program.room.classes};
}

/// Empty if it was compiled without a policy.
inline std::optional<P4PolicyProgram> policy_program(const Deployment& deployment) {
  auto program = p4::policy_program(deployment.tables.program(), p4_options(deployment));
  if (program) program->model.classes = deployment.classes;
  return program;
}

/// The policy that it was compiled with, less any class that the model which now serves lacks.
inline Policy first_policy(const Deployment& deployment) {
  Policy policy = deployment.policy.value();
  const auto& classes = deployment.classes;
  std::erase_if(policy.classes, [&](const auto& listed) {
    return std::find(classes.begin(), classes.end(), listed.first) == classes.end();
  });
  return policy;
}

}  // namespace innet::detail
