#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include <innet/pipeline/stages/lower.hpp>

/// A lowered pipeline as the work that stages must do, before it is given to any.
namespace innet::detail::stages {

/// One operation of a stage's ALU. Its target and operands are positions in Work::values.
struct Instruction {
  enum class Op {
    add,
    subtract,
    bit_and,
    xnor,
    max,
    move_up,     ///< The bits of a, to the target's from bit b on.
    move_down,   ///< The bits of a from bit b on.
    choose,      ///< b if a is not 0, else c. It needs an `if`, and so a table's place.
    set,         ///< In a table's action: the datum that the entry has for it.
    accumulate,  ///< In a table's action: a plus that datum.
  };
  Op op;
  FieldId target;
  Operand a{};
  Operand b{};
  Operand c{};

  std::vector<FieldId> reads() const {
    std::vector<FieldId> ids;
    for (const Operand& x : {a, b, c}) {
      if (x.is_field) ids.push_back(to_index(x.value));
    }
    return ids;
  }
};

/// A value is `width` bits from bit `first` of what is stored for `base`. That is itself, unless it
/// is a slice of another value, which takes no instruction. The result of a less is the sign bit of
/// a stored difference.
struct Value {
  std::string name;
  unsigned width;
  unsigned stored_width;
  FieldId base;
  unsigned first;
};

/// A total whose terms may be added in any order.
struct Sum {
  FieldId target;
  std::vector<Operand> terms;
};

using Task = std::variant<const Table*, Instruction, Sum>;

struct Work {
  std::vector<Value> values;  ///< Those of the pipeline's fields, in their order.
  std::array<std::vector<Task>, 2> sections;
  /// For a table's output that is only a term of one sum: that sum's target. The table's own action
  /// can add it.
  std::map<FieldId, FieldId> sum_of;
};

/// The values that a task reads.
inline std::vector<FieldId> reads_of(const Task& task) {
  if (const auto* instruction = std::get_if<Instruction>(&task)) return instruction->reads();
  std::vector<FieldId> ids;
  if (const auto* table = std::get_if<const Table*>(&task)) {
    for (const Key& key : (*table)->keys) ids.push_back(key.field);
  } else {
    for (const Operand& term : std::get<Sum>(task).terms) {
      if (term.is_field) ids.push_back(to_index(term.value));
    }
  }
  return ids;
}

class WorkFinder {
 public:
  explicit WorkFinder(const Pipeline& lowered)
      : reads_(count_reads(lowered, lowered.fields.size())), in_arithmetic_(reads_.size()) {
    const auto stored = stored_widths(lowered);
    for (const auto& [name, width] : lowered.fields) {
      const auto id = to_index(work_.values.size());
      work_.values.push_back({name, width, stored[id], id, stored[id] - width});
    }
    for (const Step* step : steps_of(lowered)) {
      const auto* alu = std::get_if<Alu>(step);
      if (alu == nullptr || !is_arithmetic(*alu)) continue;
      for (const FieldId id : ids_read(*step)) in_arithmetic_[id] = true;
    }
    work_.sections = {tasks_of(lowered.ingress), tasks_of(lowered.egress)};
  }

  Work take() { return std::move(work_); }

 private:
  using Kind = Instruction::Op;

  std::vector<Task> tasks_of(const std::vector<Step>& section) {
    writers_.clear();
    std::set<const Step*> absorbed;  // The additions that are part of a later one's sum.
    for (const Step& step : section) {
      for (const FieldId id : is_add(&step) ? ids_read(step) : std::vector<FieldId>()) {
        if (const Step* writer = only_for(Operand::field(id)); is_add(writer))
          absorbed.insert(writer);
      }
      for (const FieldId id : ids_written(step)) writers_[id] = &step;
    }
    std::vector<Task> tasks;
    for (const Step& step : section) {
      const auto* alu = std::get_if<Alu>(&step);
      if (alu == nullptr) {
        tasks.emplace_back(&std::get<Table>(step));
      } else if (reads_[alu->target] == 0 || absorbed.contains(&step) || make_slice(*alu)) {
        continue;
      } else {
        tasks.push_back(is_add(&step) ? Task(sum_for(*alu)) : instruction_for(*alu));
      }
    }
    return tasks;
  }

  static bool is_add(const Step* step) {
    const auto* alu = std::get_if<Alu>(step);
    return alu != nullptr && alu->op == Op::add;
  }

  /// The step of this section that writes `x`, if `x` is read only once.
  const Step* only_for(const Operand& x) const {
    const auto writer = writers_.find(to_index(x.value));
    return x.is_field && writer != writers_.end() && reads_[x.value] == 1 ? writer->second
                                                                          : nullptr;
  }

  /// Keys and moves can read any bits of a container, but arithmetic reads all of one.
  bool make_slice(const Alu& alu) {
    if (alu.op != Op::shift_right || !alu.a.is_field || in_arithmetic_[alu.target]) return false;
    Value& slice = work_.values[alu.target];
    const Value& whole = work_.values[alu.a.value];
    if (alu.b.value + slice.width > whole.width) return false;
    slice = {slice.name, slice.width, whole.stored_width, whole.base,
             whole.first + to_index(alu.b.value)};
    return true;
  }

  Sum sum_for(const Alu& alu) {
    Sum sum{alu.target, {}};
    for (std::vector open{alu.b, alu.a}; !open.empty();) {
      const auto term = open.back();
      open.pop_back();
      const Step* writer = only_for(term);
      if (is_add(writer)) {
        open.insert(open.end(), {std::get<Alu>(*writer).b, std::get<Alu>(*writer).a});
      } else if (term != Operand::constant(0)) {
        sum.terms.push_back(term);
        if (std::get_if<Table>(writer) != nullptr) work_.sum_of[to_index(term.value)] = sum.target;
      }
    }
    return sum;
  }

  Instruction instruction_for(const Alu& alu) const {
    const auto& [op, target, a, b, c] = alu;
    if (op == Op::select && is_max(alu)) return {Kind::max, target, b, c};
    const auto kind = op == Op::less         ? Kind::subtract
                      : op == Op::select     ? Kind::choose
                      : op == Op::bit_and    ? Kind::bit_and
                      : op == Op::xnor       ? Kind::xnor
                      : op == Op::shift_left ? Kind::move_up
                                             : Kind::move_down;
    return {kind, target, a, b, c};
  }

  /// `c < b ? b : c` need not wait for its comparison, if it is of single containers.
  bool is_max(const Alu& select) const {
    const auto writer = writers_.find(to_index(select.a.value));
    const auto* less = writer == writers_.end() ? nullptr : std::get_if<Alu>(writer->second);
    if (less == nullptr || less->op != Op::less || less->a != select.c || less->b != select.b)
      return false;
    const auto width = work_.values[less->target].stored_width;
    return width <= 32 && work_.values[select.target].width == width;
  }

  Work work_;
  std::vector<std::size_t> reads_;
  std::vector<bool> in_arithmetic_;
  std::map<FieldId, const Step*> writers_;  ///< In the section at hand.
};

/// The result refers to the tables of `lowered`.
inline Work find_work(const Pipeline& lowered) { return WorkFinder(lowered).take(); }

}  // namespace innet::detail::stages
