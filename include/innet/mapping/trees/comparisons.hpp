#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include <innet/mapping/common/step_table.hpp>
#include <innet/pipeline/analysis/runs.hpp>
#include <innet/pipeline/analysis/steps.hpp>

namespace innet::detail {

/// Most entries of a ternary feature table spell out the low bits of its edges. This pass has the
/// table find only the nearest edge, and compares the feature with that. It costs two stages.
///
///     before: feature_0: key_f0 -> code
///     after:  feature_0: key_f0 -> code, bound, code_below
///             is_below = key_f0 < bound;  code = is_below ? code_below : code
///
/// `fold_comparisons` undoes it.
class ComparisonPass {
 public:
  explicit ComparisonPass(Pipeline& pipeline) : pipeline_(pipeline) {
    for (const Field& field : pipeline.fields) names_.reserve(field.name);
  }

  void run() {
    auto& section = pipeline_.ingress;
    for (Step& step : std::exchange(section, {})) {
      auto* table = std::get_if<Table>(&step);
      const auto after =
          table != nullptr && is_ternary_feature_table(*table) ? rebuild(*table) : Steps();
      section.push_back(std::move(step));
      section.insert(section.end(), after.begin(), after.end());
    }
  }

 private:
  using Steps = std::vector<Alu>;

  /// A table must save this many entries, and this many for each step that it adds.
  static constexpr std::size_t least_saving = 32;
  static constexpr std::size_t saving_per_step = 4;
  /// Every packet takes a step for each code, so a table that has more is left as it is.
  static constexpr std::size_t most_codes = 64;

  bool is_ternary_feature_table(const Table& table) const {
    return table.keys.size() == 1 && table.keys[0].kind == MatchKind::ternary &&
           table.keys[0].field < pipeline_.schema.features.size();
  }

  FieldId new_field(const std::string& name, unsigned width) {
    return add_field(pipeline_, names_.fresh(name, pipeline_.fields.size()), width);
  }

  /// Returns the steps that are to follow `table`, or none if it stays as it is.
  Steps rebuild(Table& table) {
    const FieldId feature = table.keys[0].field;
    const auto width = pipeline_.fields[feature].width;
    const auto runs = runs_of(table, width);
    if (!runs || table.outputs.size() > most_codes) return {};
    Cover cover = nearest_edge_cover(*runs, width);
    const auto saving = std::max(least_saving, saving_per_step * (table.outputs.size() + 1));
    if (cover.ranges.size() + saving > table.entries.size()) return {};

    Table out{table.name, table.keys, table.outputs};
    out.outputs.push_back(new_field(concat(table.name, "_bound"), width));
    const FieldId is_below = new_field(concat(table.name, "_is_below"), 1);
    Steps steps{
        {Alu::Op::less, is_below, Operand::field(feature), Operand::field(out.outputs.back())}};
    for (const FieldId code : table.outputs) {
      const Field own = pipeline_.fields[code];
      out.outputs.push_back(new_field(concat(own.name, "_below"), own.width));
      steps.push_back({Alu::Op::select, code, Operand::field(is_below),
                       Operand::field(out.outputs.back()), Operand::field(code)});
    }

    Interner<std::vector<std::uint64_t>> actions;
    const auto action_for = [&](std::uint32_t run) {
      auto values = table.actions[(*runs)[run].value];
      values.push_back((*runs)[run].first);
      const auto& below = table.actions[(*runs)[run == 0 ? 0 : run - 1].value];
      values.insert(values.end(), below.begin(), below.end());
      return actions.id(values);
    };
    cover.otherwise = action_for(cover.otherwise);
    for (auto& range : cover.ranges) range.value = action_for(range.value);
    out.actions = actions.take();
    add_cover(out, cover, width);
    table = std::move(out);
    return steps;
  }

  Pipeline& pipeline_;
  Names names_;
};

/// The pass doubles a table's action parameters, so it leaves alone a pipeline that has millions.
inline void add_comparisons(Pipeline& pipeline) {
  constexpr std::size_t most_values = std::size_t{1} << 22U;
  std::size_t values = 0;
  for (const Table* table : tables_of(pipeline))
    values += table->actions.size() * table->outputs.size();
  if (values > most_values) return;
  ComparisonPass(pipeline).run();
}

}  // namespace innet::detail
