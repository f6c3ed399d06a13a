#pragma once

#include <ostream>
#include <string>
#include <utility>

#include <nlohmann/json.hpp>

#include <innet/control/p4info.hpp>
#include <innet/control/tables.hpp>
#include <innet/core/output.hpp>

namespace innet {
namespace detail {

inline nlohmann::ordered_json runtime_entry(const control::TableEntry& entry,
                                            const control::P4Info::Table& names) {
  using Json = nlohmann::ordered_json;
  Json json{{"table", names.table.name}};
  if (entry.is_default) json["default_action"] = true;
  for (const auto& [key, mask, low, high] : entry.matches) {
    const auto kind = entry.table->keys[key].kind;
    json["match"][names.keys.at(key).name] =
        kind == MatchKind::exact ? Json(low) : Json{low, kind == MatchKind::range ? high : mask};
  }
  json["action_name"] = names.action.name;
  auto& parameters = json["action_params"] = Json::object();
  for (std::size_t p = 0; p < entry.parameters.size(); ++p) {
    parameters[names.parameters.at(p).name] = entry.parameters[p];
  }
  if (entry.priority != 0) json["priority"] = entry.priority;
  return json;
}

}  // namespace detail

/// The entries as the `sN-runtime.json` of the p4lang tutorials, which names p4c's two outputs.
/// `policy` is from `install_policy`.
inline void write_runtime_json(std::ostream& out, const control::SwitchTables& tables,
                               const control::P4Info& info, const std::string& p4info_path,
                               const std::string& bmv2_json_path,
                               const control::PolicyWrites& policy = {}) {
  const auto dump = [](const nlohmann::ordered_json& json) {
    return json.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
  };
  out << "{\"target\": \"bmv2\", \"p4info\": " << dump(p4info_path)
      << ", \"bmv2_json\": " << dump(bmv2_json_path) << ", \"table_entries\": [";
  const char* before = "\n";
  auto writes = tables.initial_writes();
  for (const auto& step : policy.steps) writes.insert(writes.end(), step.begin(), step.end());
  for (const auto& [kind, entry] : writes) {
    out << std::exchange(before, ",\n")
        << dump(detail::runtime_entry(entry, info.at(entry.table->name)));
  }
  before = "\n], \"clone_session_entries\": [\n";
  for (const auto& [session, port] : policy.sessions) {
    out << std::exchange(before, ",\n")
        << detail::concat(R"({"clone_session_id":)", session, R"(,"replicas":[{"egress_port":)",
                          port, R"(,"instance":1}]})");
  }
  detail::finish_output(out << "\n]}\n");
}

}  // namespace innet
