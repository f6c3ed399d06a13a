#pragma once

#include <innet/driver/deploy.hpp>
#include <innet/driver/deploy/events.hpp>
#include <innet/driver/deploy/rollout.hpp>

namespace innet {
namespace detail::rollout {

inline SwitchState state_of(const Member& member, const Goal& goal) {
  using Kind = SwitchState::Kind;
  const auto& name = p4runtime::name_of(member.endpoint);
  if (member.runs == Member::Runs::nothing) return {name, Kind::empty, "has no program"};
  if (member.runs == Member::Runs::other_program) {
    return {name, Kind::other_program,
            goal.is_versioned ? "has another program" : "has another program, or other entries"};
  }
  if (!member.is_loaded())
    return {name, Kind::behind, "has the program, but no deploy has finished on it"};
  const Holding& held = member.held;
  auto text = concat("serves ", quote(held.note.value_or(goal.note).model), " in ",
                     held.serving().size(), " entries");
  if (!member.has_model()) text += ", which is not this model";
  if (!same(held.policy, member.policy)) text += "; its policy is not this one";
  if (!goal.policy && !same(held.policy, goal.first_policy)) text += "; its policy is a later one";
  if (!held.spare().empty()) append(text, "; an unfinished update has left ", held.spare().size());
  return {name, member.is_current() && held.spare().empty() ? Kind::current : Kind::behind, text};
}

}  // namespace detail::rollout

INNET_API Product deploy(const Release& release, const Fleet& fleet, const DeployOptions& options) {
  detail::rollout::Rollout rollout(release, fleet);
  return {.summary = rollout.run(options), .notes = rollout.goal.notes};
}

INNET_API std::vector<SwitchState> switch_states(const Release& release, const Fleet& fleet) {
  detail::rollout::Rollout rollout(release, fleet);
  rollout.survey(false);
  std::vector<SwitchState> states;
  states.reserve(rollout.all.size());
  for (const auto* member : rollout.all) {
    const auto failure = rollout.failures.find(member);
    states.push_back(failure == rollout.failures.end()
                         ? state_of(*member, rollout.goal)
                         : SwitchState{detail::p4runtime::name_of(member->endpoint),
                                       SwitchState::Kind::unreachable, failure->second});
  }
  return states;
}

INNET_API void watch_events(const Release& release, const Fleet& fleet,
                            const std::function<void(const std::string&)>& take,
                            const std::function<bool()>& stops) {
  using namespace detail::rollout;
  Fleet everyone = fleet;
  everyone.parallel = fleet.switches.size();
  Rollout rollout(release, everyone);
  if (!rollout.goal.policy_program)
    detail::fail(release.directory, ": the program has no policy, and so sends no events");
  const auto features = reported_features(release.directory);
  rollout.survey(true);
  if (rollout.failures.empty()) rollout.attempt(rollout.all, Listener::check_program);
  if (!rollout.failures.empty()) detail::fail(rollout.first_failure());

  std::exception_ptr thrown;  // By `take` or `stops`.
  rollout.attempt(rollout.all, [&](Member& member) {
    Listener listener(member, rollout.goal, rollout.crew, features);
    rollout.crew.say(member.endpoint, "listening");
    for (bool goes_on = true; goes_on;) {
      const auto lines = listener.next_lines();
      const std::lock_guard lock(rollout.crew.callbacks);
      try {
        for (std::size_t i = 0; i < lines.size() && !thrown && !stops(); ++i) take(lines[i]);
        goes_on = !thrown && !stops();
      } catch (...) {
        thrown = std::current_exception();
      }
    }
  });
  if (thrown) std::rethrow_exception(thrown);
  if (!rollout.failures.empty()) detail::fail(rollout.first_failure());
}

}  // namespace innet
