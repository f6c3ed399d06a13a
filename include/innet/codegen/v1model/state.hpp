#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <innet/codegen/generated/v1model.hpp>
#include <innet/codegen/p4/common.hpp>
#include <innet/flow/plan.hpp>
#include <innet/flow/size.hpp>

namespace innet::detail::p4 {

/// "0, 0, 0", which initialises a struct.
inline std::string zeros(std::size_t count) {
  return join(std::vector<std::string_view>(count, "0"), ", ");
}

/// Fills in packet.p4, state.p4 and table.p4 of targets/v1model/, from the fields' descriptors.
class StateWriter {
 public:
  /// With `stuck_bits`, there is a table of flows, and each slot has that many for the policy.
  StateWriter(Writer& out, const Schema& schema, std::string name, unsigned stuck_bits)
      : out_(out), schema_(schema), name_(std::move(name)), plan_(schema), stuck_bits_(stuck_bits) {
    for (const StateField& field : state_fields) {
      if (width_of(field) == 0) continue;
      fields_.push_back(&field);
      for (const auto input : {field.input, field.condition.field}) {
        if (header_field_index(input) == packet_fields.size()) continue;
        const PacketField* const own = find_packet_field(input);
        if (std::count(inputs_.begin(), inputs_.end(), own) == 0) inputs_.push_back(own);
      }
    }
  }

  static StateSize size_of(const Schema& schema, unsigned stuck_bits) {
    const StatePlan plan(schema);
    const auto least = stuck_bits > 0 ? StatePlan::owner_bits : 0;
    return {schema.state.value_or(StateOptions()), std::max(plan.flow_bits(), least) + stuck_bits,
            plan.host_bits()};
  }

  /// The header fields that the folds read. Each is a member of the packet's struct.
  const std::vector<const PacketField*>& inputs() const { return inputs_; }
  static unsigned input_width(const PacketField& field) { return width_for(largest_value(field)); }
  static std::string member(const PacketField& field) { return identifier_part(field.name); }

  void run() {
    const auto declare_inputs = [&] {
      for (const PacketField* field : inputs_) {
        out_.line(bits(input_width(*field)), " ", member(*field), ";  // ", field->name,
                  ", or 0 if the packet lacks it.");
      }
    };
    out_.fill(generated::v1model_packet_p4, {{"NAME", name_}, {"INPUT_MEMBERS", declare_inputs}});
    const auto write_tables = [&] {
      write_table(Scope::flow, size_.options.flow_slots, size_.flow_bits);
      write_table(Scope::host, size_.options.host_slots, size_.host_bits);
    };
    out_.fill(generated::v1model_state_p4, {{"NAME", name_},
                                            {"HAS_FLOWS", size_.flow_bits > 0},
                                            {"HAS_HOSTS", size_.host_bits > 0},
                                            {"HAS_TABLES", size_.flow_bits + size_.host_bits > 0},
                                            {"VALUE_MEMBERS", [&] { declare_values(); }},
                                            {"ZERO_VALUES", zeros(fields_.size())},
                                            {"TABLES", write_tables},
                                            {"SET_FEATURES", [&] { set_features(); }}});
  }

 private:
  /// A P4 expression of type bit<width>.
  struct Value {
    std::string text;
    unsigned width;

    /// At most `most`, as a bit<to>.
    std::string saturated(std::uint64_t most, unsigned to) const {
      if (low_bits(width) <= most) return cast(text, width, to);
      return concat(text, " > ", most, " ? ", constant(to, most), " : ", cast(text, width, to));
    }
  };

  unsigned width_of(const StateField& field) const {
    return plan_.width(state_field_index(field.name));
  }

  Value read(std::string_view name) const {
    if (name == input::one) return {"1w1", 1};
    if (name == input::gap) return {"gap", 32};
    if (name == input::direction) return {"direction", 1};
    if (const StateField* const field = find_state_field(name))
      return {"values." + member(*field), width_of(*field)};
    const PacketField& field = *find_packet_field(name);
    return {"packet." + member(field), input_width(field)};
  }

