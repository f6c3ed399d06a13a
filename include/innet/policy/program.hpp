#pragma once

#include <algorithm>
#include <optional>

#include <innet/flow/plan.hpp>
#include <innet/pipeline/pipeline.hpp>
#include <innet/policy/policy.hpp>

namespace innet {

/// Whether a program keeps a table of flows. It does for a flow field and for a verdict that
/// sticks. It does too if the schema sizes the state, so that a later policy may stick.
inline bool keeps_flows(const Schema& schema, const std::optional<Policy>& policy) {
  return StatePlan(schema).flow_bits() > 0 || (policy && (policy->sticks() || schema.state));
}

/// What the program for `pipeline` has, if it is written with `policy`. Throws Error unless it
/// takes its features from packets.
inline PolicyTable::Program program_of(const Pipeline& pipeline, const Policy& policy) {
  for (const Feature& feature : pipeline.schema.features) {
    if (!feature.field.empty()) continue;
    detail::fail("a policy acts on packets, and feature ", detail::quote(feature.name),
                 " has no packet field; give it a \"field\" in a schema");
  }
  return {pipeline.classes, has_confidence(pipeline), keeps_flows(pipeline.schema, policy)};
}

}  // namespace innet
