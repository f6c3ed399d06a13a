#pragma once

#include <algorithm>
#include <functional>

#include <innet/codegen/p4/requests.hpp>
#include <innet/control/detail/layout.hpp>
#include <innet/p4runtime/detail/session.hpp>

/// What a switch holds, as it is read and written.
namespace innet::detail::p4runtime {

/// `ask` adds the filters to the request, and `take` gets each `Entity` that matches one.
inline void read_entities(Session& session, const std::function<void(WireMessage& out)>& ask,
                          const std::function<void(std::string_view)>& take) {
  auto request = session.request();
  ask(request);
  std::vector<std::string> replies;
  session.check(session.call("Read", request.data(), &replies), "a read");
  for (const auto& reply : replies) {
    for (const auto entity : Fields(reply).each(1)) take(entity);
  }
}

inline void ask_for_table(WireMessage& out, std::uint32_t id, bool is_default) {
  out.message("entities", 2, [&] {
    out.message("table_entry", 2, [&] {
      out.number("table_id", 1, id);
      if (is_default) out.word("is_default_action", 8, "true", 1);
    });
  });
}

/// `kind` is 1 for all multicast groups, or 2 for all clone sessions.
inline void ask_for_replication(WireMessage& out, std::uint32_t kind) {
  out.message("entities", 2, [&] {
    out.message("packet_replication_engine_entry", 9, [&] { out.bytes("entry", kind, ""); });
  });
}

inline control::CallStatus send_updates(Session& session, const std::string& updates) {
  return session.call("Write", session.request(3).data() + updates);
}

/// An update of an `Entity` that was read.
inline std::string update_of(control::Write::Kind kind, std::string_view entity) {
  WireMessage out;
  out.message("updates", 4, [&] {
    out.number("type", 1, static_cast<std::uint64_t>(kind) + 1);
    out.bytes("entity", 2, entity);
  });
  return out.data();
}

/// The status of the first update that failed, or else that of the whole request.
inline control::CallStatus first_failure(const control::CallStatus& status) {
  for (auto& own : statuses_of_updates(status)) {
    if (own.code != 0) return std::move(own);
  }
  return status;
}

/// A switch's multicast groups and clone sessions.
class Replication {
 public:
  void read(Session& session) {
    const auto ask = [](WireMessage& out) {
      for (const std::uint32_t kind : {1U, 2U}) ask_for_replication(out, kind);
    };
    read_entities(session, ask, [&](std::string_view entity) { entities_.emplace_back(entity); });
  }

  void write(Session& session, control::Write::Kind kind) const {
    std::string updates;
    for (const auto& entity : entities_) updates += update_of(kind, entity);
    if (updates.empty()) return;
    session.check(first_failure(send_updates(session, updates)),
                  "a multicast group or a clone session");
  }

 private:
  std::vector<std::string> entities_;
};

inline std::size_t position_of(std::uint64_t id, const std::vector<control::P4Info::Name>& names) {
  const auto found =
      std::find_if(names.begin(), names.end(), [&](const auto& name) { return name.id == id; });
  if (found == names.end()) fail("an entry has a key or a parameter that the P4Info lacks");
  return static_cast<std::size_t>(found - names.begin());
}

inline Match read_match(const Fields& match, const control::TableLayout& layout,
                        const control::P4Info::Table& names) {
  const auto k = to_index(position_of(match.number(1), names.keys));
  const auto kind = layout.keys[k].kind;
  const std::uint32_t tag = kind == MatchKind::exact ? 2 : kind == MatchKind::range ? 6 : 3;
  if (!match.has(tag)) fail("an entry's key ", k, " is of another kind");
  const Fields values = match[tag];
  const auto first = number_in(values.bytes(1));
  const auto second = number_in(values.bytes(2));
  const auto all = low_bits(layout.keys[k].width);
  if (kind == MatchKind::range) return {k, all, first, second};
  return {k, kind == MatchKind::exact ? all : second, first, first};
}

inline control::TableEntry read_entry(const Fields& given, const updates::Layout& layout,
                                      const control::P4Info::Table& names) try {
  control::TableEntry entry{layout, {}, static_cast<std::uint32_t>(given.number(4))};
  entry.is_default = given.number(8) != 0;
  for (const auto match : given.each(2))
    entry.matches.push_back(read_match(Fields(match), *layout, names));
  std::sort(entry.matches.begin(), entry.matches.end(),
            [](const Match& a, const Match& b) { return a.key < b.key; });
  // p4lang/PI gives back a range of anything unless its key is whole bytes.
  updates::drop_wildcards(*layout, entry.matches);
  const Fields action = given[3][1];
  if (action.number(1) != names.action.id) fail("an entry has another action");
  entry.parameters.resize(names.parameters.size());
  for (const auto bytes : action.each(4)) {
    const Fields own(bytes);
    entry.parameters[position_of(own.number(2), names.parameters)] = number_in(own.bytes(3));
  }
  if (!updates::suits(*layout, entry)) fail("an entry does not suit its keys or parameters");
  return entry;
} catch (const Error& error) {
  fail("table ", layout->name, ": ", error.what());
}

}  // namespace innet::detail::p4runtime
