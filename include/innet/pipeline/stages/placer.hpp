#pragma once

#include <array>
#include <set>
#include <vector>

#include <innet/pipeline/fit.hpp>
#include <innet/pipeline/stages/frame.hpp>
#include <innet/pipeline/stages/header_vector.hpp>

namespace innet::detail {

inline StageAmounts stage_capacity(const Profile& p) {
  return {p.tables,          p.ternary_tables, p.tcam_blocks, p.sram_blocks, p.ternary_key_bytes,
          p.exact_key_bytes, p.action_bytes};
}

/// Puts each step of a lowered pipeline in the first stage that has its inputs and room for it.
/// It takes as many stages as it needs. A step that no stage could hold overfills one.
class StagePlacer {
 public:
  struct Stage {
    std::vector<Fit::Item> items;
    StageAmounts used{};
    /// What is paid for once in a stage: a section, a resource, and a field or `no_field`.
    std::set<std::tuple<bool, Resource, FieldId>> shared;
  };

  /// The stages, both included, in which a section holds a field.
  struct Life {
    std::size_t first = 0;
    std::size_t written = 0;
    std::size_t last = 0;
    bool used = false;
  };

  StagePlacer(const Pipeline& lowered, const Profile& profile, const Frame& frame)
      : pipeline_(lowered), capacity_(stage_capacity(profile)), bytes_(arithmetic_bytes(lowered)) {
    lives_.fill(std::vector<Life>(lowered.fields.size()));
    for (FieldId f = 0; f < frame.key_written.size(); ++f)
      lives_[0][f].written = frame.key_written[f];
    for (const auto& part : frame.before) place_part(part, false, part.stage);
    for (const Step& step : lowered.ingress) place(step, false);
    for (const Step& step : lowered.egress) place(step, true);
    const bool in_egress = !lowered.egress.empty();
    std::size_t ready = 0;
    for (const Output& output : lowered.outputs) {
      ready = std::max(ready, life(in_egress, output.field).written + 1);
    }
    auto stage = ready;
    for (const auto& part : frame.after) stage = place_part(part, in_egress, ready + part.stage);
    for (const Output& output : lowered.outputs) life(in_egress, output.field).last = stage;
  }

  const std::vector<Stage>& stages() const { return stages_; }
  const std::vector<Life>& lives(bool in_egress) const { return lives_[in_egress ? 1 : 0]; }
  const std::vector<std::size_t>& arithmetic() const { return bytes_; }
  /// How often a step passed a stage by for lack of each resource.
  const StageAmounts& waits() const { return waits_; }
  const std::optional<Fit::Shortfall>& too_large() const { return too_large_; }

 private:
  static constexpr FieldId no_field = ~FieldId{0};

  static std::size_t& amount(StageAmounts& amounts, Resource resource) {
    return amounts.at(static_cast<std::size_t>(resource));
  }

  /// A field that the section has not written comes in with the packet, and is ready for stage 1.
  Life& life(bool in_egress, FieldId field) {
    Life& own = lives_[in_egress ? 1 : 0][field];
    own.used = true;
    return own;
  }

  std::size_t place_part(const Frame::Part& part, bool in_egress, std::size_t ready) {
    const auto at = take(part.name, ready, [&](const Stage&) { return part.needs; });
    stages_[at].items.push_back({part.name, false, in_egress});
    return at;
  }

  void place(const Step& step, bool in_egress) {
    const auto reads = ids_read(step);
    const auto writes = ids_written(step);
    std::size_t ready = 1;  // Stage 0 makes the features' keys.
    for (const FieldId field : reads) ready = std::max(ready, life(in_egress, field).written + 1);
    for (const FieldId field : writes) {
      const Life& before = life(in_egress, field);
      ready = std::max({ready, before.written + 1, before.last});
    }

    std::size_t first = 0;
    std::size_t last = 0;
    if (const auto* table = std::get_if<Table>(&step)) {
      std::tie(first, last) = place_table(*table, in_egress, ready);
    } else {
      const auto& alu = std::get<Alu>(step);
      const bool tests = alu.op == Alu::Op::select && alu.a.is_field;
      first = last = place_action(pipeline_.fields[alu.target].name, in_egress,
                                  tests ? to_index(alu.a.value) : no_field, ready);
    }
    for (const FieldId field : reads) {
      Life& own = life(in_egress, field);
      own.last = std::max(own.last, last);
    }
    for (const FieldId field : writes) {
      Life& own = life(in_egress, field);
      own = {own.last == 0 ? first : own.first, last, last, true};
    }
  }

