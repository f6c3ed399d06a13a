#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include <innet/mapping/common/step_table.hpp>
#include <innet/pipeline/analysis/runs.hpp>
#include <innet/pipeline/analysis/steps.hpp>
#include <innet/pipeline/profile.hpp>
#include <innet/pipeline/stages/table_cost.hpp>

namespace innet::detail {

/// Rebuilds the tables that turn a feature into codes. Within a section, all of a feature's codes
/// share as few tables as `action_bytes` allows, and each table has its cheapest match kind.
class FeatureRepacker {
 public:
  FeatureRepacker(const Pipeline& pipeline, const Profile& profile, std::size_t action_bytes,
                  std::optional<MatchKind> match)
      : pipeline_(pipeline),
        profile_(profile),
        action_bytes_(action_bytes),
        match_(match),
        is_code_(pipeline.fields.size(), true) {
    std::vector<bool> written(pipeline.fields.size());
    for (const Step* step : steps_of(pipeline)) {
      for (const FieldId field : ids_written(*step)) {
        if (written[field]) is_code_[field] = false;
        written[field] = true;
      }
      if (std::holds_alternative<Table>(*step)) continue;
      for (const FieldId field : ids_read(*step)) is_code_[field] = false;
    }
  }

  /// The tables' names begin with `prefix`.
  void repack(std::vector<Step>& section, const std::string& prefix) const {
    std::map<FieldId, std::vector<Code>> by_feature;
    std::vector<Step> rest;
    for (Step& step : section) {
      const auto* table = std::get_if<Table>(&step);
      if (table == nullptr || !take_codes(*table, by_feature)) rest.push_back(std::move(step));
    }
    section.clear();
    for (const auto& [feature, codes] : by_feature) {
      std::span<const Code> left = codes;
      for (std::size_t n = 0; !left.empty(); ++n) {
        const auto own = left.first(codes_that_fit(left));
        const auto name = concat(prefix, "feature_", feature, n == 0 ? "" : concat("_", n));
        section.emplace_back(cheapest_table(name, feature, own));
        left = left.subspan(own.size());
      }
    }
    section.insert(section.end(), std::move_iterator(rest.begin()), std::move_iterator(rest.end()));
  }

 private:
  /// A field, and its value from each key at which that changes.
  struct Code {
    FieldId field;
    std::map<std::uint64_t, std::uint64_t> values;
  };

  bool take_codes(const Table& table, std::map<FieldId, std::vector<Code>>& by_feature) const {
    const auto is_code = [&](FieldId field) { return is_code_[field]; };
    if (table.keys.size() != 1 || table.keys[0].field >= pipeline_.schema.features.size() ||
        !std::all_of(table.outputs.begin(), table.outputs.end(), is_code)) {
      return false;
    }
    const auto feature = table.keys[0].field;
    const auto runs = runs_of(table, pipeline_.fields[feature].width);
    for (std::size_t i = 0; runs && i < table.outputs.size(); ++i) {
      auto& values = by_feature[feature].emplace_back(Code{table.outputs[i], {}}).values;
      for (const auto& [first, action] : *runs) {
        const auto value = table.actions[action][i];
        if (values.empty() || values.rbegin()->second != value)
          values.emplace_hint(values.end(), first, value);
      }
    }
    return runs.has_value();
  }

  /// How many from the front share a table: at least one.
  std::size_t codes_that_fit(std::span<const Code> codes) const {
    std::size_t bytes = 0;
    for (std::size_t n = 0; n < codes.size(); ++n) {
      bytes += blocks_for(pipeline_.fields[codes[n].field].width, 8);
      if (n > 0 && (bytes > action_bytes_ || bytes > 1024)) return n;
    }
    return codes.size();
  }

  Table make_table(const std::string& name, Key key, std::span<const Code> codes) const {
    const auto width = pipeline_.fields[key.field].width;
    std::set<std::uint64_t> firsts;
    std::vector<FieldId> outputs;
    for (const Code& code : codes) {
      outputs.push_back(code.field);
      for (const auto& [first, value] : code.values) firsts.insert(first);
    }
    for (std::uint64_t k = 0; key.kind == MatchKind::exact && k <= low_bits(width); ++k)
      firsts.insert(k);
    StepTable table;
    std::vector<std::uint64_t> values;
    for (const auto first : firsts) {
      values.clear();
      for (const Code& code : codes)
        values.push_back(std::prev(code.values.upper_bound(first))->second);
      table.add(first, values);
    }
    return table.finish(name, key, width, std::move(outputs));
  }

  /// A byte is an address in SRAM. A wider key takes whichever kind needs the least TCAM.
  Table cheapest_table(const std::string& name, FieldId feature,
                       std::span<const Code> codes) const {
    const auto width = pipeline_.fields[feature].width;
    if (match_) return make_table(name, {feature, *match_}, codes);
    if (profile_.tcam_blocks >= Profile::unlimited && width <= profile_.range_bits)
      return make_table(name, {feature, MatchKind::range}, codes);
    if (width <= 8) return make_table(name, {feature, MatchKind::exact}, codes);
    Table masks = make_table(name, {feature, MatchKind::ternary}, codes);
    if (width > profile_.range_bits || masks.entries.size() <= TableCost::tcam_rows) return masks;
    Table ranges = make_table(name, {feature, MatchKind::range}, codes);
    const auto blocks = [&](const Table& table) {
      const TableCost cost(pipeline_, table);
      return cost.tcam_depth(cost.rows());
    };
    return blocks(ranges) < blocks(masks) ? ranges : masks;
  }

  const Pipeline& pipeline_;
  const Profile& profile_;
  std::size_t action_bytes_;
  std::optional<MatchKind> match_;
  std::vector<bool> is_code_;  ///< For each field: it is written once, and no ALU step reads it.
};

/// Whether TCAM is so scarce that a few blocks are worth a thousand entries in SRAM.
inline bool saves_tcam(const Profile& profile) {
  return profile.total_tcam_blocks < Profile::unlimited;
}

inline constexpr unsigned address_bits = 10;

/// Moves each table whose key has up to `address_bits` from TCAM to SRAM, as an entry for each key
/// that does not give the default. Its keys lie in several containers, so even an argmax would take
/// some blocks. Feature tables are left to FeatureRepacker.
inline void spell_out_narrow_tables(Pipeline& pipeline) {
  for_each_table(pipeline, [&](Table& table) {
    const auto bits = key_width(pipeline, table);
    const auto needs_tcam = [&](const Key& key) {
      return key.kind != MatchKind::exact && key.field >= pipeline.schema.features.size();
    };
    if (bits > address_bits || std::none_of(table.keys.begin(), table.keys.end(), needs_tcam))
      return;
    std::vector<Entry> entries;
    for (std::uint64_t all = 0; all <= low_bits(bits); ++all) {
      Entry entry{};
      std::map<FieldId, std::uint64_t> values;
      auto rest = all;
      for (const Key& key : table.keys) {
        const auto mask = low_bits(pipeline.fields[key.field].width);
        entry.matches.push_back({to_index(entry.matches.size()), mask, rest & mask, rest & mask});
        values[key.field] = rest & mask;
        rest >>= pipeline.fields[key.field].width;
      }
      const auto& action = look_up(table, [&](FieldId field) { return values[field]; });
      entry.action = static_cast<std::uint32_t>(&action - table.actions.data());
      if (entry.action != table.default_action) entries.push_back(std::move(entry));
    }
    table.entries = std::move(entries);
    for (Key& key : table.keys) key.kind = MatchKind::exact;
  });
}

}  // namespace innet::detail
