#pragma once

#include <deque>

#include <innet/driver/deploy/member.hpp>

namespace innet::detail::rollout {

/// A release, and the switches that are to hold it.
class Rollout {
 public:
  using Members = std::vector<Member*>;
  using Runs = Member::Runs;

  Rollout(const Release& release, const Fleet& fleet) : crew(fleet), goal(release) {
    for (const auto& endpoint : fleet.switches)
      all.push_back(&members_.emplace_back(endpoint, goal, crew));
  }

  /// Reads every switch. Those that fail have their cause in `failures`.
  void survey(bool as_primary) {
    attempt(all, [&](Member& own) { own.connect(as_primary, crew.fleet.take_over); });
    const auto running = those(all, [&](auto& own) { return own.runs == Runs::program; });
    if (!running.empty()) goal.read_commands(running[0]->p4info);
    attempt(running, [](Member& own) { own.read(); });
    choose_policies();
  }

  /// Returns the summary.
  std::string run(const DeployOptions& options) {
    if (!(options.drain_seconds >= 0 && options.drain_seconds <= 3600))
      fail("the time to drain must be from 0 to 3600 seconds");
    survey(true);
    const auto behind = check_all(options);
    if (!change(behind, options)) roll_back(options);
    if (goal.layouts.empty() && !attempt(all, [](Member& own) { own.commit(); }))
      fail(first_failure(), "; another run will finish");
    tidy(all, options);
    const auto untidy = failures.empty() ? "" : first_failure();
    failures.clear();
    if (!attempt(all, [](Member& own) { own.confirm(); }))
      fail(first_failure(), "; every other switch serves the model, and another run will finish");
    if (!untidy.empty())
      fail(untidy, "; every switch serves the model, and another run will clear up");
    return concat(all.size(), all.size() == 1 ? " switch serves " : " switches serve ",
                  quote(goal.note.model), "; ", behind.size(), " changed\n");
  }

  /// Does the work on each, and notes what it throws. With `stops`, none begins after a failure.
  bool attempt(const Members& members, const std::function<void(Member&)>& work,
               bool stops = false) {
    std::atomic<bool> has_failed = false;
    crew.run(members.size(), [&](std::size_t m) {
      try {
        if (!stops || !has_failed) work(*members[m]);
      } catch (const std::exception& error) {
        has_failed = true;
        const std::lock_guard lock(mutex_);
        failures.emplace(members[m], error.what());
      }
    });
    return !has_failed;
  }

  /// That of the first switch in the fleet's order, and the names of the others.
  std::string first_failure() const {
    const auto failed = those(all, [&](auto& own) { return failures.contains(&own); });
    return concat(p4runtime::name_of(failed.at(0)->endpoint), ": ", failures.at(failed[0]),
                  failed.size() == 1
                      ? ""
                      : concat(" (", names(std::span(failed).subspan(1)), " failed too)"));
  }

  Crew crew;
  Goal goal;
  Members all;
  std::map<const Member*, std::string> failures;

 private:
  static Members those(Members members, const std::function<bool(const Member&)>& holds) {
    std::erase_if(members, [&](const Member* own) { return !holds(*own); });
    return members;
  }

  static std::string names(std::span<Member* const> members) {
    std::vector<std::string> each(members.size());
    for (std::size_t m = 0; m < each.size(); ++m)
      each[m] = p4runtime::name_of(members[m]->endpoint);
    return first_few_quoted(each);
  }

  /// A switch that has restarted should come back like the others, and not as it was compiled.
  void choose_policies() {
    const auto holders = those(all, [&](const Member& own) {
      return !failures.contains(&own) && own.is_loaded() && own.has_whole_policy();
    });
    policies_differ_ = !those(holders, [&](const Member& own) {
                          return !same(own.held.policy, holders[0]->held.policy);
                        }).empty();
    for (Member* own : all) {
      own->policy = goal.policy                                   ? *goal.policy
                    : own->is_loaded() && own->has_whole_policy() ? own->held.policy
                    : holders.empty()                             ? goal.first_policy
                                                                  : holders[0]->held.policy;
    }
  }

