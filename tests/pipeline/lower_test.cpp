#include <innet/pipeline/analysis/validate.hpp>
#include <innet/pipeline/interpreter.hpp>
#include <innet/pipeline/stages/lower.hpp>

#include "support/catch.hpp"
#include "support/every_step.hpp"
#include "support/pipelines.hpp"

using namespace innet;
using namespace support;

namespace {

bool is_one_instruction(const Pipeline& lowered, const Alu& alu) {
  const auto width = [&](std::uint64_t field) { return lowered.fields[field].width; };
  const auto both_have = [&](unsigned bits) {
    const auto has = [&](const Operand& x) {
      return x.is_field ? width(x.value) == bits : x.value <= detail::low_bits(bits);
    };
    return (alu.a.is_field || alu.b.is_field) && has(alu.a) && has(alu.b);
  };
  switch (alu.op) {
    case Alu::Op::popcount:
    case Alu::Op::first_set:
      return false;
    case Alu::Op::less:
      return width(alu.target) == 1 && both_have(detail::stored_widths(lowered)[alu.target]);
    case Alu::Op::select:
      return alu.a.is_field && width(alu.a.value) <= 32;
    case Alu::Op::shift_left:
    case Alu::Op::shift_right:
      return alu.a.is_field || alu.b.value == 0;
    default:
      return both_have(width(alu.target));
  }
}

void require_staged_form(const Pipeline& lowered, std::size_t range_bits) {
  detail::validate(lowered);
  std::vector<int> writes(lowered.fields.size());
  for (const Step* step : detail::steps_of(lowered)) {
    if (const auto* table = std::get_if<Table>(step)) {
      for (const FieldId field : table->outputs) REQUIRE(++writes[field] == 1);
      for (const auto& [field, kind] : table->keys) {
        REQUIRE((kind != MatchKind::range || lowered.fields[field].width <= range_bits));
      }
    } else {
      REQUIRE(++writes[std::get<Alu>(*step).target] == 1);
      REQUIRE(is_one_instruction(lowered, std::get<Alu>(*step)));
    }
  }
}

/// Every output is the same, and every less is the sign of a difference.
bool lowers_faithfully(const Pipeline& source, const Pipeline& lowered,
                       const std::vector<double>& row) {
  const auto expected = detail::final_fields(source, row);
  const auto fields = detail::final_fields(lowered, row);
  for (std::size_t i = 0; i < source.outputs.size(); ++i) {
    if (fields[lowered.outputs[i].field] != expected[source.outputs[i].field]) return false;
  }
  const auto widths = detail::stored_widths(lowered);
  const auto read = [&](const Operand& x) { return x.is_field ? fields[x.value] : x.value; };
  for (const Step* step : detail::steps_of(lowered)) {
    const auto* alu = std::get_if<Alu>(step);
    if (alu == nullptr || alu->op != Alu::Op::less) continue;
    const auto sign = (read(alu->a) - read(alu->b)) >> (widths[alu->target] - 1) & 1U;
    if (sign != fields[alu->target]) return false;
  }
  return true;
}

}  // namespace

TEST_CASE("A lowered pipeline answers as its source does, in single instructions") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    auto source = seed == 0 ? every_step() : PipelineMaker(seed).run();
    // Entries with several wide ranges would multiply into millions.
    for (auto* section : {&source.ingress, &source.egress}) {
      for (Step& step : *section) {
        auto* table = std::get_if<Table>(&step);
        const auto is_range = [](const Key& key) { return key.kind == MatchKind::range; };
        if (table == nullptr) continue;
        const auto ranges = std::count_if(table->keys.begin(), table->keys.end(), is_range);
        if (ranges > 1)
          table->entries.resize(std::min<std::size_t>(table->entries.size(), ranges == 2 ? 2 : 0));
      }
    }
    const std::size_t range_bits = seed % 3 == 0 ? 4 : 20;
    const auto lowered = detail::lower_to_stages(source, range_bits);
    require_staged_form(lowered, range_bits);
    for (const auto& row : probing_rows(source, 25, seed)) {
      REQUIRE(lowers_faithfully(source, lowered, row));
    }
  }
}

TEST_CASE("Tables, sums, comparisons and a table on their bits are lowered to whole containers") {
  auto source = detail::start_pipeline({{{"x", FeatureType("u8")}}});
  const auto field = [&](const char* name, unsigned width) {
    return detail::add_field(source, name, width);
  };
  const auto a = field("a", 3);
  const auto b = field("b", 7);
  const auto c = field("c", 5);
  const auto code = field("code", 2);
  const auto sum = field("sum", 8);
  const auto wins = field("wins", 1);
  source.outputs = {{field("label", 1)}};
  source.ingress = {Table{"parts",
                          {{0, MatchKind::range}},
                          {a, b, c, code},
                          {{7, 127, 0, 1}, {0, 3, 31, 2}},
                          {{{{0, 0xff, 5, 9}}, 1}}},
                    Alu{Alu::Op::add, sum, Operand::field(a), Operand::field(b)}};
  source.egress = {Alu{Alu::Op::less, wins, Operand::field(sum), Operand::field(c)},
                   Table{"decision",
                         {{wins, MatchKind::ternary}, {code, MatchKind::exact}},
                         {source.outputs[0].field},
                         {{0}, {1}},
                         {{{{0, 1, 1, 1}, {1, 3, 2, 2}}, 1}}}};

  const auto lowered = detail::lower_to_stages(source, 20);
  REQUIRE(lowered.ingress.size() == 2);
  REQUIRE(lowered.egress.size() == 3);  // The second is the slice of a word that holds the code.
  REQUIRE(std::get<Table>(lowered.egress[2]).name == "decision");
  REQUIRE(detail::key_width(lowered, std::get<Table>(lowered.egress[2])) == 3);
  REQUIRE(detail::stored_widths(lowered) == std::vector<unsigned>{8, 16, 16, 16, 8, 16, 16, 2, 1});
}

TEST_CASE("A wide range becomes prefixes, and the room reserved grows with them") {
  auto source = detail::start_pipeline({{{"x", FeatureType("u32")}, {"y", FeatureType("u8")}}});
  source.outputs = {{detail::add_field(source, "hit", 1)}};
  source.ingress = {Table{"rules",
                          {{0, MatchKind::range}, {1, MatchKind::range}},
                          {2},
                          {{0}, {1}},
                          {{{{0, 0xffff'ffff, 1, 6}, {1, 0xff, 1, 6}}, 1}},
                          0,
                          10}};
  const auto lowered = detail::lower_to_stages(source, 20);
  const auto& table = std::get<Table>(lowered.ingress[0]);
  REQUIRE(table.keys[0].kind == MatchKind::ternary);
  REQUIRE(table.keys[1].kind == MatchKind::range);
  REQUIRE(table.entries.size() == 4);  // 1, 2-3, 4-5 and 6.
  REQUIRE(table.capacity == 40);
}