  void declare_values() {
    for (const StateField* field : fields_)
      out_.line(bits(width_of(*field)), " ", member(*field), ";");
  }

  void write_table(Scope scope, std::size_t slots, unsigned slot_bits) {
    if (slot_bits == 0) return;
    const auto ways = size_.options.ways;
    const auto look_at_ways = [&] {
      for (std::size_t way = 0; way < ways; ++way)
        out_.line("look_at(", way, " * BUCKETS + bucket);");
    };
    out_.fill(generated::v1model_table_p4, {{"NAME", name_},
                                            {"SCOPE", name_of(scope)},
                                            {"TABLE", concat(name_, "_", name_of(scope))},
                                            {"SLOTS", slots},
                                            {"SLOT_BITS", slot_bits},
                                            {"BUCKETS", slots / ways},
                                            {"IDLE_TICKS", size_.options.idle_ticks()},
                                            {"WAYS", look_at_ways},
                                            {"FOLDS", [&] { write_folds(scope); }}});
  }

  /// p4c would write a slice with a shift, and refuses one of over 256 bits. So the cells are
  /// variables, which are joined at the end.
  void write_folds(Scope scope) {
    auto used = StatePlan::owner_bits + (scope == Scope::flow ? stuck_bits_ : 0);
    std::vector<std::string> parts{concat("slot[", used - 1, ":0]")};
    for (const StateField* field : fields_) {
      if (field->scope != scope) continue;
      const auto width = width_of(*field);
      const auto x = read(field->input).saturated(low_bits(width), width);
      if (!field->has_cell()) {
        out_.line(read(field->name).text, " = ", x, ";");
        continue;
      }
      parts.insert(parts.begin(), member(*field));
      out_.line(bits(width), " ", parts[0], " = slot[", used + width - 1, ":", used, "];");
      write_fold(*field, parts[0], x);
      used += width;
    }
    for (std::size_t p = 0; p < parts.size(); ++p)
      out_.line(p == 0 ? "slot = " : "    ++ ", parts[p], p + 1 == parts.size() ? ";" : "");
  }

  /// Does what `Fold` says.
  void write_fold(const StateField& field, const std::string& cell, const std::string& x) {
    const auto value = read(field.name).text;
    const bool is_least = field.fold == Fold::least;
    std::vector<std::string> conditions;
    if (const auto& [tested, number, equal] = field.condition; !tested.empty())
      conditions.push_back(concat(read(tested).text, equal ? " == " : " != ", number));
    if (is_least || field.fold == Fold::greatest)
      conditions.push_back(concat(is_least ? "~x > " : "x > ", cell));
    const auto folded = field.fold == Fold::sum ? cell + " |+| x" : is_least ? "~x" : "x";
    const auto change = concat(cell, " = ", folded, ";");

    out_.open("/* ", field.name, " */");
    out_.line(bits(width_of(field)), " x = ", x, ";");
    if (field.fold == Fold::previous) out_.line(value, " = ", cell, ";");
    out_.line(conditions.empty() ? change
                                 : concat("if (", join(conditions, " && "), ") { ", change, " }"));
    if (field.fold != Fold::previous)
      out_.line(value, is_least ? " = ~" : " = ", cell,
                field.fold == Fold::differs ? " ^ x;" : ";");
    out_.close();
  }

  void set_features() {
    for (std::size_t f = 0; f < schema_.features.size(); ++f) {
      const Feature& feature = schema_.features[f];
      if (find_state_field(feature.field) == nullptr) continue;
      out_.line("features.", feature_member(schema_, f), " = ",
                read(feature.field).saturated(saturation_of(feature), feature.type.width()), ";");
    }
  }

  Writer& out_;
  const Schema& schema_;
  std::string name_;
  StatePlan plan_;
  unsigned stuck_bits_;
  StateSize size_ = size_of(schema_, stuck_bits_);
  std::vector<const StateField*> fields_;  ///< Those that the plan needs.
  std::vector<const PacketField*> inputs_;
};

}  // namespace innet::detail::p4
