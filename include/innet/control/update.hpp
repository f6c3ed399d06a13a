#pragma once

#include <concepts>
#include <vector>

#include <innet/control/diff.hpp>

/// Hitless updates, in which every packet sees one whole model. See docs/reference/updates.md.
namespace innet::control {

/// Three steps, each of which must be done before the next begins.
struct UpdatePlan {
  /// Fills the version that no packet reads. Writes of one kind may be made in any order.
  std::vector<Write> install;
  /// Gives packets the new model. It does no harm to make it twice.
  Write flip;
  /// Empties the other version, once every packet that entered before the flip has left.
  std::vector<Write> remove;
};

/// The way from whatever a switch holds to `next`, which is not versioned. The switch's program is.
///
/// What an interrupted update has written is kept where it is of use, so a plan for the same
/// pipeline resumes that update, and one for the old pipeline undoes it.
/// Throws Error if `next` needs another program, or more room.
inline UpdatePlan plan_update(const SwitchTables& held, const Pipeline& next) {
  namespace updates = detail::updates;
  if (!updates::is_versioned(held.program())) {
    detail::fail("a hitless update needs a switch that runs a versioned program");
  }
  const Pipeline wanted = versioned(next);
  const auto live = updates::live_version(held);
  const auto target = updates::diff_version(held, wanted, live).empty() ? live : 1 - live;
  return {updates::diff_version(held, wanted, target), updates::serve(held, target),
          updates::remove_version(held, 1 - target)};
}

/// Plans an update and makes it, keeping `held` up to date. `drain()` must return only once the
/// packets that are now in the switch have left it.
///
/// If `writer` or `drain` throws, one whole model still serves. Call this again with the same
/// pipeline to resume, or with the old one to undo.
template <TableWriter Writer, std::invocable Drain>
void update(SwitchTables& held, const Pipeline& next, Writer& writer, Drain&& drain) {
  namespace updates = detail::updates;
  const UpdatePlan plan = plan_update(held, next);
  const auto live = updates::live_version(held);
  if (!plan.install.empty() && !updates::remove_version(held, 1 - live).empty()) {
    // After an interruption packets may still read the other version, either because they have not
    // drained or because a flip that seemed to fail was made.
    send(updates::serve(held, live), writer);
    drain();
  }
  send(plan.install, writer, held);
  send(std::span(&plan.flip, 1), writer, held);
  if (!plan.remove.empty()) drain();
  send(plan.remove, writer, held);
}

}  // namespace innet::control
