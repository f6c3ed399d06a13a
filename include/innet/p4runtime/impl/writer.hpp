#pragma once

#include <innet/p4runtime/detail/entities.hpp>
#include <innet/p4runtime/detail/p4info_wire.hpp>
#include <innet/p4runtime/writer.hpp>

namespace innet {
namespace detail::p4runtime {

/// `data` is the `P4Data` of one digest.
inline control::Event read_event(const Fields& data) {
  constexpr std::size_t fixed_members = 11;
  std::vector<std::string_view> members = data[5].each(1);
  if (members.size() < fixed_members) fail("an event has only ", members.size(), " members");
  for (auto& member : members) member = Fields(member).bytes(1);
  std::size_t next = 0;
  const auto take = [&]<class Number>(Number& number) {
    number = static_cast<Number>(number_in(members[next++]));
  };
  const auto take_address = [&](std::array<std::uint8_t, 16>& address) {
    const auto bytes = members[next++];
    if (bytes.size() > address.size()) fail("an event's address has over 128 bits");
    std::transform(bytes.rbegin(), bytes.rend(), address.rbegin(),
                   [](char c) { return static_cast<std::uint8_t>(c); });
  };
  control::Event event;
  take(event.number);
  take(event.ip_version);
  take_address(event.source);
  take_address(event.destination);
  take(event.protocol);
  take(event.source_port);
  take(event.destination_port);
  take(event.tick);
  take(event.outcome);
  take(event.label);
  take(event.confidence);
  event.features.resize(members.size() - fixed_members);
  for (auto& feature : event.features) take(feature);
  return event;
}

}  // namespace detail::p4runtime

namespace control {

INNET_API P4RuntimeWriter::P4RuntimeWriter(P4RuntimeSwitch device, Layouts layouts,
                                           const std::string& name)
    : device_(std::move(device)), layouts_(std::move(layouts)) {
  const auto program = device_.program();
  if (!program) detail::fail("the switch has no program");
  info_ = detail::at_place("the switch's P4Info", [&] {
    return detail::p4info::find_tables(detail::p4info::decode(program->p4info), layouts_, name);
  });
}

INNET_API void P4RuntimeWriter::write(std::span<const Write> writes, const OnMade& made) {
  using namespace detail::p4runtime;
  Session& session = device_.session();
  const auto spell = [&](const Write& write) {
    WireMessage out;
    add_write(out, write, info_);
    return out.data();
  };
  const auto send_batch = [&](std::span<const Write> run, const std::string& updates) {
    const auto status = send_updates(session, updates);
    auto each = statuses_of_updates(status);
    if (each.size() != run.size()) each.assign(run.size(), {status.code, status.message});
    for (std::size_t i = 0; i < run.size() && made; ++i) {
      if (each[i].code == 0) made(run[i]);
    }
    for (std::size_t i = 0; i < run.size(); ++i) {
      if (each[i].code != 0) session.check(each[i], "a write to table " + run[i].entry.table->name);
    }
    session.check(status, "a write");
  };
  for_each_batch(writes, session.endpoint().batch, spell, send_batch);
}

INNET_API void P4RuntimeWriter::write(const PolicyWrites& policy) {
  add_sessions(policy.sessions);
  if (detail::p4runtime::is_first_policy(policy)) enable_events();
  for (const auto& step : policy.steps) write(step);
}

INNET_API void P4RuntimeWriter::add_sessions(const std::map<std::uint32_t, std::uint32_t>& ports) {
  using namespace detail::p4runtime;
  if (ports.empty()) return;
  Session& session = device_.session();
  auto lacking = ports;
  const auto ask = [](WireMessage& out) { ask_for_replication(out, 2); };
  read_entities(session, ask, [&](std::string_view entity) {
    const Fields own = Fields(entity)[9][2];
    const auto wanted = lacking.extract(static_cast<std::uint32_t>(own.number(1)));
    if (!wanted) return;
    const auto port = own[2].has(3) ? number_in(own[2].bytes(3)) : own[2].number(1);
    if (own.each(2).size() == 1 && port == wanted.mapped()) return;
    detail::fail("its clone session ", wanted.key(), " is in use, and not for port ",
                 wanted.mapped(), " alone");
  });
  for (const auto& [id, port] : lacking) {
    WireMessage out;
    add_clone_session(out, id, port);
    session.check(first_failure(send_updates(session, out.data())),
                  detail::concat("clone session ", id));
  }
}

INNET_API void P4RuntimeWriter::enable_events() {
  using namespace detail::p4runtime;
  WireMessage out;
  add_digest(out, info_);
  const auto status = first_failure(send_updates(device_.session(), out.data()));
  if (status.code != already_exists) device_.session().check(status, "to send events");
}

INNET_API std::vector<TableEntry> P4RuntimeWriter::read() {
  using namespace detail::p4runtime;
  std::vector<TableEntry> entries;
  if (layouts_.empty()) return entries;
  std::map<std::uint64_t, detail::updates::Layout> by_id;
  for (const auto& layout : layouts_) by_id[info_.at(layout->name).table.id] = layout;
  const auto ask = [&](WireMessage& out) {
    for (const auto& layout : layouts_) ask_for_table(out, info_.at(layout->name).table.id, false);
  };
  read_entities(device_.session(), ask, [&](std::string_view entity) {
    const Fields given = Fields(entity)[2];
    const auto found = by_id.find(given.number(1));
    if (found == by_id.end() || given.number(8) != 0) return;
    entries.push_back(read_entry(given, found->second, info_.at(found->second->name)));
  });
  return entries;
}

INNET_API void P4RuntimeWriter::read(SwitchTables& held) {
  SwitchTables fresh(held.program());
  std::map<std::string, detail::updates::Layout> wanted;
  for (const auto& layout : held.layouts()) {
    wanted[layout->name] = layout;
    fresh.modify(read_default(layout->name).first);
  }
  for (const TableEntry& entry : read()) {
    if (wanted.contains(entry.table->name)) fresh.insert(entry);
  }
  held = std::move(fresh);
}

INNET_API std::pair<TableEntry, std::string> P4RuntimeWriter::read_default(
    const std::string& table) {
  using namespace detail::p4runtime;
  const auto& names = info_.at(table);
  const auto layout = std::find_if(layouts_.begin(), layouts_.end(),
                                   [&](const auto& own) { return own->name == table; });
  std::optional<std::pair<TableEntry, std::string>> found;
  const auto ask = [&](WireMessage& out) { ask_for_table(out, names.table.id, true); };
  read_entities(device_.session(), ask, [&](std::string_view entity) {
    const Fields given = Fields(entity)[2];
    if (given.number(8) != 0) found.emplace(read_entry(given, *layout, names), given.bytes(11));
  });
  if (!found) detail::fail("it gave no default for table ", table);
  return std::move(found).value();
}

INNET_API void P4RuntimeWriter::write_default(const TableEntry& entry, std::string_view text) {
  using namespace detail::p4runtime;
  WireMessage out;
  add_write(out, {Write::Kind::modify, entry}, info_, text);
  device_.session().check(first_failure(send_updates(device_.session(), out.data())),
                          "the default of table " + entry.table->name);
}

INNET_API std::vector<Event> P4RuntimeWriter::receive_events(double seconds) {
  using namespace detail::p4runtime;
  std::vector<Event> events;
  const Countdown wait(seconds);
  while (const auto digests = device_.session().next_digests(wait.left())) {
    const Fields list(*digests);
    if (info_.events == list.number(1)) {
      for (const auto data : list.each(3)) events.push_back(read_event(Fields(data)));
    }
    if (!events.empty() || wait.left() == 0) break;
  }
  return events;
}

}  // namespace control
}  // namespace innet
