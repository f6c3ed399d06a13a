#pragma once

#include <string>
#include <vector>

#include <innet/codegen/detail/writer.hpp>
#include <innet/pipeline/detail/validate.hpp>

namespace innet::detail::p4 {

inline std::string bits(std::size_t width) { return concat("bit<", width, ">"); }

inline std::string constant(unsigned width, std::uint64_t value) {
  return concat(width, "w", value & low_bits(width));
}

inline std::string feature_member(const Schema& schema, std::size_t f) {
  return concat("f", f, "_", identifier_part(schema.features[f].name));
}

inline std::string result_member(const Pipeline& pipeline, std::size_t output) {
  return pipeline.classes.empty() ? concat("y", output) : "label";
}

/// The width of each member of the result.
inline unsigned result_width(const Pipeline& pipeline) {
  return pipeline.classes.empty() ? 64 : 32;
}

/// The key of `value`, which is as wide as its type. A key is unsigned, and sorts as the value
/// does.
inline std::string key_of(const FeatureType& type, const std::string& value) {
  if (type.is_float()) {
    return concat(value, " ^ ((bit<32>) ((int<32>) ", value, " >> 31) | 32w0x80000000)");
  }
  return type.is_signed() ? concat(value, " ^ ", constant(type.width(), *type.key(0))) : value;
}

/// The comparisons that hold `value`, which is at most `largest`, between `first` and `last`.
/// Those that cannot fail are left out.
inline std::vector<std::string> bounds_on(const std::string& value, std::uint64_t first,
                                          std::uint64_t last, std::uint64_t largest) {
  std::vector<std::string> bounds;
  if (first > 0) bounds.push_back(concat(value, " >= ", first));
  if (last < largest) bounds.push_back(concat(value, " <= ", last));
  return bounds;
}

/// As an action, since p4c folds statements into one expression, which would double at each step.
inline constexpr std::string_view popcount_action = R"(
    bit<64> ones;
    action popcount() {
        ones = ones - ((ones >> 1) & 0x5555555555555555);
        ones = (ones & 0x3333333333333333) + ((ones >> 2) & 0x3333333333333333);
        ones = (ones + (ones >> 4)) & 0x0f0f0f0f0f0f0f0f;
        ones = ones + (ones >> 8);
        ones = ones + (ones >> 16);
        ones = (ones + (ones >> 32)) & 0x7f;
    }
)";

/// A prefix is written as ternary, since an lpm key has neither priorities nor odd widths.
inline std::string_view kind_name(MatchKind kind) {
  return kind == MatchKind::exact ? "exact" : kind == MatchKind::range ? "range" : "ternary";
}

inline void check_emittable(const Pipeline& pipeline, std::string_view name) {
  validate(pipeline);
  check_name_prefix(name);
}

/// Writes a pipeline as a control, with the structs of its two parameters.
class ControlWriter {
 public:
  ControlWriter(Writer& out, const Pipeline& pipeline, std::string name)
      : out_(out), pipeline_(pipeline), name_(std::move(name)) {}

  void run() {
    write_structs();
    out_.open("control ", name_, "_model(in ", name_, "_features_t features, out ", name_,
              "_result_t result)");
    for (FieldId field = 0; field < pipeline_.fields.size(); ++field) {
      out_.line(bits(width(field)), " ", variable(field), ";");
    }
    const auto steps = steps_of(pipeline_);
    if (std::any_of(steps.begin(), steps.end(), is_popcount)) out_.raw(popcount_action);
    for (const Table* table : tables_of(pipeline_)) write_table(*table);
    out_.line();
    write_apply();
    out_.close();
  }

 private:
  static bool is_popcount(const Step* step) {
    const auto* alu = std::get_if<Alu>(step);
    return alu != nullptr && alu->op == Alu::Op::popcount;
  }

  unsigned width(std::uint64_t field) const { return pipeline_.fields[field].width; }

  std::string variable(std::uint64_t field) const {
    return concat("v_", pipeline_.fields[field].name);
  }

  unsigned width(const Operand& x) const {
    return x.is_field ? width(x.value) : width_for(x.value);
  }

  static std::string cast(const std::string& text, unsigned from, unsigned to) {
    return from == to ? text : concat("(", bits(to), ") ", text);
  }

  /// The operand, cut or widened to `to` bits.
  std::string as(const Operand& x, unsigned to) const {
    return x.is_field ? cast(variable(x.value), width(x), to) : constant(to, x.value);
  }

