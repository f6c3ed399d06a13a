#pragma once

#include <map>
#include <optional>
#include <vector>

#include <innet/verify/common/dataflow.hpp>

namespace innet::detail {

/// Runs part of a pipeline on many inputs at once. A feature may be chosen and have a constant
/// added, and is then compared with a constant. Every other value is one number for all the inputs.
/// Members throw NoProof for anything else.
class Stepper {
 public:
  /// A comparison whose answer depends on the input.
  struct Question {
    std::uint32_t feature;
    IntervalSet yes;
  };

  /// The steps are those that `roots` are computed from.
  Stepper(const Dataflow& flow, std::vector<Dataflow::Id> roots)
      : flow_(flow), ids_(flow.cone(std::move(roots))), slots_(ids_.size()) {
    for (const auto id : ids_) {
      const auto& value = flow[id];
      operands_.push_back(
          {place_in(ids_, value.a), place_in(ids_, value.b), place_in(ids_, value.c)});
    }
  }

  std::size_t steps() const { return ids_.size(); }

  /// Runs step `n`, after all before it. If it has a question, `answer` must follow.
  std::optional<Question> run(std::size_t n) {
    const auto id = ids_[n];
    const auto& value = flow_[id];
    if (value.kind == Kind::alu) return run_alu(n, value);
    if (value.kind == Kind::constant) {
      slots_[n] = {value.largest};
    } else if (value.kind == Kind::feature || flow_.reads_feature(flow_.lookup(value.a))) {
      slots_[n] = {0, id};
    } else {
      slots_[n] = {flow_.lookup(value.a).table->actions[action(value.a)][value.b]};
    }
    return std::nullopt;
  }

  void answer(std::size_t n, bool yes) { slots_[n] = {yes ? 1U : 0U}; }

  /// The value of one of the roots, once it has run.
  std::uint64_t number(Dataflow::Id id) const { return number(slots_[place_in(ids_, id)]); }

  /// What a lookup does, once its keys have run.
  std::uint32_t action(std::uint32_t n) {
    const auto& [table, keys] = flow_.lookup(n);
    if (keys.size() == 1 && table->keys[0].kind == MatchKind::exact) {
      auto& runs = runs_[n];
      if (runs.empty())
        runs = *runs_of(*table, flow_.pipeline().fields[table->keys[0].field].width);
      return run_at(runs, number(keys[0])).value;
    }
    const auto holds = [&, &own = keys](const Match& match) {
      return match.holds(number(own[match.key]));
    };
    for (const auto& [matches, action] : table->entries) {
      if (std::all_of(matches.begin(), matches.end(), holds)) return action;
    }
    return table->default_action;
  }

 private:
  using Kind = Dataflow::Kind;

  /// `number` or, with a source, that much more than it, wrapped at its width.
  /// A source is a feature, or the output of a table on one.
  struct Slot {
    std::uint64_t number = 0;
    std::optional<Dataflow::Id> source{};
  };

  static NoProof unknown() { return {"a step does more with a feature than compare it"}; }

  static std::uint64_t number(const Slot& slot) {
    if (slot.source) throw unknown();
    return slot.number;
  }

  std::optional<Question> run_alu(std::size_t n, const Dataflow::Value& value) {
    const auto [a, b, c] = operands_[n];
    const auto width = flow_.width(ids_[n]);
    Slot result = slots_[a];
    if (value.op == Alu::Op::select) {
      result = slots_[number(slots_[a]) != 0 ? b : c];
      if (result.source && flow_.width(*result.source) > width) throw unknown();
    } else if (!result.source) {
      result.number = evaluate(value.op, result.number, number(slots_[b]), number(slots_[c]));
    } else if (value.op == Alu::Op::add && flow_.width(*result.source) == width) {
      result.number += number(slots_[b]);
    } else if (value.op == Alu::Op::less) {
      return below(result, number(slots_[b]));
    } else {
      throw unknown();
    }
    slots_[n] = {result.number & low_bits(width), result.source};
    return std::nullopt;
  }

  Question below(const Slot& slot, std::uint64_t bound) const {
    const auto& source = flow_[*slot.source];
    const auto all = low_bits(flow_.width(*slot.source));
    if (source.kind == Kind::feature) {
      // The keys whose sums are 0 to `bound - 1`, which may wrap around.
      const auto end = keys_end(flow_.width(*slot.source));
      if (bound > all) return {source.field, {0, end}};
      const auto first = (0 - slot.number) & all;
      const auto stop = (first + bound) & all;
      if (first <= stop) return {source.field, {first, stop}};
      return {source.field, IntervalSet(0, stop) | IntervalSet(first, end)};
    }
    const auto is_below = [&](std::uint64_t value) {
      return ((value + slot.number) & all) < bound;
    };
    const auto& lookup = flow_.lookup(source.a);
    const auto runs = feature_runs(flow_, lookup);
    return {flow_[lookup.keys[0]].field, keys_where(flow_, source, runs, is_below)};
  }

  const Dataflow& flow_;
  std::vector<Dataflow::Id> ids_;                     ///< Of each step's value.
  std::vector<std::array<std::size_t, 3>> operands_;  ///< The steps that each ALU step reads.
  std::vector<Slot> slots_;
  std::map<std::uint32_t, std::vector<Run>> runs_;  ///< For each lookup of an exact key.
};

}  // namespace innet::detail
