#pragma once

#include <algorithm>
#include <memory>
#include <set>
#include <tuple>
#include <vector>

#include <innet/control/entries.hpp>
#include <innet/pipeline/analysis/steps.hpp>

/// From a pipeline's tables to a controller's entries.
namespace innet::detail::updates {

using control::TableEntry;
using control::TableLayout;
using control::Write;
using Layout = std::shared_ptr<const TableLayout>;

struct ByMatches {
  bool operator()(const std::vector<Match>& a, const std::vector<Match>& b) const {
    return std::lexicographical_compare(
        a.begin(), a.end(), b.begin(), b.end(), [](const Match& x, const Match& y) {
          return std::tie(x.key, x.mask, x.low, x.high) < std::tie(y.key, y.mask, y.low, y.high);
        });
  }
};

/// The order in which a switch tries entries. It tells apart just those that a switch does.
struct ByIdentity {
  bool operator()(const TableEntry& a, const TableEntry& b) const {
    return a.priority != b.priority ? a.priority > b.priority : ByMatches()(a.matches, b.matches);
  }
};

inline Layout layout_of(const Pipeline& pipeline, const Table& table) {
  TableLayout layout{table.name, {}, {}, reserved_entries(table)};
  for (const auto& [field, kind] : table.keys) {
    layout.keys.push_back({pipeline.fields[field].name, pipeline.fields[field].width, kind});
  }
  for (const FieldId field : table.outputs) {
    layout.parameter_widths.push_back(pipeline.fields[field].width);
  }
  return std::make_shared<const TableLayout>(std::move(layout));
}

/// So that one condition has one form. P4Runtime refuses the others.
inline void drop_wildcards(const TableLayout& layout, std::vector<Match>& matches) {
  std::erase_if(matches, [&](const Match& match) {
    const auto kind = layout.keys[match.key].kind;
    return kind == MatchKind::range ? match.low == 0 && match.high == match.mask : match.mask == 0;
  });
}

/// Whether the entry has every exact key and every parameter, each within its width.
inline bool suits(const TableLayout& layout, const TableEntry& entry) {
  auto match = entry.matches.begin();
  for (std::size_t k = 0; k < layout.keys.size() && !entry.is_default; ++k) {
    if (match != entry.matches.end() && match->key == k) {
      if ((match->mask | match->low | match->high) > low_bits(layout.keys[k].width)) return false;
      ++match;
    } else if (layout.keys[k].kind == MatchKind::exact) {
      return false;
    }
  }
  const auto& widths = layout.parameter_widths;
  return match == entry.matches.end() &&
         std::equal(entry.parameters.begin(), entry.parameters.end(), widths.begin(), widths.end(),
                    [](std::uint64_t value, unsigned width) { return value <= low_bits(width); });
}

/// In order, and with no priorities yet. Of entries with the same matches only the first can match,
/// and the others are left out.
inline std::vector<TableEntry> entries_of(const Table& table, const Layout& layout) {
  std::vector<TableEntry> entries;
  std::set<std::vector<Match>, ByMatches> seen;
  for (auto [matches, action] : table.entries) {
    drop_wildcards(*layout, matches);
    if (!seen.insert(matches).second) continue;
    entries.push_back({layout, std::move(matches), 0, table.actions[action]});
  }
  return entries;
}

inline TableEntry default_of(const Table& table, const Layout& layout) {
  return {layout, {}, 0, table.actions[table.default_action], true};
}

}  // namespace innet::detail::updates
