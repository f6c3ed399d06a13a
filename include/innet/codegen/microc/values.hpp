#pragma once

#include <string>
#include <utility>
#include <vector>

#include <innet/codegen/common/writer.hpp>
#include <innet/pipeline/nic/plan.hpp>

namespace innet::detail::microc {

using nic::Lookup;
using nic::Value;
using nic::ValueId;

/// C89 has no 64-bit constants.
inline std::string literal(std::uint64_t value) {
  if (value > low_bits(32)) {
    return concat("JOIN(", literal(value >> 32U), ", ", literal(value & low_bits(32)), ")");
  }
  if (value < 4096) return concat(value, "u");
  std::array<char, 8> digits{};
  char* const end = std::to_chars(digits.data(), digits.data() + 8, value, 16).ptr;
  return concat("0x", std::string(digits.data(), end), "u");
}

/// One or two words of `array`, from `base` + `offset`. `base` is empty, or ends in a plus.
inline std::string words_at(std::string_view array, std::string_view base, std::size_t offset,
                            std::size_t words) {
  const auto word = [&](std::size_t i) { return concat(array, "[", base, offset + i, "]"); };
  return words == 1 ? word(0) : concat("JOIN(", word(1), ", ", word(0), ")");
}

/// A request's bytes of a feature as its key, given where the features begin.
inline void write_key(Writer& out, const Schema& schema, std::uint32_t f, std::string_view target) {
  std::size_t end = 0;
  for (std::size_t i = 0; i <= f; ++i) end += wire_bytes(schema.features[i].type);
  const Feature& feature = schema.features[f];
  const auto bits = to_index(8 * wire_bytes(feature.type));
  const auto sign = literal(std::uint64_t{1} << (feature.type.width() - 1));
  out.line("READ_ENDING_AT(features + ", end, "); /* ", identifier_part(feature.name), ", ",
           feature.type.name(), " */");
  if (feature.type.is_float()) {
    out.line(target, " = in[0] & ", sign, " ? ~in[0] : in[0] | ", sign, ";");
  } else {
    out.line(target, " = ", feature.type.is_signed() ? concat("(in[0] + ", sign, ")") : "in[0]",
             bits < 32 ? concat(" & ", literal(low_bits(bits))) : "", ";");
  }
}

/// Writes a plan's values as C. Value N is the variable vN; a row's is its place in table_N.
class ValueWriter {
 public:
  ValueWriter(Writer& out, const nic::Plan& plan)
      : out_(out), plan_(plan), values_(plan.sites.values) {}

  std::string name(ValueId id) const {
    const Value& value = values_[id];
    return value.kind == Value::Kind::constant ? literal(value.largest) : concat("v", id);
  }

  bool is_wide(ValueId id) const { return values_[id].largest > low_bits(32); }

  std::string widened(ValueId id) const {
    return concat(is_wide(id) ? "" : "(uint64_t)", name(id));
  }

  static std::string column(ValueId row, const Lookup::Column& column) {
    return words_at(concat("table_", row), concat("v", row, " + "), column.offset, column.words);
  }

  void declare(ValueId id) { out_.line(is_wide(id) ? "uint64_t " : "uint32_t ", name(id), ";"); }

  void write_table(ValueId id, const Lookup& lookup) {
    constexpr std::array memories{"__lmem", "__cls", "__emem"};
    auto words = lookup.index;
    for (const auto action : lookup.actions) {
      for (const auto* columns : {&lookup.values, &lookup.slots}) {
        for (const auto& [key, own] : *columns) {
          nic::append_words(words, own.by_action[action], own.words);
        }
      }
    }
    out_.line("/* ", values_[id].table->name, ": an index of ", lookup.index.size(),
              " words, then ", lookup.actions.size(), " rows of ", lookup.row_words, " */");
    out_.open("__shared ", memories[static_cast<std::size_t>(lookup.memory)], " uint32_t table_",
              id, "[", words.size(), "] =");
    std::string line;
    for (std::size_t i = 0; i < words.size(); ++i) {
      line += concat(i % 7 == 0 ? "" : " ", literal(words[i]), ",");
      if (i % 7 == 6 || i + 1 == words.size()) out_.line(std::exchange(line, {}));
    }
    out_.close(";");
    out_.line();
  }

