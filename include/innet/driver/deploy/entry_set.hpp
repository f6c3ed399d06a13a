#pragma once

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include <innet/control/detail/layout.hpp>

/// The entries of several tables, and the writes between two such sets.
namespace innet::detail::rollout {

using control::TableEntry;
using control::Write;
using Layouts = std::vector<updates::Layout>;

struct ByTable {
  bool operator()(const TableEntry& a, const TableEntry& b) const {
    const int order = a.table->name.compare(b.table->name);
    return order != 0 ? order < 0 : updates::ByIdentity()(a, b);
  }
};

using Entries = std::set<TableEntry, ByTable>;

/// Deletes go first, so that no table is fuller than at the start or the end.
inline std::vector<Write> writes_between(const Entries& held, const Entries& wanted) {
  std::vector<Write> writes;
  for (const TableEntry& entry : held) {
    if (!wanted.contains(entry)) writes.push_back({Write::Kind::remove, entry});
  }
  for (const TableEntry& entry : wanted) {
    const auto old = held.find(entry);
    if (old != held.end() && old->parameters == entry.parameters) continue;
    writes.push_back({old == held.end() ? Write::Kind::insert : Write::Kind::modify, entry});
  }
  std::stable_sort(writes.begin(), writes.end(),
                   [](const Write& a, const Write& b) { return a.kind > b.kind; });
  return writes;
}

inline bool same(const Entries& a, const Entries& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const auto& x, const auto& y) {
    return !ByTable()(x, y) && !ByTable()(y, x) && x.parameters == y.parameters;
  });
}

/// The version is the last key of a program with headroom.
inline Entries as_version(const Entries& entries, std::uint64_t version) {
  Entries out;
  for (TableEntry entry : entries) {
    entry.matches.back().low = entry.matches.back().high = version;
    out.insert(out.end(), std::move(entry));
  }
  return out;
}

}  // namespace innet::detail::rollout
