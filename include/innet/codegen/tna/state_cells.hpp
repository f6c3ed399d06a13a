#pragma once

#include <algorithm>
#include <bit>
#include <string>
#include <utility>
#include <vector>

#include <innet/codegen/tna/layout.hpp>
#include <innet/pipeline/stages/state_schedule.hpp>

namespace innet::detail::tna {

/// The metadata that has a header field which the state reads, or a state field's value.
inline std::string state_member(std::string_view field) { return "meta." + identifier_part(field); }

/// A member of the bridge header can be alone in a container only if it fills that.
inline bool can_be_solitary(const Slice& own) {
  return own.field.starts_with("meta.") ||
         (own.field_width >= 8 && std::has_single_bit(own.field_width));
}

/// A register of one slot has an index too.
inline unsigned index_bits(std::size_t slots) {
  return width_for(std::max<std::size_t>(slots, 2) - 1);
}

inline std::string slot_index(Scope scope, std::size_t slots) {
  return slots == 1 ? "0"
                    : concat("meta.", name_of(scope), "_place[", index_bits(slots) - 1, ":0]");
}

/// Writes one cell's register, the ALU's programs for it, and the table that chooses among those.
class CellWriter {
 public:
  CellWriter(Writer& out, const StateSchedule& state, const StateCell& cell, const Schema& schema,
             const Layout& layout)
      : out_(out), state_(state), cell_(cell), schema_(schema), layout_(layout) {}

  void run() const {
    out_.line();
    out_.line("// ", field_.name);
    out_.line("Register<", cell_type(), ", ", index_type(), ">(", slots_, ") ", name_, "_cells;");
    const auto& [tested, number, equal] = field_.condition;
    std::vector<Case> cases{{"start", true, true}};
    if (!tested.empty()) cases.push_back({"clear", true, false});
    if (!cell_.only_first) cases.push_back({"fold", false, true});
    if (!tested.empty() || cell_.only_first) cases.push_back({"read", false, false});
    for (const Case& own : cases) write_action(own);
    write_table(cases);
    for (const FieldId f : cell_.late_keys) {
      out_.open("action finish_key_", f, "()");
      if (cell_.is_cut_for(schema_.features[f])) {
        out_.line(key(f).text(), " = ", saturation_of(schema_.features[f]), ";");
      } else {
        write_copy(out_, key(f), {state_member(field_.name), cell_.value_bits()});
      }
      out_.close();
    }
  }

 private:
  /// Each is one of the four programs that an ALU can hold.
  struct Case {
    std::string_view name;
    bool is_new;  ///< Whether the packet has just taken the slot, whose cell is then stale.
    bool takes_part;
  };

  std::string cell_type() const { return cell_.is_gap() ? "int<32>" : p4::bits(cell_.cell_bits()); }
  std::string index_type() const { return p4::bits(index_bits(slots_)); }

  /// A key keeps its bits for a sign and for a missing value.
  Slice key(FieldId f) const {
    return layout_.value(f).part(0, width_for(saturation_of(schema_.features[f])));
  }

  void write_action(const Case& own) const {
    const auto alu = concat(name_, "_", own.name);
    const Slice result{"result", cell_.cell_bits()};
    out_.open("RegisterAction<", cell_type(), ", ", index_type(), ", ", cell_type(), ">(", name_,
              "_cells) ", alu, " =");
    out_.open("void apply(inout ", cell_type(), " cell, out ", cell_type(), " result)");
    cell_.is_gap() ? write_gap(own) : write_fold(own);
    out_.close();
    out_.close(";");

    out_.open("action ", own.name, "_", name_, "()");
    out_.line(cell_type(), " result = ", alu, ".execute(", slot_index(field_.scope, slots_), ");");
    const auto value = result.part(cell_.is_gap() ? 4 : 0, cell_.value_bits());
    if (cell_.key) write_copy(out_, key(*cell_.key), value);
    for (const FieldId f : cell_.late_keys) {
      if (cell_.is_cut_for(schema_.features[f])) write_copy(out_, key(f), value);
    }
    // The compiler copies a whole result only once. The member is still 0, so an OR does as well.
    const auto kept = state_member(field_.name);
    const bool is_second = cell_.key && !cell_.is_gap();
    if (cell_.is_kept) out_.line(kept, " = ", is_second ? kept + " | " : "", value.text(), ";");
    out_.close();
  }