  void compute(ValueId id) {
    const Value& value = values_[id];
    if (value.kind == Value::Kind::key) {
      write_key(out_, plan_.sites.source.schema, value.feature, name(id));
    } else if (value.kind == Value::Kind::row) {
      find_row(id, plan_.lookups.at(id));
    } else if (value.kind == Value::Kind::column) {
      const ValueId row = value.inputs[0];
      out_.line(name(id), " = ", column(row, plan_.lookups.at(row).values.at(id)), ";");
    } else if (value.is_cut) {
      out_.line(name(id), " = (", operation(id), ") & ", literal(low_bits(value.width)), ";");
    } else {
      out_.line(name(id), " = ", operation(id), ";");
    }
  }

 private:
  std::string operation(ValueId id) const {
    const Value& value = values_[id];
    const auto a = name(value.inputs[0]);
    const auto b = name(value.inputs[1]);
    const auto long_a = widened(value.inputs[0]);
    const auto& fit_a = is_wide(id) ? long_a : a;
    const auto& shifted = values_[value.inputs[1]].largest > 31 ? long_a : fit_a;
    switch (value.op) {
      case Alu::Op::add:
        return concat(fit_a, " + ", b);
      case Alu::Op::less:
        return concat(a, " < ", b);
      case Alu::Op::select:
        return concat(a, " ? ", b, " : ", name(value.inputs[2]));
      case Alu::Op::bit_and:
        return concat(a, " & ", b);
      case Alu::Op::xnor:
        return concat("~(", fit_a, " ^ ", b, ")");
      case Alu::Op::popcount:
        return concat("count_bits(", a, ")");
      case Alu::Op::first_set:
        return concat(a, is_wide(value.inputs[0]) ? " ? (uint32_t)ffs64(" : " ? ffs(", a,
                      ") : ", literal(low_bits(value.width)));
      case Alu::Op::shift_left:
        return concat(shifted, " << ", b);
      case Alu::Op::shift_right:
        return concat(shifted, " >> ", b);
    }
    return {};
  }

  void find_row(ValueId id, const Lookup& lookup) {
    const auto row = name(id);
    const auto key = name(values_[id].inputs[0]);
    const auto last = lookup.actions.size() - 1;
    if (lookup.kind == Lookup::Kind::direct) {
      out_.line(row, " = ", key, " < ", last, "u ? ", key, " : ", last, "u;");
    } else if (lookup.kind == Lookup::Kind::search) {
      out_.line("SEARCH(", row, ", table_", id, ", ", last + 1, "u, ", key, ");");
    } else {
      scan(id, last, lookup.index.size() / last);
    }
    out_.line(row, " = ", lookup.index.size(), "u + ", row, " * ", lookup.row_words, "u;");
  }

  void scan(ValueId id, std::size_t entries, std::size_t entry_words) {
    const auto row = name(id);
    const Value& value = values_[id];
    out_.open("for (", row, " = 0; ", row, " < ", entries, "u; ", row, "++)");
    out_.line("uint32_t at = ", row, " * ", entry_words, "u;");
    std::size_t offset = 0;
    for (std::size_t k = 0; k < value.inputs.size(); ++k) {
      const auto words =
          nic::words_for(low_bits(plan_.sites.source.values[value.table->keys[k].field].width));
      const auto part = [&](std::size_t i) {
        return words_at(concat("table_", id), "at + ", offset + i * words, words);
      };
      const auto masked = concat("(", name(value.inputs[k]), " & ", part(0), ")");
      out_.line("if (", masked, " < ", part(1), ") continue;");
      out_.line("if (", masked, " > ", part(2), ") continue;");
      offset += 3 * words;
    }
    out_.line("break;");
    out_.close();
  }

  Writer& out_;
  const nic::Plan& plan_;
  const std::vector<Value>& values_;
};

}  // namespace innet::detail::microc
