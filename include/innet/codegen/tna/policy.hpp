#pragma once

#include <string>
#include <vector>

#include <innet/codegen/generated/tna.hpp>
#include <innet/codegen/p4_policy.hpp>
#include <innet/codegen/tna/state_cells.hpp>
#include <innet/codegen/tna_options.hpp>
#include <innet/pipeline/stages/frame_policy.hpp>
#include <innet/policy/program.hpp>

/// The policy of a TNA program: targets/tna/policy.p4, and the call of policy.py that fills it.
namespace innet::detail::tna {

/// Each outcome has a mirror session, and a Tofino 2 numbers those in 8 bits.
inline constexpr std::size_t most_policy_labels = 250;

/// Throws Error for a port that has a name, or a number past a Tofino's.
inline void check_ports(const Policy& policy) { p4::check_ports_of(policy, "a Tofino"); }

inline FrameOptions frame_options(const std::optional<Policy>& policy) {
  return {policy.has_value(), policy && policy->sticks()};
}

inline void check_policy_labels(std::size_t labels) {
  if (labels <= most_policy_labels) return;
  fail("a policy on a Tofino tells at most ", most_policy_labels, " classes apart, not ", labels);
}

/// The tables and steps that the program has.
inline Pipeline lowered(const Pipeline& pipeline, const TnaOptions& options) {
  if (options.policy) return lowered(all_in_ingress(pipeline), options.name, options.profile);
  return lowered(pipeline, options.name, options.profile);
}

/// Empty if there is no policy. A verdict that sticks takes a stage, so only a program whose first
/// policy has one keeps verdicts. Throws Error for a policy that the program cannot follow.
inline std::optional<P4PolicyProgram> policy_program(const Pipeline& pipeline,
                                                     const TnaOptions& options) {
  if (!options.policy) return std::nullopt;
  const Policy& policy = options.policy.value();
  P4PolicyProgram program{program_of(pipeline, policy),
                          std::max(pipeline.classes.size(), options.most_classes), options.name,
                          P4PolicyProgram::Architecture::tna};
  program.model.keeps_flows = policy.sticks();
  [[maybe_unused]] const PolicyTable checked(policy, program.model);
  check_ports(policy);
  check_policy_labels(program.labels);
  p4::check_no_policy_tables(pipeline);
  return program;
}

inline void write_outcome(Writer& out, const PolicyTable& table, std::uint32_t outcome) {
  const Action& action = table.action(outcome);
  std::vector<std::string> members;
  const auto add = [&](const char* name, const auto& value) {
    members.push_back(concat(name, "=", value));
  };
  if (action.drop) add("drop", "True");
  if (action.forward) add("forward", action.forward->number);
  if (action.mirror) add("mirror", action.mirror->number);
  if (action.dscp) add("dscp", action.dscp.value());
  if (action.limit) add("limit", action.limit.value());
  if (action.controller) add("events", table.events_per_second());
  if (action.stick) add("stick", "True");
  if (table.sure_from(outcome) > 0) add("sure_from", table.sure_from(outcome));
  out.line("    Outcome(", join(members, ", "), "),");
}

/// Follows the functions of entries.py. Throws Error, before it writes anything, for a policy that
/// the program cannot follow.
inline void write_policy(Writer& out, const P4PolicyProgram& program, const Policy& policy) {
  const PolicyTable table(policy, program.model);
  // A label that only a later model may give is as a class that the policy does not list.
  const PolicyTable unlisted({.other = policy.other,
                              .unsure_below = policy.unsure_below,
                              .events_per_second = policy.events_per_second},
                             program.model);
  check_ports(policy);
  check_policy_labels(program.labels);
  const auto truth = [](bool is) { return is ? "True" : "False"; };
  out.raw(concat("\n\n", generated::tna_policy_py, "\n\n"));
  out.line("set_policy(\"", program.name, "\", ", truth(program.model.has_confidence), ", ",
           truth(program.model.keeps_flows), ", [");
  for (std::uint32_t label = 0; label < program.labels; ++label) {
    const bool is_spare = label >= table.unlabelled();
    write_outcome(out, is_spare ? unlisted : table, is_spare ? 0 : label);
  }
  write_outcome(out, table, table.unlabelled());
  write_outcome(out, table, table.unsure());
  out.line("])");
}

/// The policy's externs, actions and tables.
inline void declare_policy(Writer& out, const P4PolicyProgram& program, const Pipeline& lowered,
                           const Layout& layout, std::size_t slots) {
  const bool has_confidence = program.model.has_confidence;
  const bool sticks = program.model.keeps_flows;
  const PolicySizes sizes(program.labels, has_confidence, sticks);
  const auto label = layout.value(lowered.outputs.front().field).text();
  // The compiler warns of an exact table that has more room than there are keys.
  unsigned key_bits = 0;
  for (const Output& output : lowered.outputs) key_bits += layout.value(output.field).width;
  const auto answers = std::min(sizes.answers, std::size_t{1} << std::min(key_bits, 20U));
  const auto outcome_keys = [&] {
    if (sticks) out.line("meta.stuck: ternary @name(\"stuck\");");
    out.line("meta.is_unlabelled: ternary @name(\"is_unlabelled\");");
    out.line(has_confidence ? "meta.outcome" : label, ": ternary @name(\"outcome\");");
  };
  out.fill(generated::tna_policy_p4,
           {{"NAME", program.name},
            {"LABELS", program.labels},
            {"HAS_CONFIDENCE", has_confidence},
            {"STICKS", sticks},
            {"LABEL", label},
            {"CONFIDENCE", layout.value(lowered.outputs.back().field).text()},
            {"ANSWERS", answers},
            {"ROWS", sizes.rows},
            {"SLOTS", slots},
            {"INDEX_BITS", index_bits(slots)},
            {"INDEX", slot_index(Scope::flow, slots)},
            {"OUTCOME_KEYS", outcome_keys}});
}

}  // namespace innet::detail::tna
