#pragma once

#include <innet/driver/deploy/crew.hpp>
#include <innet/driver/deploy/goal.hpp>
#include <innet/driver/deploy/snapshot.hpp>
#include <innet/p4runtime/writer.hpp>

namespace innet::detail::rollout {

/// What a switch that has the goal's program holds.
struct Holding {
  std::array<Entries, 2> versions;  ///< Without headroom, all is in the first.
  std::uint64_t live = 0;           ///< The version that packets get.
  Entries policy;
  std::optional<TableEntry> first_default;  ///< Empty if the program has no tables.
  std::optional<Note> note;

  const Entries& serving() const { return versions.at(live); }
  const Entries& spare() const { return versions.at(1 - live); }
};

/// One switch of a rollout. Its steps are `prepare`, which no packet sees, `activate`, and `tidy`.
/// Each works from what the switch was read to hold, so any of them may be cut off anywhere.
class Member {
 public:
  enum class Runs { nothing, other_program, program };

  Member(const control::Endpoint& own, const Goal& goal, Crew& crew)
      : endpoint(own), goal_(goal), crew_(crew) {}

  void connect(bool as_primary, bool takes_over = false) {
    writer_.reset();
    device_.reset();  // Its stream must end before another has the same election id.
    device_.emplace(endpoint, crew_.fleet.connect);
    if (as_primary) device_.value().take_mastership(takes_over);
    look();
  }

  Runs look() {
    const auto program = device_.value().program();
    p4info = program ? program->p4info : "";
    return runs = !program                          ? Runs::nothing
                  : program->cookie == goal_.cookie ? Runs::program
                                                    : Runs::other_program;
  }

  void read() {
    if (runs != Runs::program) return;
    if (!writer_) writer_.emplace(device_.value(), goal_.layouts, goal_.name);
    held = {};
    for (TableEntry& entry : writer().read()) {
      if (goal_.policy_program && is_policy_entry(entry)) {
        held.policy.insert(std::move(entry));
      } else {
        const bool is_second =
            goal_.is_versioned && !entry.matches.empty() && entry.matches.back().low == 1;
        held.versions.at(is_second ? 1 : 0).insert(std::move(entry));
      }
    }
    read_note();
  }

  void read_note() {
    if (goal_.layouts.empty()) return;
    const auto [entry, text] = writer().read_default(goal_.layouts[0]->name);
    held.first_default = entry;
    held.note = Note::from(text);
    if (goal_.is_versioned) held.live = entry.parameters.at(0);
  }

  control::P4RuntimeWriter& writer() { return writer_.value(); }
  const p4runtime::Session& session() const { return device_.value().session(); }

  bool has_model() const {
    return runs == Runs::program && same(held.serving(), wanted(held.live)) &&
           (!held.note || held.note->classes == goal_.note.classes);
  }
  bool has_whole_policy() const { return held.policy.size() == goal_.first_policy.size(); }
  /// Whether it surely has the program committed. One with no tables cannot say.
  bool is_loaded() const { return runs == Runs::program && (held.note || goal_.layouts.empty()); }
  bool is_current() const { return is_loaded() && has_model() && same(held.policy, policy); }

  /// Before any switch is changed: keeps what a rollback needs, and finds a refusal early.
  void remember() {
    before_ = held;
    ran_before_ = runs;
    if (runs == Runs::other_program) snapshot_.emplace(device_.value());
  }

  void prepare(double drain_seconds) {
    is_touched = true;
    if (runs != Runs::program) {
      say("staging the program");
      device_.value().stage(goal_.program());
      runs = Runs::program;
      read();
    }
    target_ = !goal_.is_versioned || has_model() ? held.live : 1 - held.live;
    const Entries entries = wanted(target_);
    const auto writes = writes_between(held.versions.at(target_), entries);
    if (!writes.empty()) {
      say(concat("writing ", count(writes.size())));
      // An interrupted run may have flipped a moment ago, and packets from before read this
      // version.
      if (target_ != held.live && !held.spare().empty()) p4runtime::pause(drain_seconds);
      writer().write(writes);
      read();
      if (!same(held.versions.at(target_), entries)) fail("it does not hold what was written");
    }
    writer().add_sessions(sessions_of(policy));
  }

