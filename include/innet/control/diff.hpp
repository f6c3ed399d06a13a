#pragma once

#include <algorithm>
#include <set>
#include <variant>
#include <vector>

#include <innet/control/tables.hpp>
#include <innet/control/versioned.hpp>

namespace innet::detail::updates {

/// Whether two sections have the same steps, but for what their tables hold.
inline bool same_steps(const std::vector<Step>& ours, const std::vector<Step>& theirs) {
  const auto same = [](const Step& first, const Step& second) {
    if (first.index() != second.index()) return false;
    const auto* a = std::get_if<Table>(&first);
    if (a == nullptr) return std::get<Alu>(first) == std::get<Alu>(second);
    const auto& b = std::get<Table>(second);
    return a->name == b.name && a->outputs == b.outputs && a->keys == b.keys;
  };
  return std::equal(ours.begin(), ours.end(), theirs.begin(), theirs.end(), same);
}

/// Throws Error unless entries and defaults are all that the two differ in. Classes may differ too,
/// since a switch knows only their numbers.
inline void check_same_program(const Pipeline& running, const Pipeline& next) {
  const auto require = [](bool same, const auto&... what) {
    if (same) return;
    fail("the new tables need another program: ", what...,
         "; map both models into one program with headroom");
  };
  require(same_features(running.schema, next.schema), "the features differ");
  for (std::size_t f = 0; f < std::min(running.fields.size(), next.fields.size()); ++f) {
    const auto& [name, width] = running.fields[f];
    require(name == next.fields[f].name, "field ", next.fields[f].name, " replaces ", name);
    require(width == next.fields[f].width, "field ", name, " has ", next.fields[f].width,
            " bits, not ", width);
  }
  require(running.fields.size() == next.fields.size(), "they have ", next.fields.size(),
          " fields, not ", running.fields.size());
  require(same_steps(running.ingress, next.ingress) && same_steps(running.egress, next.egress),
          "the steps or their constants differ");
  require(running.classes.empty() == next.classes.empty() && running.link == next.link &&
              running.outputs == next.outputs,
          "the outputs or their scales differ");
}

/// Appends the writes that turn `held`, which is by identity, into `wanted`, which is in order.
inline void diff_entries(const std::vector<TableEntry>& held, std::vector<TableEntry> wanted,
                         std::vector<Write>& writes) {
  choose_priorities(held, wanted);
  std::set<TableEntry, ByIdentity> unwanted(held.begin(), held.end());
  for (TableEntry& entry : wanted) {
    const auto old = unwanted.extract(entry);
    if (old && old.value().parameters == entry.parameters) continue;
    if (old) entry.handle = old.value().handle;
    writes.push_back({old ? Write::Kind::modify : Write::Kind::insert, std::move(entry)});
  }
  for (const TableEntry& entry : unwanted) writes.push_back({Write::Kind::remove, entry});
}

/// Removals go first, so that no table is ever fuller than at the start or the end.
inline std::vector<Write> removals_first(std::vector<Write> writes) {
  std::stable_sort(writes.begin(), writes.end(),
                   [](const Write& a, const Write& b) { return a.kind > b.kind; });
  return writes;
}

inline void check_room(const TableLayout& layout, std::size_t entries, std::size_t room) {
  if (entries > room) {
    fail("table ", layout.name, " needs ", entries, " entries, and has room for ", room);
  }
}

inline std::uint64_t live_version(const control::SwitchTables& held) {
  return held.default_entry(held.layouts()[0]->name).parameters[0];
}

inline std::vector<TableEntry> version_entries(const control::SwitchTables& held,
                                               const TableLayout& layout, std::uint64_t version) {
  auto entries = held.entries(layout.name);
  std::erase_if(entries, [&](const TableEntry& x) { return x.matches.back().low != version; });
  return entries;
}

/// The write that gives packets `version`.
inline Write serve(const control::SwitchTables& held, std::uint64_t version) {
  Write write{Write::Kind::modify, held.default_entry(held.layouts()[0]->name)};
  write.entry.parameters = {version};
  return write;
}

inline std::vector<Write> remove_version(const control::SwitchTables& held, std::uint64_t version) {
  std::vector<Write> writes;
  for (const Layout& layout : std::span(held.layouts()).subspan(1)) {
    diff_entries(version_entries(held, *layout, version), {}, writes);
  }
  return writes;
}

/// The writes that make one version on the switch what version 0 is in `next`.
inline std::vector<Write> diff_version(const control::SwitchTables& held, const Pipeline& next,
                                       std::uint64_t version) {
  check_same_program(held.program(), next);
  std::vector<Write> writes;
  const auto tables = tables_of(next);
  for (std::size_t t = 1; t < tables.size(); ++t) {
    const Layout& layout = held.layouts()[t];
    auto wanted = entries_of(*tables[t], layout);
    check_room(*layout, wanted.size(), layout->capacity / 2);
    for (TableEntry& entry : wanted) entry.matches.back().low = entry.matches.back().high = version;
    diff_entries(version_entries(held, *layout, version), std::move(wanted), writes);
  }
  return removals_first(std::move(writes));
}

}  // namespace innet::detail::updates

namespace innet::control {

/// The fewest writes that give a switch the entries of `next`: removals, changes, then inserts.
/// While they are made, a packet can see a mix of both models. On a versioned switch, they change
/// the version that serves. Throws Error if `next` needs another program, or more room.
inline std::vector<Write> diff(const SwitchTables& held, const Pipeline& next) {
  namespace updates = detail::updates;
  if (updates::is_versioned(held.program()) && !updates::is_versioned(next)) {
    return updates::diff_version(held, versioned(next), updates::live_version(held));
  }
  detail::validate(next);
  updates::check_same_program(held.program(), next);
  std::vector<Write> writes;
  const auto tables = detail::tables_of(next);
  for (std::size_t t = 0; t < tables.size(); ++t) {
    const auto& layout = held.layouts()[t];
    auto wanted = updates::entries_of(*tables[t], layout);
    updates::check_room(*layout, wanted.size(), layout->capacity);
    updates::diff_entries(held.entries(layout->name), std::move(wanted), writes);
    auto otherwise = updates::default_of(*tables[t], layout);
    if (otherwise.parameters != held.default_entry(layout->name).parameters) {
      writes.push_back({Write::Kind::modify, std::move(otherwise)});
    }
  }
  return updates::removals_first(std::move(writes));
}

}  // namespace innet::control
