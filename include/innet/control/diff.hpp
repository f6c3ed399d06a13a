#pragma once

#include <set>
#include <vector>

#include <innet/control/detail/same_program.hpp>
#include <innet/control/tables.hpp>
#include <innet/control/versioned.hpp>

namespace innet::detail::updates {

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
