#pragma once

#include <string>
#include <vector>

#include <innet/p4runtime/detail/entities.hpp>
#include <innet/p4runtime/detail/p4info_wire.hpp>
#include <innet/p4runtime/switch.hpp>

namespace innet::detail::rollout {

/// A program that is about to be replaced, whoever wrote it, with what controllers have put in it:
/// action profiles, entries, defaults and digests.
class Snapshot {
 public:
  explicit Snapshot(control::P4RuntimeSwitch& device) : program_(device.program(true).value()) {
    using namespace p4runtime;
    const auto info = p4info::decode(program_.p4info);
    Session& session = device.session();
    const auto keep = [&](Write::Kind kind, const std::function<void(WireMessage&)>& ask) {
      read_entities(session, ask, [&](std::string_view entity) { add(kind, entity); });
      steps_.emplace_back();
    };
    for (const auto* profile : p4info::all(info, "action_profiles")) {
      for (const std::uint32_t kind : {3U, 4U})  // Members, and then groups of them.
        keep(Write::Kind::insert, [&](WireMessage& out) { ask_by_id(out, kind, *profile); });
    }
    for (const auto* table : p4info::all(info, "tables")) {
      const auto id = id_of(*table);
      if (!table->contains("is_const_table"))
        keep(Write::Kind::insert, [&](WireMessage& out) { ask_for_table(out, id, false); });
      if (!table->contains("const_default_action_id") && !table->contains("implementation_id"))
        keep(Write::Kind::modify, [&](WireMessage& out) { ask_for_table(out, id, true); });
    }
    for (const auto* digest : p4info::all(info, "digests")) {
      auto request = session.request();
      ask_by_id(request, 12, *digest);
      // One that is turned off is not found.
      if (session.call("Read", request.data()).code == not_found) continue;
      keep(Write::Kind::insert, [&](WireMessage& out) { ask_by_id(out, 12, *digest); });
    }
  }

  void restore(control::P4RuntimeSwitch& device) const {
    using namespace p4runtime;
    if (program_.device_config.empty()) fail("it did not give its old program back");
    device.stage(program_);
    const auto send = [&](const std::string& updates) {
      if (updates.empty()) return;
      device.session().check(first_failure(send_updates(device.session(), updates)),
                             "an old entry");
    };
    for (const auto& updates : steps_) send(updates);
    if (!device.commit()) fail("it would not commit its old program");
    send(notes_);
  }

 private:
  using Write = control::Write;

  static std::uint32_t id_of(const p4info::Json& object) {
    return p4info::number(p4info::one(object, "preamble"), "id");
  }

  static void ask_by_id(p4runtime::WireMessage& out, std::uint32_t kind,
                        const p4info::Json& object) {
    out.message("entities", 2,
                [&] { out.message("entity", kind, [&] { out.number("id", 1, id_of(object)); }); });
  }

  /// An `Entity` of the `TableEntry`.
  static std::string without_metadata(const p4runtime::Fields& entry) {
    p4runtime::WireMessage out;
    out.message("table_entry", 2, [&] {
      for (const auto& field : entry.all()) {
        if (field.number != 0) out.number("", field.tag, field.number);
        if (field.tag != 11 && !field.bytes.empty()) out.bytes("", field.tag, field.bytes);
      }
    });
    return out.data();
  }

  void add(Write::Kind kind, std::string_view entity) {
    auto update = p4runtime::update_of(kind, entity);
    const p4runtime::Fields given(entity);
    if (kind == Write::Kind::modify && given[2].has(11)) {
      notes_ += update;
      update = p4runtime::update_of(kind, without_metadata(given[2]));
    }
    if (steps_.back().size() + update.size() > p4runtime::most_update_bytes) steps_.emplace_back();
    steps_.back() += update;
  }

  control::P4Program program_;
  std::vector<std::string> steps_{""};  ///< The updates of each request.
  /// The defaults that have metadata. A Note says that its program is committed, so these go last.
  std::string notes_;
};

}  // namespace innet::detail::rollout