  void write_structs() {
    const Schema& schema = pipeline_.schema;
    out_.line("// A signed feature is in two's complement, and an f32 is its IEEE 754 bits.");
    out_.open("struct ", name_, "_features_t");
    for (FieldId f = 0; f < schema.features.size(); ++f) {
      out_.line(bits(width(f)), " ", feature_member(schema, f), ";  // ",
                schema.features[f].type.name(), " ", quote(schema.features[f].name));
    }
    out_.close();
    out_.line();
    out_.open("struct ", name_, "_result_t");
    for (std::size_t k = 0; k < pipeline_.classes.size(); ++k) {
      const auto& name = pipeline_.classes[k];
      if (name != concat(k)) out_.line("// ", k, ": ", quote(name));
    }
    for (std::size_t i = 0; i < pipeline_.outputs.size(); ++i) {
      const auto member = result_member(pipeline_, i);
      if (pipeline_.classes.empty()) {
        const auto& [field, scale, offset] = pipeline_.outputs[i];
        out_.line("// The value is ", link_names[static_cast<std::size_t>(pipeline_.link)], "(",
                  offset, " + ", scale, " * ", member, ").");
      }
      out_.line(bits(result_width(pipeline_)), " ", member, ";");
    }
    out_.close();
    out_.line();
  }

  void write_table(const Table& table) {
    const auto name = concat(name_, "_", table.name);
    std::vector<std::string> parameters;
    std::vector<std::string> defaults;
    for (const FieldId field : table.outputs) {
      defaults.push_back(concat(table.actions[table.default_action][parameters.size()]));
      parameters.push_back(concat(bits(width(field)), " p", parameters.size()));
    }
    out_.line();
    out_.list(concat("action set_", name, "("), parameters, ") {");
    for (std::size_t i = 0; i < table.outputs.size(); ++i) {
      out_.line("    ", variable(table.outputs[i]), " = p", i, ";");
    }
    out_.line("}");
    out_.open("table ", name);
    if (!table.keys.empty()) {
      out_.open("key =");
      for (const auto& [field, kind] : table.keys)
        out_.line(variable(field), ": ", kind_name(kind), ";");
      out_.close();
      out_.line("size = ", std::max<std::size_t>(1, table.entries.size()), ";");
    }
    out_.line("actions = { set_", name, "; }");
    out_.list(concat("default_action = set_", name, "("), defaults, ");");
    out_.close();
  }

  void write_apply() {
    out_.open("apply");
    for (FieldId f = 0; f < pipeline_.schema.features.size(); ++f) {
      const auto value = concat("features.", feature_member(pipeline_.schema, f));
      out_.line(variable(f), " = ", key_of(pipeline_.schema.features[f].type, value), ";");
    }
    for (const Step* step : steps_of(pipeline_)) {
      if (const auto* table = std::get_if<Table>(step)) {
        out_.line(name_, "_", table->name, ".apply();");
      } else {
        const auto& alu = std::get<Alu>(*step);
        if (is_popcount(step)) {
          out_.line("ones = ", as(alu.a, 64), ";");
          out_.line("popcount();");
        }
        out_.line(variable(alu.target), " = ", expression(alu), ";");
      }
    }
    for (std::size_t i = 0; i < pipeline_.outputs.size(); ++i) {
      out_.line("result.", result_member(pipeline_, i), " = ",
                as(Operand::field(pipeline_.outputs[i].field), result_width(pipeline_)), ";");
    }
    out_.close();
  }

  std::string expression(const Alu& alu) const {
    const auto& [op, target, a, b, c] = alu;
    const auto to = width(target);
    if (!a.is_field && !b.is_field && !c.is_field) {
      return constant(to, evaluate(op, a.value, b.value, c.value));
    }
    const auto own = as(a, width(a));
    std::vector<std::string> parts;
    switch (op) {
      case Alu::Op::add:
        return concat(as(a, to), " + ", as(b, to));
      case Alu::Op::bit_and:
        return concat(as(a, to), " & ", as(b, to));
      case Alu::Op::xnor:
        return concat("~(", as(a, to), " ^ ", as(b, to), ")");
      case Alu::Op::less: {
        const auto both = std::max(width(a), width(b));
        return concat(as(a, both), " < ", as(b, both), " ? ", constant(to, 1), " : ",
                      constant(to, 0));
      }
      case Alu::Op::select:
        return concat(own, " != 0 ? ", as(b, to), " : ", as(c, to));
      case Alu::Op::shift_left:
        return b.value >= to ? constant(to, 0) : concat(as(a, to), " << ", b.value);
      case Alu::Op::shift_right:
        if (b.value >= width(a)) return constant(to, 0);
        return cast(concat("(", own, " >> ", b.value, ")"), width(a), to);
      case Alu::Op::popcount:
        return cast("ones", 64, to);
      case Alu::Op::first_set:
        for (unsigned i = 0; i < width(a); ++i) {  // P4's ?: groups to the left.
          parts.push_back(concat("(", own, "[", i, ":", i, "] == 1 ? ", constant(to, i), " : "));
        }
        break;
    }
    return join(parts, "") + constant(to, low_bits(to)) + std::string(parts.size(), ')');
  }

  Writer& out_;
  const Pipeline& pipeline_;
  std::string name_;
};

}  // namespace innet::detail::p4
