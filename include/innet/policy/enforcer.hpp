#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <innet/flow/table.hpp>
#include <innet/policy/detail/rate_limit.hpp>
#include <innet/policy/policy.hpp>

namespace innet {

/// What a model says of one packet.
struct Answer {
  std::uint32_t label = 0;
  std::uint32_t confidence = 0;  ///< In percent, or 0 if the model gives none.
};

/// What a policy does with one packet.
struct Decision {
  std::uint32_t outcome = 0;  ///< The policy's `action(outcome)` applies.
  bool is_stuck = false;      ///< The outcome is that of an earlier packet of the flow.
  bool drop = false;          ///< By the action's `drop`, or by its `limit`.
  bool event = false;         ///< It goes to the controller, and is within the rate of events.
};

/// Follows a policy on the host. `decide` defines what the generated programs do.
class Enforcer {
 public:
  /// `flow_slots` is the size of the FlowTable whose states `decide` will get, or 0 for none.
  explicit Enforcer(PolicyTable policy, std::size_t flow_slots = 0)
      : policy_(std::move(policy)), buckets_(policy_.size()), stuck_(flow_slots) {}

  const PolicyTable& policy() const { return policy_; }

  /// Changes to another policy for the same classes. A verdict stays stuck if its class still
  /// sticks.
  void set_policy(PolicyTable policy) {
    if (policy.size() != policy_.size()) detail::fail("the new policy is for other classes");
    policy_ = std::move(policy);
  }

  /// Call it for every packet that the FlowTable tracked, in the same order. `time` is the
  /// packet's.
  Decision decide(std::optional<Answer> answer, const FlowState& flow, std::uint64_t time) {
    Decision decision{policy_.unlabelled()};
    if (answer) {
      const bool is_sure = answer->confidence >= policy_.sure_from(answer->label);
      decision.outcome = is_sure ? answer->label : policy_.unsure();
    }
    if (const auto slot = flow.slot(); slot && !stuck_.empty()) {
      auto& stuck = stuck_.at(*slot);
      decision.is_stuck = !flow.is_new() && stuck != 0 && policy_.action(stuck - 1U).stick;
      if (decision.is_stuck) decision.outcome = stuck - 1U;
      const bool sticks = policy_.action(decision.outcome).stick;
      stuck = static_cast<std::uint16_t>(sticks ? decision.outcome + 1 : 0);
    }

    return act(decision, time);
  }

  /// In place of `decide`, for a packet that a list has given the class `label`. No verdict of its
  /// flow applies to it, and it changes none.
  Decision decide_listed(std::uint32_t label, const FlowState& flow, std::uint64_t time) {
    // The slot's last flow may have left a verdict there.
    if (const auto slot = flow.slot(); slot && !stuck_.empty() && flow.is_new())
      stuck_.at(*slot) = 0;
    return act({label}, time);
  }

 private:
  Decision act(Decision decision, std::uint64_t time) {
    const Action& action = policy_.action(decision.outcome);
    Buckets& buckets = buckets_[decision.outcome];
    const auto now = static_cast<std::uint32_t>(time >> tick_shift);
    decision.drop = action.drop || (action.limit && !buckets.packets.allows(now, *action.limit));
    // A flow that is stuck has had its event, and must not use up the rate of other flows.
    decision.event = action.controller && !decision.is_stuck &&
                     buckets.events.allows(now, policy_.events_per_second());
    return decision;
  }

  struct Buckets {
    detail::RateLimit packets;
    detail::RateLimit events;
  };

  PolicyTable policy_;
  std::vector<Buckets> buckets_;      ///< By outcome.
  std::vector<std::uint16_t> stuck_;  ///< By slot: one more than the label, or 0 for none.
};

}  // namespace innet
