#pragma once

#include <array>

#include <innet/codegen/bmv2_cli.hpp>
#include <innet/codegen/p4_policy.hpp>

/// The tables and their parameters are those of targets/v1model/policy.p4.
namespace innet {
namespace detail::p4 {

inline constexpr std::uint32_t no_port = 511;  ///< v1model drops what is sent there.
inline constexpr std::uint32_t no_dscp = 64;

INNET_API void check_no_policy_tables(const Pipeline& pipeline) {
  for (const Table* table : tables_of(pipeline)) {
    if (table->name.starts_with("policy_"))
      fail("table ", table->name, ": names that begin with policy_ are the policy's");
  }
}

INNET_API void check_ports(const Policy& policy) { check_ports_of(policy, "v1model"); }

INNET_API void check_ports_of(const Policy& policy, std::string_view device) {
  const auto check = [&](const std::string& whose, const Action& action) {
    for (const auto& port : {action.forward, action.mirror}) {
      if (!port || (port->name.empty() && port->number < no_port)) continue;
      fail(policy.name, ": ", whose, ": ", device, "'s ports are the numbers from 0 to ",
           no_port - 1, ", not ", port->name.empty() ? concat(port->number) : quote(port->name));
    }
  };
  for (const auto& [name, action] : policy.classes) check(concat("class ", quote(name)), action);
  check("other", policy.other);
  check("unsure", policy.unsure);
  check("unlabelled", policy.unlabelled);
}

/// In the order of `innet_action_t`. It notes any clone session in `writes`.
inline std::vector<std::uint64_t> parameters_of(const Action& action, const Policy& policy,
                                                control::PolicyWrites& writes) {
  const auto session = action.mirror ? first_session + action.mirror->number : 0;
  if (action.mirror) writes.sessions[session] = action.mirror->number;
  return {action.drop ? 1U : 0U,
          action.forward.value_or(no_port).number,
          action.dscp.value_or(no_dscp),
          action.limit.value_or(0),
          session,
          action.controller ? policy.events_per_second : 0};
}

/// A packet looks in the table of stuck flows first, and in that of labels only if it is not stuck.
/// So a change lets go of no flow while its label may still meet the old policy, and gives the new
/// policy's label to no flow that this would keep stuck.
inline control::PolicyWrites policy_writes(const P4PolicyProgram& program, const Policy& policy,
                                           control::Write::Kind kind) {
  if (program.architecture != P4PolicyProgram::Architecture::v1model)
    fail("the program is for TNA, whose policy is a script for bfrt_python");
  // A label that only a later model may give is as a class that the policy does not list.
  const PolicyTable table(policy, program.model);
  const PolicyTable unlisted({.other = policy.other, .unsure_below = policy.unsure_below},
                             program.model);
  check_ports(policy);
  const auto layouts = policy_layouts(program);
  control::PolicyWrites writes;
  std::array<std::vector<control::Write>, 3> steps;  // Stuck flows, labels, and flows let go.
  const auto unsure = parameters_of(policy.unsure, policy, writes);
  for (std::uint32_t label = 0; label <= program.labels; ++label) {
    const bool is_unlabelled = label == program.labels;
    const bool is_spare = !is_unlabelled && label >= table.unlabelled();
    const PolicyTable& source = is_spare ? unlisted : table;
    const auto outcome = is_spare ? 0 : is_unlabelled ? table.unlabelled() : label;
    const Action& action = source.action(outcome);
    // BMv2 numbers the entries of a table as they come, so the label is also the handle.
    const auto write = [&](std::size_t layout, const std::vector<std::uint64_t>& parameters) {
      const Match key{0, low_bits(32), label, label};
      return control::Write{kind, {layouts[layout], {key}, 0, parameters, false, label}};
    };

    auto own = parameters_of(action, policy, writes);
    auto stuck = own;
    stuck.back() = action.stick ? 1 : 0;  // In place of the events.
    own.insert(own.end(), {stuck.back(), source.sure_from(outcome)});
    own.insert(own.end(), unsure.begin(), unsure.end());
    steps[1].push_back(write(0, own));
    if (is_unlabelled || !program.model.keeps_flows) continue;
    const bool lets_go = kind == control::Write::Kind::modify && !action.stick;
    steps[lets_go ? 2 : 0].push_back(write(1, stuck));
  }
  for (auto& step : steps) {
    if (!step.empty()) writes.steps.push_back(std::move(step));
  }
  return writes;
}

}  // namespace detail::p4

INNET_API std::vector<std::shared_ptr<const control::TableLayout>> policy_layouts(
    const P4PolicyProgram& program) {
  std::vector<std::shared_ptr<const control::TableLayout>> layouts;
  const auto add = [&](const char* name, std::vector<unsigned> widths, std::size_t capacity) {
    layouts.push_back(std::make_shared<const control::TableLayout>(control::TableLayout{
        name, {{"label", 32, MatchKind::exact}}, std::move(widths), capacity}));
  };
  add("policy_label", {1, 9, 7, 32, 16, 32, 1, 8, 1, 9, 7, 32, 16, 32}, program.labels + 1);
  if (program.model.keeps_flows) add("policy_stuck", {1, 9, 7, 32, 16, 1}, program.labels);
  return layouts;
}

INNET_API control::PolicyWrites install_policy(const P4PolicyProgram& program,
                                               const Policy& policy) {
  return detail::p4::policy_writes(program, policy, control::Write::Kind::insert);
}

INNET_API control::PolicyWrites change_policy(const P4PolicyProgram& program,
                                              const Policy& policy) {
  return detail::p4::policy_writes(program, policy, control::Write::Kind::modify);
}

INNET_API std::string bmv2_commands(const control::PolicyWrites& writes, std::string_view name) {
  std::string text;
  for (const auto& [session, port] : writes.sessions)
    detail::append(text, "mirroring_add ", session, " ", port, '\n');
  for (const auto& step : writes.steps) {
    for (const auto& write : step) detail::append(text, bmv2_command(write, name), '\n');
  }
  return text;
}

}  // namespace innet
