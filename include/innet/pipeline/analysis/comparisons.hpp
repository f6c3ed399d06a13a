#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include <innet/pipeline/analysis/runs.hpp>
#include <innet/pipeline/pipeline.hpp>

/// A feature table may leave one comparison to the steps after it, which saves entries:
///
///     feature_0: key_f0 -> bound, code, code_below
///     is_below = key_f0 < bound
///     code = is_below ? code_below : code
///
/// Those steps together are still a function of the feature alone. Here they become one range table
/// again, which is the form that the verifier and the engine know.
namespace innet::detail {

/// A table, its comparison and its selections.
class ComparedTable {
 public:
  /// It takes as many of `steps` as have that form, and none unless there is a selection.
  ComparedTable(const Pipeline& pipeline, std::span<const Step> steps) : pipeline_(pipeline) {
    table_ = std::get_if<Table>(steps.data());
    if (table_ == nullptr || table_->keys.size() != 1 || steps.size() < 3) return;
    const FieldId feature = table_->keys[0].field;
    const auto* less = std::get_if<Alu>(&steps[1]);
    if (feature >= pipeline.schema.features.size() || less == nullptr ||
        less->op != Alu::Op::less || less->a != Operand::field(feature)) {
      return;
    }
    for (const FieldId field : table_->outputs) columns_.emplace(field, columns_.size());
    if (!is_output(less->b) || is_output(Operand::field(less->target))) return;
    less_ = less;
    for (const Step& step : steps.subspan(2)) {
      const auto* own = std::get_if<Alu>(&step);
      if (own == nullptr || own->op != Alu::Op::select || own->a != Operand::field(less->target) ||
          !is_output(own->b) || own->c != Operand::field(own->target) || !is_output(own->c)) {
        break;
      }
      selections_.push_back(own);
    }
  }

  std::size_t steps() const { return selections_.empty() ? 0 : 2 + selections_.size(); }

  /// A table that leaves in every field what the steps do. Nothing if there are no such steps, or
  /// if an entry's keys are not one interval.
  std::optional<Table> folded() const {
    if (steps() == 0) return std::nullopt;
    const FieldId feature = table_->keys[0].field;
    const auto all = low_bits(pipeline_.fields[feature].width);
    const auto runs = runs_of(*table_, pipeline_.fields[feature].width);
    if (!runs) return std::nullopt;
    Table out{table_->name, {{feature, MatchKind::range}}, table_->outputs};
    out.outputs.push_back(less_->target);
    const auto add = [&](std::uint64_t first, std::uint64_t last, std::vector<std::uint64_t> own) {
      out.entries.push_back({{{0, all, first, last}}, to_index(out.actions.size())});
      out.actions.push_back(std::move(own));
    };
    for (std::size_t i = 0; i < runs->size(); ++i) {
      const auto first = (*runs)[i].first;
      const auto last = i + 1 < runs->size() ? (*runs)[i + 1].first - 1 : all;
      const auto& action = table_->actions[(*runs)[i].value];
      const auto bound = action[column(less_->b)];
      if (first < bound) add(first, std::min(last, bound - 1), results(action, true));
      if (bound <= last) add(std::max(first, bound), last, results(action, false));
    }
    return out;
  }

 private:
  bool is_output(const Operand& x) const { return x.is_field && columns_.contains(x.value); }
  std::size_t column(const Operand& x) const { return columns_.at(x.value); }

  /// What an action's values have become after the selections, and then the comparison's result.
  std::vector<std::uint64_t> results(std::vector<std::uint64_t> values, bool is_below) const {
    for (const Alu* own : selections_) {
      if (!is_below) break;
      values[column(own->c)] =
          values[column(own->b)] & low_bits(pipeline_.fields[own->target].width);
    }
    values.push_back(is_below ? 1 : 0);
    return values;
  }

  const Pipeline& pipeline_;
  const Table* table_ = nullptr;
  const Alu* less_ = nullptr;
  std::vector<const Alu*> selections_;
  std::map<std::uint64_t, std::size_t> columns_;  ///< Of each field in the table's actions.
};

/// A well-formed pipeline with each such table folded. Nothing if it has none.
inline std::optional<Pipeline> fold_comparisons(const Pipeline& pipeline) {
  std::optional<Pipeline> out;
  for (const auto section : {&Pipeline::ingress, &Pipeline::egress}) {
    const std::span<const Step> steps = pipeline.*section;
    // From the end, so that the positions of those still to come stay as they are.
    for (auto i = steps.size(); i-- > 0;) {
      const ComparedTable compared(pipeline, steps.subspan(i));
      auto table = compared.folded();
      if (!table) continue;
      auto& own = (out ? *out : out.emplace(pipeline)).*section;
      const auto at = own.begin() + static_cast<std::ptrdiff_t>(i);
      *at = *std::move(table);
      own.erase(at + 1, at + static_cast<std::ptrdiff_t>(compared.steps()));
    }
  }
  return out;
}

}  // namespace innet::detail
