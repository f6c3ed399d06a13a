#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include <innet/flow/plan.hpp>
#include <innet/pipeline/stages/frame_policy.hpp>
#include <innet/pipeline/stages/stage_room.hpp>

namespace innet::detail::training {

/// What the state of some fields costs, and whether the switch that is trained for has room for it.
class StateRoom {
 public:
  explicit StateRoom(const std::optional<Profile>& profile = std::nullopt) {
    if (profile && limits_state(*profile)) tofino_ = profile;
  }

  /// For each flow, or for each host.
  unsigned bits(const Schema& schema, Scope scope) const {
    if (tofino_) return StateSchedule(schema).bits(scope);
    const StatePlan plan(schema);
    return scope == Scope::flow ? plan.flow_bits() : plan.host_bits();
  }

  /// On a Tofino, the state must leave a stage for feature tables, one for trees, and a policy's.
  bool holds(const Schema& schema) const {
    if (!tofino_) return true;
    const auto is_unread = [](const Feature& feature) { return feature.field == "frame.len"; };
    if (std::any_of(schema.features.begin(), schema.features.end(), is_unread)) return false;
    const StateSchedule state(schema);
    if (state.empty()) return true;

    Frame frame{.key_written = std::vector<std::size_t>(schema.features.size())};
    add_state(frame, state);
    add_policy(frame, Pipeline(), state, true);
    std::size_t after = 0;
    for (const auto& part : frame.after) after = std::max(after, part.stage + 1);
    const auto capacity = stage_capacity(*tofino_);
    std::map<std::size_t, StageAmounts> used;
    for (const auto& part : frame.before) {
      for (std::size_t r = 0; r < capacity.size(); ++r) {
        if ((used[part.stage][r] += part.needs[r]) > capacity[r]) return false;
      }
    }
    return state.stages() + 2 + after <= tofino_->stages;
  }

  bool holds_alone(const Feature& feature, Schema schema) const {
    schema.features = {feature};
    return holds(schema);
  }

 private:
  std::optional<Profile> tofino_;
};

}  // namespace innet::detail::training
