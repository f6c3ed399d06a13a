#pragma once

#include <algorithm>
#include <cmath>

#include <innet/core/error.hpp>
#include <innet/policy/lists.hpp>
#include <innet/policy/policy.hpp>

namespace innet {
namespace detail {

inline void check_rate(std::string_view name, std::uint32_t rate) {
  constexpr std::uint32_t most = 1'000'000'000;
  if (rate < 1 || rate > most) fail(name, " is ", rate, ", and must be from 1 to ", most);
}

inline std::uint32_t threshold_percent(double probability) {
  const double percent = std::round(100 * probability);
  if (!(percent >= 0 && percent <= 100 && std::abs(100 * probability - percent) < 1e-5)) {
    fail("unsure_below is ", probability,
         ", and must be from 0 to 1 in steps of 0.01, such as 0.8");
  }
  return static_cast<std::uint32_t>(percent);
}

inline void validate(const Action& action, bool is_of_class) {
  if (action.drop && (action.forward || action.dscp || action.limit))
    fail("it drops every packet, and so takes no forward, dscp or limit");
  if (action.dscp > 63U) fail("dscp is ", action.dscp.value_or(0), ", and must be from 0 to 63");
  if (action.limit) check_rate("limit", *action.limit);
  if (!is_of_class && (action.stick || action.unsure_below))
    fail("only a class takes stick and unsure_below");
  threshold_percent(action.unsure_below.value_or(0));
}

INNET_API void validate(const Policy& policy) {
  for (const auto& listed : policy.classes) {
    at_place(concat("class ", quote(listed.first)), [&] { validate(listed.second, true); });
  }
  at_place("other", [&] { validate(policy.other, true); });
  at_place("unsure", [&] { validate(policy.unsure, false); });
  at_place("unlabelled", [&] { validate(policy.unlabelled, false); });
  threshold_percent(policy.unsure_below);
  check_rate("events_per_second", policy.events_per_second);
  if (policy.unsure != Action() && !policy.needs_confidence())
    fail("it has an action for the unsure, but no unsure_below to say which those are");
}

inline void check_policy_suits(const Policy& policy, const PolicyTable::Program& program) {
  validate(policy);
  const auto& classes = program.classes;
  if (classes.empty()) fail("a policy acts on classes, and the model gives values");
  for (const auto& listed : policy.classes) {
    if (std::find(classes.begin(), classes.end(), listed.first) != classes.end()) continue;
    fail("the model has no class ", quote(listed.first), "; its classes are ",
         first_few_quoted(classes));
  }
  if (policy.needs_confidence() && !program.has_confidence)
    fail("unsure_below needs a confidence, which the program lacks; compile it with this policy");
  if (policy.sticks() && !program.keeps_flows)
    fail("stick needs a table of flows, which the program lacks; compile it with this policy");
}

}  // namespace detail

INNET_API bool Policy::sticks() const {
  return other.stick || std::any_of(classes.begin(), classes.end(),
                                    [](const auto& listed) { return listed.second.stick; });
}

INNET_API bool Policy::needs_confidence() const {
  return unsure_below > 0 || other.unsure_below > 0 ||
         std::any_of(classes.begin(), classes.end(),
                     [](const auto& listed) { return listed.second.unsure_below > 0; });
}

INNET_API bool Policy::sends_events() const {
  return other.controller || unsure.controller || unlabelled.controller ||
         std::any_of(classes.begin(), classes.end(),
                     [](const auto& listed) { return listed.second.controller; });
}

INNET_API PolicyTable::PolicyTable(const Policy& policy, const Program& program)
    : events_per_second_(policy.events_per_second) {
  detail::at_place(policy.name, [&] { detail::check_policy_suits(policy, program); });
  for (const auto& name : program.classes) {
    const bool is_list = has_list_classes(program.classes) && size() + 2 >= program.classes.size();
    const auto listed = policy.classes.find(name);
    const Action unnamed = is_list ? Action{.drop = name == list_classes[1]}
                           : program.is_firewall && name == "deny" ? Action{.drop = true}
                                                                   : policy.other;
    const Action& action =
        actions_.emplace_back(listed != policy.classes.end() ? listed->second : unnamed);
    if (is_list && (action.stick || action.unsure_below)) {
      detail::fail(policy.name, ": ", detail::quote(name),
                   " takes no stick or unsure_below, since a list is sure of every packet");
    }
    const double threshold = action.unsure_below.value_or(policy.unsure_below);
    sure_from_.push_back(is_list ? 0 : detail::threshold_percent(threshold));
  }
  actions_.insert(actions_.end(), {policy.unlabelled, policy.unsure});
  sure_from_.resize(actions_.size());
}

}  // namespace innet