  void check(const Member& own, const DeployOptions& options) const {
    if (own.runs == Runs::other_program && !options.replace) {
      fail("it has another program", goal.is_versioned ? "" : ", or other entries",
           "; to replace that, and lose its state, give --replace");
    }
    if (!goal.policy && policies_differ_ && !(own.is_loaded() && own.has_whole_policy()))
      fail("it needs a policy, and the other switches' differ; give --policy");
    if (!own.held.note) return;
    const auto& before = own.held.note->classes;
    const auto& after = goal.note.classes;
    const auto [old, next] =
        std::mismatch(before.begin(), before.end(), after.begin(), after.end());
    if (old == before.end() || next == after.end()) return;
    if (!options.renumber) {
      fail("the labels change their meaning: ", old - before.begin(), " is ", quote(*old),
           ", and would be ", quote(*next), "; if all that reads them is ready, give --renumber");
    }
    if (goal.policy_program && !goal.policy)
      fail("its policy goes by the labels' numbers, which change; give --policy");
  }

  /// Throws unless every switch will take the release. Returns those that lack some of it.
  Members check_all(const DeployOptions& options) {
    if (failures.empty()) attempt(all, [&](Member& own) { check(own, options); });
    if (failures.empty() &&
        !those(all, [](auto& own) { return own.runs != Runs::program; }).empty()) {
      goal.find_program();
      choose_policies();  // Only now may the first policy be known.
    }
    auto behind = those(all, [](const Member& own) { return !own.is_current(); });
    if (failures.empty()) attempt(behind, [](Member& own) { own.remember(); });
    if (!failures.empty()) fail(first_failure(), "; no switch was changed");
    return behind;
  }

  bool change(Members behind, const DeployOptions& options) {
    // An earlier run may have been killed before its check had ended.
    if (behind.empty() && options.check_canary)
      return attempt({all[0]}, [&](Member& own) { options.check_canary(own.endpoint); });
    if (behind.empty()) return true;
    const auto prepare = [&](Member& own) { own.prepare(options.drain_seconds); };
    const auto activate = [](Member& own) { own.activate(); };
    // An empty switch has nothing to lose, and only a load shows a wrong device id. It has nothing
    // to go back to either, so it is the canary only if all are empty.
    const auto empty = those(behind, [](auto& own) { return own.runs == Runs::nothing; });
    if (!attempt(empty, prepare, true)) return false;
    std::stable_partition(behind.begin(), behind.end(), [](auto* own) { return !own->is_touched; });
    std::stable_partition(behind.begin(), behind.end(), [](auto* own) { return own->is_loaded(); });

    const auto as_canary = [&](Member& own) {
      if (!own.is_touched) prepare(own);
      own.activate();
      if (options.check_canary) options.check_canary(own.endpoint);
      own.read();
      if (!own.is_current()) fail("it no longer holds the model");
    };
    const Members rest(behind.begin() + 1, behind.end());
    return attempt({behind[0]}, as_canary) &&
           attempt(those(rest, [](auto& own) { return !own.is_touched; }), prepare, true) &&
           attempt(rest, activate, true);
  }

  /// The old model stays in every switch until now, so that going back is one write.
  void tidy(const Members& members, const DeployOptions& options) {
    const auto untidy = those(members, [](auto& own) { return !own.held.spare().empty(); });
    if (!untidy.empty()) p4runtime::pause(options.drain_seconds);
    attempt(untidy, [](Member& own) { own.tidy(); });
  }

  [[noreturn]] void roll_back(const DeployOptions& options) {
    std::string message = first_failure();
    failures.clear();
    const auto touched = those(all, [](auto& own) { return own.is_touched; });
    std::map<const Member*, std::string> left;
    for (const Member* own : touched) left[own];
    attempt(touched, [&](Member& own) { left.at(&own) = own.roll_back(); });
    for (const auto& [own, cause] : failures) left.at(own) = "could not be rolled back: " + cause;
    // What this leaves, no packet reads, and the next run removes.
    tidy(those(touched, [&](auto& own) { return left.at(&own).empty(); }), options);

    std::map<std::string, Members> by_state;
    for (Member* own : touched) {
      if (!left.at(own).empty()) by_state[left.at(own)].push_back(own);
    }
    for (const auto& [state, members] : by_state)
      append(message, "; ", names(members), members.size() == 1 ? " " : ": each ", state);
    fail(message, "; every ", by_state.empty() ? "" : "other ", "switch serves what it did before");
  }

  std::deque<Member> members_;
  std::mutex mutex_;  ///< For `failures`.
  bool policies_differ_ = false;
};

}  // namespace innet::detail::rollout
