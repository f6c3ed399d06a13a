#pragma once

#include <array>

#include <innet/codegen/p4_policy.hpp>
#include <innet/driver/deploy/entry_set.hpp>

/// A policy as the entries of its tables, which is how a switch gives one back.
namespace innet::detail::rollout {

inline bool is_policy_entry(const TableEntry& entry) {
  return entry.table->name.starts_with("policy_");
}

inline Entries entries_of(const P4PolicyProgram& program, const Policy& policy) {
  Entries entries;
  for (const auto& step : install_policy(program, policy).steps) {
    for (const Write& write : step) entries.insert(write.entry);
  }
  return entries;
}

/// The port of each clone session that the entries mirror to.
inline std::map<std::uint32_t, std::uint32_t> sessions_of(const Entries& policy) {
  std::map<std::uint32_t, std::uint32_t> ports;
  for (const TableEntry& entry : policy) {
    for (const std::size_t p : p4::session_parameters) {
      const auto session = p < entry.parameters.size() ? to_index(entry.parameters[p]) : 0;
      if (session >= p4::first_session) ports[session] = session - p4::first_session;
    }
  }
  return ports;
}

/// In the order of `change_policy`, and for its reason: flows that stick, labels, and flows let go.
inline std::array<std::vector<Write>, 3> policy_steps(const Entries& held, const Entries& wanted) {
  std::array<std::vector<Write>, 3> steps;
  for (Write& write : writes_between(held, wanted)) {
    const bool is_label = write.entry.table->name == "policy_label";
    steps.at(is_label ? 1 : write.entry.parameters.back() == 1 ? 0 : 2).push_back(std::move(write));
  }
  return steps;
}

}  // namespace innet::detail::rollout