  /// The ALU steps of a stage that test the same `condition`, or none, are one table's action.
  std::size_t place_action(const std::string& name, bool in_egress, FieldId condition,
                           std::size_t ready) {
    const std::tuple action{in_egress, Resource::tables, condition};
    const auto needs = [&](const Stage& stage) {
      return StageAmounts{stage.shared.contains(action) ? 0U : 1U};
    };
    const auto at = take(name, ready, needs);
    stages_[at].shared.insert(action);
    stages_[at].items.push_back({name, false, in_egress});
    return at;
  }

  /// A table that is too long for one stage goes on in the next. Returns the first and the last.
  std::pair<std::size_t, std::size_t> place_table(const Table& table, bool in_egress,
                                                  std::size_t ready) {
    const TableCost cost(pipeline_, table);
    const auto input = cost.ternary() ? Resource::ternary_key : Resource::exact_key;
    const auto needs = [&](const Stage& stage, std::size_t rows) {
      StageAmounts own{1, cost.ternary() ? 1U : 0U, cost.tcam_blocks(rows), cost.sram_blocks(rows)};
      for (const auto& [field, bytes] : cost.key_fields()) {
        if (!stage.shared.contains({in_egress, input, field})) amount(own, input) += bytes;
      }
      amount(own, Resource::action_data) = action_bytes(table);
      return own;
    };
    auto most_rows = cost.rows();
    if (lacking(Stage(), needs(Stage(), most_rows))) {
      most_rows = 512;
      while (!lacking(Stage(), needs(Stage(), most_rows + 512))) most_rows += 512;
      if (lacking(Stage(), needs(Stage(), most_rows))) most_rows = cost.rows();
    }

    std::optional<std::size_t> first;
    for (auto left = cost.rows(); !first || left > 0; ++ready) {
      const auto rows = std::min(left, most_rows);
      ready = take(table.name, ready, [&](const Stage& stage) { return needs(stage, rows); });
      Stage& stage = stages_[ready];
      for (const auto& [field, bytes] : cost.key_fields())
        stage.shared.insert({in_egress, input, field});
      const auto entries = cost.entries_in(left) - cost.entries_in(left - rows);
      stage.items.push_back({table.name, true, in_egress,
                             std::min(entries, reserved_entries(table)), cost.tcam_blocks(rows),
                             cost.sram_blocks(rows)});
      left -= rows;
      if (!first) first = ready;
    }
    return {*first, ready - 1};
  }

  std::size_t action_bytes(const Table& table) const {
    std::size_t bytes = 0;
    for (const FieldId field : table.outputs)
      bytes += std::max(bytes_[field], blocks_for(pipeline_.fields[field].width, 8));
    return bytes;
  }

  std::optional<std::size_t> lacking(const Stage& stage, const StageAmounts& needs) const {
    for (std::size_t r = 0; r < needs.size(); ++r) {
      if (needs[r] > 0 && stage.used[r] + needs[r] > capacity_[r]) return r;
    }
    return std::nullopt;
  }

  /// Takes `needs(stage)` in the first stage from `at` on that has it, and returns that stage.
  template <class Needs>
  std::size_t take(const std::string& name, std::size_t at, const Needs& needs) {
    // Looking no further back keeps the time linear for a model of many times the switch's size.
    constexpr std::size_t window = 256;
    for (at = std::max(at, stages_.size() - std::min(stages_.size(), window));; ++at) {
      if (at >= stages_.size()) stages_.resize(at + 1);
      Stage& stage = stages_[at];
      const auto own = needs(stage);
      const auto lacks = lacking(stage, own);
      if (lacks && !stage.items.empty()) {
        ++waits_[*lacks];
        continue;
      }
      if (lacks && !too_large_) {
        too_large_ = {static_cast<Resource>(*lacks), at, own[*lacks] - capacity_[*lacks], name};
      }
      for (std::size_t r = 0; r < own.size(); ++r) stage.used[r] += own[r];
      return at;
    }
  }

  const Pipeline& pipeline_;
  StageAmounts capacity_;
  std::vector<std::size_t> bytes_;
  std::vector<Stage> stages_;
  std::array<std::vector<Life>, 2> lives_;
  StageAmounts waits_{};
  std::optional<Fit::Shortfall> too_large_;
};

}  // namespace innet::detail