  void activate() {
    is_activated_ = true;
    const bool has_note = held.note.has_value();
    if (target_ != held.live || (has_note && !has_model())) {
      say("flipping to the model");
      set_first_default(target_, has_note ? goal_.note.text() : "");
    }
    set_policy(policy);
    if (has_note) return;
    // Without a note it may be staged or committed, and committing twice does no harm.
    say("committing the program");
    if (!commit() && ran_before_ != Runs::program) fail("it would not commit the program");
    if (goal_.policy_program) writer().enable_events();
    if (held.first_default) set_first_default(target_, goal_.note.text());
  }

  /// A program with no tables has no note, so an interrupted load looks like a finished one.
  bool commit() {
    is_committed_ = was_staged_ = true;  // Also if the answer is lost.
    return was_staged_ = device_.value().commit();
  }

  /// Throws Error if it has restarted, or another controller has flipped it, since it was read.
  void confirm() {
    const auto live = held.live;
    if (look() != Runs::program) fail("it has lost its program");
    read_note();
    if (held.live != live || !is_loaded()) fail("its model has changed meanwhile");
  }

  /// Once packets from before the last flip have left.
  void tidy() {
    if (held.spare().empty()) return;
    say(concat("removing ", count(held.spare().size()), " that no packet reads"));
    const auto live = held.live;
    read_note();
    if (held.live != live) fail("its version has changed meanwhile");
    writer().write(writes_between(held.spare(), {}));
    held.versions.at(1 - live).clear();
  }

  /// Gives packets what they had before this run. Returns what is left otherwise, or nothing.
  std::string roll_back() {
    if (ran_before_ != Runs::program && !is_committed_) {
      held = {};
      return runs == Runs::program ? "has the program staged, which no packet sees" : "";
    }
    // What an interrupted run left in a staged program may be half a model, and has never served.
    const bool had_other_version =
        !was_staged_ && before_.live != target_ && !before_.serving().empty();
    if (!snapshot_ && !before_.note && !had_other_version)
      return is_activated_ ? "has nothing to go back to, and keeps this model" : "";
    say("rolling back");
    try {
      go_back();
    } catch (const Error&) {  // The connection may be all that has failed.
      const auto own_bid = session().election_id();
      connect(true);
      if (session().election_id() > own_bid) fail("another controller has taken over meanwhile");
      go_back();
    }
    return "";
  }

  const control::Endpoint& endpoint;
  Runs runs = Runs::nothing;
  std::string p4info;
  Holding held;
  Entries policy;  ///< The one that it is to have.
  bool is_touched = false;

 private:
  static std::string count(std::size_t n) { return concat(n, n == 1 ? " entry" : " entries"); }

  void say(std::string_view text) { crew_.say(endpoint, text); }

  Entries wanted(std::uint64_t version) const {
    return version == 0 ? goal_.model : as_version(goal_.model, version);
  }

  void set_first_default(std::uint64_t version, const std::string& note) {
    TableEntry entry = held.first_default.value();
    if (goal_.is_versioned) entry.parameters = {version};
    writer().write_default(entry, note);
    held.live = version;
    held.note = Note::from(note);
  }

  void set_policy(const Entries& entries) {
    if (same(held.policy, entries)) return;
    say("setting the policy");
    for (const auto& step : policy_steps(held.policy, entries)) writer().write(step);
    held.policy = entries;
  }

  void go_back() {
    if (snapshot_) {
      held = {};
      device_.value().commit();  // If the first has failed, the staged program is in the way.
      return snapshot_->restore(device_.value());
    }
    if (look() != Runs::program) fail("it has lost its program");
    read();
    if (!is_activated_) return;
    if (before_.policy.size() == goal_.first_policy.size()) set_policy(before_.policy);
    if (!goal_.is_versioned) return;
    if (!same(held.versions.at(before_.live), before_.serving())) fail("it has lost the old model");
    set_first_default(before_.live, before_.note ? before_.note->text() : "");
  }

  const Goal& goal_;
  Crew& crew_;
  std::optional<control::P4RuntimeSwitch> device_;
  std::optional<control::P4RuntimeWriter> writer_;
  std::uint64_t target_ = 0;  ///< The version that the model goes in.

  Runs ran_before_ = Runs::nothing;
  Holding before_;
  std::optional<Snapshot> snapshot_;
  bool is_activated_ = false;
  bool is_committed_ = false;
  bool was_staged_ = false;  ///< Whether this run's commit is, or may be, the first.
};

}  // namespace innet::detail::rollout
