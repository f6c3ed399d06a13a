#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include <innet/firewall/detail/conditions.hpp>
#include <innet/pipeline/analysis/steps.hpp>
#include <innet/verify/rules/readings.hpp>

namespace innet::detail::firewall {

/// Follows a pipeline's fields back to its features, for the packets of one IP version. It throws
/// Error for a step that it cannot follow.
class KeyTracer {
 public:
  /// Some values of one feature.
  struct Traced {
    FieldId feature;
    Ranges values;
  };

  KeyTracer(const Pipeline& pipeline, unsigned version)
      : pipeline_(pipeline), version_(version), writers_(pipeline.fields.size()) {
    for (const Feature& feature : pipeline.schema.features) {
      const auto reading = reading_of(feature);
      if (!reading) fail("feature ", quote(feature.name), " is no field of a firewall");
      readings_.push_back(*reading);
    }
    for (const Step* step : steps_of(pipeline)) {
      for (const FieldId field : ids_written(*step)) {
        if (std::exchange(writers_[field], step) != nullptr) refuse(field);
      }
    }
  }

  const Reading& reading(FieldId feature) const { return readings_[feature]; }

  /// Its value, if the IP version settles that.
  std::optional<std::uint64_t> constant(Operand operand) const {
    if (!operand.is_field) return operand.value;
    if (operand.value < readings_.size()) {
      const Reading& own = readings_[operand.value];
      if (own.field == FirewallField::version) return version_;
      if (own.only_in != 0 && own.only_in != version_) return 0;
    }
    const auto* const alu = std::get_if<Alu>(writers_[operand.value]);
    if (alu == nullptr) return std::nullopt;
    const auto a = constant(alu->a);
    const auto b = constant(alu->b);
    const auto c = constant(alu->c);
    if (!a || !b || !c) return std::nullopt;
    return evaluate(alu->op, *a, *b, *c) & low_bits(width(alu->target));
  }

  /// The table that has `field` as its only output, or whose output is selected for it.
  const Table& table_for(FieldId field) const {
    const auto* const table = std::get_if<Table>(writers_[field]);
    if (table != nullptr && table->outputs.size() == 1) return *table;
    const auto* const alu = std::get_if<Alu>(writers_[field]);
    if (alu == nullptr || alu->op != Alu::Op::select) refuse(field);
    const auto condition = constant(alu->a);
    if (!condition) refuse(field);
    const Operand chosen = *condition != 0 ? alu->b : alu->c;
    if (!chosen.is_field || width(to_index(chosen.value)) > width(field)) refuse(field);
    return table_for(to_index(chosen.value));
  }

  /// The values for which `match` holds of `field`.
  Traced trace(FieldId field, const Match& match) {
    if (field < readings_.size()) return {field, plain_values(field, match)};
    const auto key = std::tuple(field, match.mask, match.low, match.high);
    if (const auto known = matches_.find(key); known != matches_.end()) return known->second;
    const auto [place, is_new] = codes_.try_emplace(field);
    if (is_new) place->second = code_in(field);
    const auto& [feature, starts, codes] = place->second;
    Ranges values;
    for (std::size_t run = 0; run < codes.size(); ++run) {
      if (match.holds(codes[run])) values.push_back({starts[run], starts[run + 1] - 1});
    }
    return matches_[key] = {feature, merged(std::move(values))};
  }

 private:
  /// A function of one feature: `codes[i]` is for its values from `starts[i]` until the next start.
  struct Code {
    FieldId feature = 0;
    std::vector<Uint128> starts;
    std::vector<std::uint64_t> codes;
  };

  [[noreturn]] void refuse(FieldId field) const {
    fail("the steps that make ", pipeline_.fields[field].name, " are not those of rules");
  }

  unsigned width(FieldId field) const { return pipeline_.fields[field].width; }

  Ranges plain_values(FieldId field, const Match& match) const {
    if (match.mask == low_bits(width(field))) return {{match.low, match.high}};
    return masked(match.low, match.mask, width(field));
  }

  Code code_in(FieldId field) const {
    const Table& table = table_for(field);
    if (table.keys.size() != 1) refuse(field);
    const FieldId key = table.keys[0].field;
    if (key >= readings_.size()) refuse(field);
    const auto values_of = [&](const Entry& entry) {
      return plain_values(key, entry.matches.empty() ? Match{} : entry.matches[0]);
    };
    std::vector<Uint128> starts{0, Uint128{1} << width(key)};
    for (const Entry& entry : table.entries) {
      for (const auto& [low, high] : values_of(entry)) starts.insert(starts.end(), {low, high + 1});
    }
    std::sort(starts.begin(), starts.end());
    starts.erase(std::unique(starts.begin(), starts.end()), starts.end());
    std::vector codes(starts.size() - 1, table.actions[table.default_action][0]);
    const auto code_at = [&](Uint128 value) {
      return codes.begin() +
             (std::lower_bound(starts.begin(), starts.end(), value) - starts.begin());
    };
    for (auto entry = table.entries.rbegin(); entry != table.entries.rend(); ++entry) {
      for (const auto& [low, high] : values_of(*entry))
        std::fill(code_at(low), code_at(high + 1), table.actions[entry->action][0]);
    }
    return {key, std::move(starts), std::move(codes)};
  }

  const Pipeline& pipeline_;
  unsigned version_;
  std::vector<const Step*> writers_;  ///< Null for a feature.
  std::vector<Reading> readings_;
  std::map<FieldId, Code> codes_;
  std::map<std::tuple<FieldId, std::uint64_t, std::uint64_t, std::uint64_t>, Traced> matches_;
};

}  // namespace innet::detail::firewall
