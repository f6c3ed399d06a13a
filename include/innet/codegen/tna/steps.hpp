#pragma once

#include <map>
#include <string>
#include <vector>

#include <innet/codegen/tna/layout.hpp>
#include <innet/pipeline/stages/placer.hpp>

namespace innet::detail::tna {

/// Writes one section of a lowered pipeline into a control. Each call of an action takes one of a
/// stage's 16 tables, so the ALU steps that are placed together share an action.
class SectionWriter {
 public:
  SectionWriter(Writer& out, const Pipeline& lowered, const Layout& layout,
                const std::vector<Step>& section, const std::vector<StagePlacer::Life>& lives,
                std::string name)
      : out_(out), pipeline_(lowered), layout_(layout), name_(std::move(name)) {
    for (const Step& step : section) {
      std::size_t stage = 1;
      for (const FieldId field : ids_read(step)) stage = std::max(stage, lives[field].written + 1);
      for (const FieldId field : ids_written(step)) stage = lives[field].written;
      auto& [tables, selects, others] = stages_[stage];
      if (const auto* table = std::get_if<Table>(&step)) {
        tables.push_back(table);
      } else {
        const auto& alu = std::get<Alu>(step);
        (alu.op == Alu::Op::select ? selects : others).push_back(alu);
      }
    }
  }

  void declare() const {
    for (const auto& [number, stage] : stages_) {
      for (const Table* table : stage.tables) declare(*table);
      if (stage.others.empty()) continue;
      out_.line();
      out_.open("action compute", number, "()");
      for (const Alu& alu : stage.others) write_instruction(alu);
      out_.close();
    }
  }

  void apply() const {
    for (const auto& [number, stage] : stages_) {
      for (const Table* table : stage.tables) out_.line(name_, "_", table->name, ".apply();");
      if (!stage.others.empty()) out_.line("compute", number, "();");
      for (const auto& [op, target, a, b, c] : stage.selects) {
        out_.open("if (", layout_.value(a.value).text(), " != 0)");
        write_move(target, 0, b, 0);
        out_.reopen("else");
        write_move(target, 0, c, 0);
        out_.close();
      }
    }
  }

 private:
  struct Stage {
    std::vector<const Table*> tables;
    std::vector<Alu> selects;
    std::vector<Alu> others;
  };

  void declare(const Table& table) const {
    p4::TableStyle style{[&](FieldId field) { return layout_.value(field).text(); }, true};
    const auto is_range = [](const Key& key) { return key.kind == MatchKind::range; };
    if (std::any_of(table.keys.begin(), table.keys.end(), is_range)) {
      // Otherwise the compiler leaves room for only a quarter of the entries to be ranges.
      style.annotation = concat("@entries_with_ranges(", p4::table_size(table), ") ");
    }
    p4::write_table(out_, pipeline_, table, concat(name_, "_", table.name), style);
  }

  void write_instruction(const Alu& alu) const {
    const auto target = layout_.whole(alu.target);
    const auto text = [&](const Operand& x) {
      return x.is_field ? layout_.value(x.value).text() : p4::constant(target.width, x.value);
    };
    const auto with = [&](std::string_view sign) { return concat(text(alu.a), sign, text(alu.b)); };
    switch (alu.op) {
      case Alu::Op::add:
        return out_.line(target.field, " = ", with(" + "), ";");
      case Alu::Op::less:
        return out_.line(target.field, " = ", with(" - "), ";");
      case Alu::Op::bit_and:
        return out_.line(target.field, " = ", with(" & "), ";");
      case Alu::Op::xnor:
        return out_.line(target.field, " = ~(", with(" ^ "), ");");
      case Alu::Op::shift_left:
        return write_move(alu.target, to_index(alu.b.value), alu.a, 0);
      default:
        return write_move(alu.target, 0, alu.a, to_index(alu.b.value));
    }
  }

  /// Moves the bits of `x` from `from` on to those of `field` from `to` on. Each field starts as 0
  /// and is written once, so its other bits need no second instruction.
  void write_move(FieldId field, unsigned to, const Operand& x, unsigned from) const {
    const Slice& target = layout_.value(field);
    if (!x.is_field || to >= target.width || from >= layout_.value(x.value).width) {
      out_.line(target.field, " = ", p4::constant(target.width, x.is_field ? 0 : x.value), ";");
    } else {
      write_copy(out_, target.part(to, 64), layout_.value(x.value).part(from, 64));
    }
  }

  Writer& out_;
  const Pipeline& pipeline_;
  const Layout& layout_;
  std::string name_;
  std::map<std::size_t, Stage> stages_;
};

}  // namespace innet::detail::tna
