#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include <innet/codegen/p4_options.hpp>
#include <innet/codegen/p4_policy.hpp>
#include <innet/codegen/v1model/state.hpp>
#include <innet/policy/program.hpp>

/// The controls on either side of a model's: the state before it, and the policy after.
namespace innet::detail::p4 {

inline bool is_firewall(const Pipeline& pipeline, const P4Options& options) {
  return options.rule_features > 0 && options.rule_features >= pipeline.schema.features.size();
}

/// Empty without a policy.
inline std::optional<P4PolicyProgram> policy_program(const Pipeline& pipeline,
                                                     const P4Options& options) {
  if (!options.policy) return std::nullopt;
  auto model = program_of(pipeline, options.policy.value());
  model.is_firewall = is_firewall(pipeline, options);
  return P4PolicyProgram{model, std::max(pipeline.classes.size(), options.most_classes),
                         options.name};
}

/// The lines for simple_switch_CLI that install the policy, if there is one.
inline std::string policy_commands(const Pipeline& pipeline, const P4Options& options) {
  const auto program = policy_program(pipeline, options);
  if (!program) return "";
  return bmv2_commands(install_policy(program.value(), options.policy.value()), options.name);
}

class AroundModel {
 public:
  /// Throws Error for a policy that the program cannot follow.
  AroundModel(const Pipeline& pipeline, const P4Options& options)
      : pipeline_(pipeline), name_(options.name), policy_(policy_program(pipeline, options)) {
    if (!policy_) return;
    install_policy(policy_.value(), options.policy.value());
    check_integer_features(pipeline.schema, "P4");
    check_no_policy_tables(pipeline);
    if (policy_.value().model.keeps_flows) stuck_bits_ = width_for(policy_.value().labels);
  }

  bool has_policy() const { return policy_.has_value(); }

  /// Whether there is a control for the state. A policy has one even if it keeps nothing, so that
  /// all programs call them in one way. P4 cannot make a float of a field, so that is the user's.
  bool has_state() const {
    const auto& features = pipeline_.schema.features;
    const auto is_float_state = [](const Feature& feature) {
      return find_state_field(feature.field) != nullptr && !feature.type.is_integer();
    };
    return has_policy() || (!StatePlan(pipeline_.schema).is_empty() &&
                            std::none_of(features.begin(), features.end(), is_float_state));
  }

  /// Empty if the program keeps no flows and no hosts.
  std::optional<StateSize> size() const {
    const auto own = StateWriter::size_of(pipeline_.schema, stuck_bits_);
    if (!has_state() || own.flow_bits + own.host_bits == 0) return std::nullopt;
    return own;
  }

  StateWriter state_writer(Writer& out) const {
    return {out, pipeline_.schema, name_, stuck_bits_};
  }

  /// It follows the model's structs.
  void write(Writer& out) const {
    if (has_state()) state_writer(out).run();
    if (policy_) write_policy(out, policy_.value());
  }

 private:
  void write_policy(Writer& out, const P4PolicyProgram& program) const {
    const Schema& schema = pipeline_.schema;
    const auto declare_features = [&] {
      for (std::size_t f = 0; f < schema.features.size(); ++f)
        out.line(bits(schema.features[f].type.width()), " ", feature_member(schema, f), ";");
    };
    const auto list_features = [&] {
      for (std::size_t f = 0; f < schema.features.size(); ++f)
        out.line("features.", feature_member(schema, f), f + 1 < schema.features.size() ? "," : "");
    };
    constexpr auto first_stuck = StatePlan::owner_bits;
    out.fill(generated::v1model_policy_p4,
             {{"NAME", name_},
              {"LABELS", program.labels},
              {"HAS_CONFIDENCE", program.model.has_confidence},
              {"HAS_FLOWS", program.model.keeps_flows},
              {"SLOT_BITS", size().value_or(StateSize()).flow_bits},
              {"STUCK", concat(first_stuck + stuck_bits_ - 1, ":", first_stuck)},
              {"STUCK_BITS", stuck_bits_},
              {"EVENT_FEATURES", declare_features},
              {"FEATURE_VALUES", list_features}});
  }

  const Pipeline& pipeline_;
  std::string name_;
  std::optional<P4PolicyProgram> policy_;
  unsigned stuck_bits_ = 0;
};

}  // namespace innet::detail::p4