  /// Does what `Fold` says, but keeps a least value as it is.
  void write_fold(const Case& own) const {
    const auto [x, most_x] = operand();
    const auto most = low_bits(cell_.width);
    // `cell = folded`, or the greatest value if the input or the sum would pass that.
    const auto store = [&, x = x, most_x = most_x](const std::string& folded, bool adds = false) {
      std::vector<std::string> tests;
      if (most_x > most) tests.push_back(concat(x, " > ", most));
      if (adds)
        tests.push_back(x == "1" ? concat("cell == ", most) : concat("cell + ", x, " > ", most));
      if (tests.empty()) return out_.line("cell = ", folded, ";");
      out_.line("if (", join(tests, " || "), ") { cell = ", most, "; } else { cell = ", folded,
                "; }");
    };
    const Fold fold = field_.fold;
    if (fold == Fold::previous) out_.line("result = ", own.is_new ? "0" : "cell", ";");
    if (!own.takes_part) {
      if (own.is_new) out_.line("cell = ", fold == Fold::least ? most : 0, ";");
    } else if (own.is_new || fold > Fold::least) {
      store(x);
    } else if (fold == Fold::sum) {
      const bool fills_cell = cell_.width == cell_.cell_bits();
      store(concat(fills_cell ? "cell |+| " : "cell + ", x), !fills_cell);
    } else if (fold == Fold::greatest) {
      store(concat("max(cell, ", x, ")"));
    } else {
      out_.line("cell = min(cell, ", x, ");");
    }
    if (fold == Fold::differs) {
      out_.line("result = ", own.takes_part ? "0" : own.is_new ? x : "cell ^ " + x, ";");
    } else if (fold != Fold::previous) {
      out_.line("result = cell;");
    }
  }

  /// The cell follows the time in the slot, which the slot's own ALU has no output left to give.
  void write_gap(const Case& own) const {
    out_.line("result = 0;");
    if (own.is_new) return out_.line("cell = meta.now;");
    const auto most = 16 * low_bits(cell_.width);
    out_.open("if (meta.now - cell > 0)");
    out_.line("if (meta.now - cell > ", most, ") { result = ", most,
              "; } else { result = meta.now - cell; }");
    out_.line("cell = meta.now;");
    out_.close();
  }

  /// The input, as wide as the cell, and its greatest value.
  std::pair<std::string, std::uint64_t> operand() const {
    if (field_.input == input::one) return {"1", 1};
    if (field_.input == input::direction) return {"meta.direction", 1};
    const StateCell* const other = state_.find(field_.input);
    const auto width = other != nullptr ? other->width : find_packet_field(field_.input)->width;
    const auto stored = other != nullptr ? other->value_bits() : width;
    return {p4::cast(state_member(field_.input), stored, cell_.cell_bits()), low_bits(width)};
  }

  void write_table(const std::vector<Case>& cases) const {
    const auto& [tested, number, equal] = field_.condition;
    std::string actions;
    std::vector<std::string> entries;
    for (const bool has_number : {true, false}) {
      for (const Case& own : cases) {
        const bool is_listed =
            tested.empty() ? has_number : (own.takes_part == equal) == has_number;
        if (!is_listed) continue;
        const auto rest = concat(tested.empty() ? ""
                                 : has_number   ? concat(", ", number)
                                                : ", _",
                                 "): ", own.name, "_", name_, "();");
        entries.push_back((own.is_new ? "(NEW" : "(OWN") + rest);
        if (own.is_new) entries.push_back("(RENEWED" + rest);
        actions += concat(own.name, "_", name_, "; ");
      }
    }
    out_.line("@stage(", cell_.stage, ")");
    out_.open("table track_", name_);
    out_.open("key =");
    out_.line("meta.", name_of(field_.scope), "_claim: ternary;");
    if (!tested.empty()) out_.line(state_member(tested), ": ternary;");
    out_.close();
    out_.line("size = ", entries.size(), ";");
    out_.line("actions = { ", actions, "NoAction; }");
    out_.line("const default_action = NoAction();");
    out_.open("const entries =");
    for (const auto& entry : entries) out_.line(entry);
    out_.close();
    out_.close();
  }

  Writer& out_;
  const StateSchedule& state_;
  const StateCell& cell_;
  const Schema& schema_;
  const Layout& layout_;
  const StateField& field_ = cell_.field;
  std::string name_ = identifier_part(field_.name);
  std::size_t slots_ = state_.slots(field_.scope);
};

}  // namespace innet::detail::tna
