#pragma once

#include <innet/pipeline/pipeline.hpp>

namespace support {

/// A pipeline that no mapper would make: every match kind and ALU step, each with an output.
/// Its features are a u12 `a`, an i7 `b` and an f32 `c`.
inline innet::Pipeline every_step() {
  using namespace innet;
  using Op = Alu::Op;
  auto pipeline = detail::start_pipeline(
      {{{"a", FeatureType("u12")}, {"b", FeatureType("i7")}, {"c", FeatureType("f32")}}});
  const auto output = [&](const std::string& name, unsigned width) {
    pipeline.outputs.push_back({detail::add_field(pipeline, name, width)});
    return pipeline.outputs.back().field;
  };
  const auto table = [&](const std::string& name, std::vector<Key> keys,
                         std::vector<Entry> entries) {
    pipeline.ingress.emplace_back(
        Table{name, std::move(keys), {output(name, 2)}, {{0}, {1}, {2}}, std::move(entries), 0});
  };
  table("exact", {{1, MatchKind::exact}},
        {{{{0, 0x7f, 64, 64}}, 1}, {{{0, 0x7f, 64, 64}}, 2}, {{{0, 0x7f, 63, 63}}, 2}});
  table("prefix", {{0, MatchKind::prefix}},
        {{{{0, 0xff0, 0x010, 0x010}}, 1}, {{{0, 0x800, 0, 0}}, 2}});
  table("mixed", {{0, MatchKind::ternary}, {1, MatchKind::range}},
        {{{{0, 0x005, 1, 1}, {1, 0x7f, 10, 70}}, 1}, {{{0, 0x001, 1, 1}}, 2}});

  const auto a = Operand::field(0);
  const auto b = Operand::field(1);
  const auto c = Operand::field(2);
  const auto three = Operand::constant(3);
  pipeline.egress = {
      Alu{Op::add, output("add", 10), a, b},
      Alu{Op::less, output("less", 1), a, b},
      Alu{Op::select, output("select", 32), a, c, three},
      Alu{Op::bit_and, output("bit_and", 12), a, b},
      Alu{Op::xnor, output("xnor", 14), a, b},
      Alu{Op::popcount, output("popcount", 4), a},
      Alu{Op::first_set, output("first_set", 4), b},
      Alu{Op::shift_left, output("shift_left", 13), a, three},
      Alu{Op::shift_right, output("shift_right", 5), a, three},
  };
  return pipeline;
}

}  // namespace support
