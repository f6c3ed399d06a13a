#pragma once

#include <string>
#include <vector>

#include <innet/codegen/tna/layout.hpp>

namespace innet::detail::tna {

/// Writes the units of one section of a schedule into a control.
class SectionWriter {
 public:
  /// Each table tells the compiler which stage the schedule gave it by `pin`, unless that is empty.
  /// It is "@stage", or a macro that takes the same arguments.
  SectionWriter(Writer& out, const Pipeline& lowered, const Layout& layout,
                const std::vector<stages::Unit>& units, std::string name, std::string pin)
      : out_(out),
        pipeline_(lowered),
        layout_(layout),
        units_(units),
        name_(std::move(name)),
        pin_(std::move(pin)) {}

  void declare() const {
    for (const Unit& unit : units_) {
      if (unit.table != nullptr) {
        declare_table(unit);
      } else if (!is_choice(unit)) {
        out_.line();
        out_.open("action compute", unit.first(), "()");
        for (const Instruction& instruction : unit.instructions) write(instruction);
        out_.close();
      }
    }
  }

  void apply() const {
    for (const Unit& unit : units_) {
      if (unit.table != nullptr) {
        out_.line(name_, "_", unit.table->name, ".apply();");
      } else if (is_choice(unit)) {
        write(unit.instructions[0]);
      } else {
        out_.line("compute", unit.first(), "();");
      }
    }
  }

 private:
  using Unit = stages::Unit;
  using Instruction = stages::Instruction;
  using Op = Instruction::Op;

  static bool is_choice(const Unit& unit) { return unit.instructions[0].op == Op::choose; }

  void declare_table(const Unit& unit) const {
    const Table& table = *unit.table;
    p4::TableStyle style{[&](FieldId field) { return layout_.value(field).text(); }, true};
    style.statement = [&](std::size_t i) {
      const auto& [op, target, total, b, c] = unit.instructions[i];
      return concat(style.variable(target), " = ",
                    op == Op::accumulate ? layout_.value(total.value).text() + " + " : "", "p", i);
    };
    for (const auto& [stage, entries] : pin_.empty() ? std::vector<Unit::Part>() : unit.parts) {
      style.annotation +=
          concat(pin_, "(", stage, stage == unit.last() ? "" : concat(", ", entries), ") ");
    }
    const auto is_range = [](const Key& key) { return key.kind == MatchKind::range; };
    if (std::any_of(table.keys.begin(), table.keys.end(), is_range)) {
      // Otherwise the compiler leaves room for only a quarter of the entries to be ranges.
      style.annotation += concat("@entries_with_ranges(", p4::table_size(table), ") ");
    }
    p4::write_table(out_, pipeline_, table, concat(name_, "_", table.name), style);
  }

  void write(const Instruction& instruction) const {
    const auto& [op, target, a, b, c] = instruction;
    const auto result = layout_.whole(target);
    const auto text = [&](const Operand& x) {
      return x.is_field ? layout_.value(x.value).text() : p4::constant(result.width, x.value);
    };
    switch (op) {
      case Op::add:
        return out_.line(result.field, " = ", text(a), " + ", text(b), ";");
      case Op::subtract:
        return out_.line(result.field, " = ", text(a), " - ", text(b), ";");
      case Op::bit_and:
        return out_.line(result.field, " = ", text(a), " & ", text(b), ";");
      case Op::xnor:
        return out_.line(result.field, " = ~(", text(a), " ^ ", text(b), ");");
      case Op::max:
        return out_.line(result.field, " = max(", text(a), ", ", text(b), ");");
      case Op::move_up:
        return write_move(target, to_index(b.value), a, 0);
      case Op::choose:
        out_.open("if (", text(a), " != 0)");
        write_move(target, 0, b, 0);
        out_.reopen("else");
        write_move(target, 0, c, 0);
        return out_.close();
      default:
        return write_move(target, 0, a, to_index(b.value));
    }
  }

  /// Moves the bits of `x` from `from` on to those of `field` from `to` on. If that leaves some
  /// out, the schedule has given `field` a variable that is still 0.
  void write_move(FieldId field, unsigned to, const Operand& x, unsigned from) const {
    const Slice target = layout_.value(field);
    if (!x.is_field || to >= target.width || from >= layout_.value(x.value).width) {
      out_.line(target.field, " = ", p4::constant(target.width, x.is_field ? 0 : x.value), ";");
    } else if (to + from > 0 || target.text() != layout_.value(x.value).text()) {
      write_copy(out_, target.part(to, 64), layout_.value(x.value).part(from, 64));
    }
  }

  Writer& out_;
  const Pipeline& pipeline_;
  const Layout& layout_;
  const std::vector<Unit>& units_;
  std::string name_;
  std::string pin_;
};

}  // namespace innet::detail::tna
