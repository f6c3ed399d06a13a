#include <innet/control/diff.hpp>
#include <innet/mapping/headroom.hpp>
#include <innet/models/cascade.hpp>
#include <innet/pipeline/interpreter.hpp>
#include <innet/verify/verify.hpp>

#include "support/catch.hpp"
#include "support/models.hpp"

namespace {
namespace headroom_tests {

using namespace innet;
using support::random_model;
using support::Shape;
using support::TreeRule;

/// So that only a proof can settle a verdict, and no enumeration.
const VerifyOptions by_proof{.effort = 0};

bool agrees_on(const Model& model, const Pipeline& pipeline, const std::vector<support::Row>& rows,
               std::size_t step = 1) {
  for (std::size_t r = 0; r < rows.size(); r += step) {
    if (!support::agree(model.predict(rows[r]), interpret(pipeline, rows[r]), 1e-5)) return false;
  }
  return true;
}

Table& table_named(Pipeline& pipeline, const std::string& name) {
  for (Step& step : pipeline.ingress) {
    if (auto* table = std::get_if<Table>(&step); table && table->name == name) return *table;
  }
  throw std::logic_error(name);
}

TEST_CASE("models of other sizes go into one program, and are proved") {
  const auto rows = support::all_rows(support::schema_of(Shape().types));
  for (unsigned seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Shape shape = support::shape_for(seed);
    shape.trees = 5;
    shape.denominator = seed % 3 == 1 ? 4 : 0;
    Headroom room{.trees = 6, .leaves = 32, .classes = 5, .intervals = 64, .code_bits = {16}};
    if (shape.rule == TreeRule::values) {
      room.classes = 0;
      room.scores = {-8, 8};
    }
    const Model first = random_model(seed, shape);
    const auto program =
        reserve_program(first, room, seed % 7 < 3 ? MatchKind::ternary : MatchKind::range);
    const control::SwitchTables running(map_into(program, first));

    shape.trees = 1 + seed / 4 % 6;
    if (shape.rule == TreeRule::argmax) shape.scores = 2 + seed / 4 % 4;
    const Model next = random_model(seed + 1000, shape);
    const Pipeline pipeline = map_into(program, next);
    CHECK(verify(next, pipeline, by_proof).equivalent());
    CHECK(agrees_on(next, pipeline, rows, 5));
    CHECK(!control::diff(running, pipeline).empty());
  }
}

TEST_CASE("a program with headroom is proved over wide features, and codes of several words") {
  for (unsigned seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    Shape shape = support::shape_for(seed);
    shape.types = {"u32", "f32", "i16"};
    const auto form = support::random_ensemble(seed, shape);
    const Model model(form);
    Headroom room{.trees = seed % 5 == 0 ? 1U : 7U, .code_bits = {130, 64, 20}};
    if (shape.rule != TreeRule::values) room.classes = 4;
    const Pipeline pipeline = map_into(reserve_program(model, room), model);
    CHECK(verify(model, pipeline, by_proof).equivalent());
    CHECK(agrees_on(model, pipeline, support::hard_rows(form, 200)));
  }
}

TEST_CASE("a code that needs a second word goes in the right keys") {
  // Each split of a chain needs a bit of its own.
  auto form = support::stump({"u8", "u8"}, 0);
  auto& nodes = form.trees[0].nodes;
  nodes.clear();
  for (std::uint32_t i = 0; i < 100; ++i) {
    nodes.emplace_back().split = {i == 99 ? 1U : 0U, {2.0 * i}, false, 2 * i + 1, 2 * i + 2};
    nodes.emplace_back().values = {i % 2 == 0 ? -1.0 : 1.0};
  }
  nodes.emplace_back().values = {-1};
  const Model model(form);
  CHECK_THROWS_WITH(map_into(reserve_program(model, {.code_bits = {64}}), model),
                    says("code bits for \"x0\""));
  const Pipeline pipeline = map_into(reserve_program(model, {.trees = 2}), model);
  CHECK(verify(model, pipeline).status == Verdict::Status::exact);
  CHECK(agrees_on(model, pipeline, support::hard_rows(form, 300)));
}

TEST_CASE("what is spare cannot hide a fault from the verifier") {
  const Shape shape{.types = {"u32", "u32", "u16"}, .trees = 3, .bushy = true};
  const Model model = random_model(1, shape);
  Pipeline pipeline = map_into(reserve_program(model, {.trees = 5, .classes = 5}), model);
  REQUIRE(verify(model, pipeline).equivalent());

  constexpr std::uint64_t much = 1U << 30U;
  SECTION("a spare tree adds") { table_named(pipeline, "tree_4").actions[0][1] = much; }
  SECTION("a spare class wins") {
    Table& tree = table_named(pipeline, "tree_1");
    tree.actions[tree.entries[0].action][4] = much;
  }
  SECTION("a tree of the model is empty") { table_named(pipeline, "tree_2").entries.clear(); }
  SECTION("a feature table has lost entries") {
    table_named(pipeline, "feature_0").entries.resize(1);
  }
  SECTION("the last spare class always wins") {
    std::get<Alu>(pipeline.ingress.back()).a = Operand::constant(1);
  }
  const Verdict verdict = verify(model, pipeline);
  REQUIRE(verdict.status == Verdict::Status::differs);
  const auto& row = verdict.counterexample.value().row;
  CHECK(interpret(pipeline, row).label != model.predict(row).label);
}

TEST_CASE("no spoiled program with headroom is proved unless it still answers as its model") {
  const auto rows = support::all_rows(support::schema_of({"u4", "i3", "u1"}));
  std::size_t caught = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    Shape shape = support::shape_for(seed);
    shape.types = {"u4", "i3", "u1"};
    shape.depth = 3;
    shape.denominator = 4;
    const Model model = random_model(seed, shape);
    const Headroom room{
        .trees = 6, .classes = shape.rule == TreeRule::values ? 0U : 4U, .code_bits = {12}};
    Pipeline pipeline = map_into(reserve_program(model, room), model);

    support::Random random(seed);
    const auto tables = detail::tables_of(pipeline).size();
    const auto alus = pipeline.ingress.size() - tables;
    if (seed % 3 != 0) {
      auto& table = std::get<Table>(pipeline.ingress[random.below(tables)]);
      const auto output = random.below(table.outputs.size());
      table.actions[random.below(table.actions.size())][output] ^=
          std::uint64_t{1} << random.below(pipeline.fields[table.outputs[output]].width);
    } else {
      auto& alu = std::get<Alu>(pipeline.ingress[tables + random.below(alus)]);
      if (random.below(2) == 0) {
        std::swap(alu.b, alu.op == Alu::Op::select ? alu.c : alu.a);
      } else {
        alu.a = Operand::constant(random.below(2));
      }
    }
    if (agrees_on(model, pipeline, rows)) continue;
    CHECK(!verify(model, pipeline, by_proof).equivalent());
    ++caught;
  }
  CHECK(caught > 50);
}

TEST_CASE("a model that does not fit is refused with every reason") {
  const Model small = random_model(1, {.trees = 2, .depth = 2});
  const Model large = random_model(1, {.trees = 3, .depth = 6, .scores = 4, .bushy = true});
  const auto program =
      reserve_program(small, {.leaves = 5, .intervals = 6, .code_bits = {3}, .score_bits = 20});
  for (const char* reason : {"needs 3 trees, and there is room for 2", "leaves in a tree",
                             "needs 4 classes, and there is room for 3", "intervals of a feature",
                             "score bits, and there is room for 20", "code bits for \"x0\""}) {
    CHECK_THROWS_WITH(map_into(program, large), says(reason));
  }
  CHECK_THROWS_WITH(map_into(program, random_model(1, {.types = {"u4", "i3", "u1", "u4"}})),
                    says("other features"));
  CHECK_THROWS_WITH(map_into(program, random_model(1, {.rule = TreeRule::at_least, .trees = 2})),
                    says("a tie"));

  const Model regressor = random_model(1, {.rule = TreeRule::values});
  CHECK_THROWS_WITH(map_into(program, regressor), says("it is a regressor"));
  CHECK_THROWS_WITH(map_into(reserve_program(regressor, {.scores = {{0, 0.5}}}), regressor),
                    says("there is room for 0 to 0.5"));
  CHECK_THROWS_WITH(
      map_into(reserve_program(regressor, {.score_bits = 8}, MatchKind::range, 1e-4), regressor),
      says("needs more score bits"));
}

TEST_CASE("headroom refuses a cascade, and room past the limits") {
  const Model stump(support::stump({"u8"}, 3));
  const Model both = cascade(stump, {{stump}, {.classes = {"other"}}});
  CHECK_THROWS_WITH(reserve_program(both), says("not a cascade"));
  CHECK_THROWS_WITH(map_into(reserve_program(stump, {.classes = 3}), both), says("not a cascade"));
  CHECK_THROWS_WITH(reserve_program(stump, {.trees = 50'001}), says("from 1 to 50000"));
  CHECK_THROWS_WITH(reserve_program(stump, {.trees = 5000, .leaves = 5000}),
                    says("past the limit"));
  CHECK_THROWS_WITH(reserve_program(stump, {.code_bits = {4, 4}}), says("for 2 features, not 1"));
}

}  // namespace headroom_tests
}  // namespace
