#include <innet/engine/detail/make_plan.hpp>
#include <innet/engine/engine.hpp>
#include <innet/mapping/mlnic.hpp>
#include <innet/verify/describe.hpp>
#include <innet/verify/trees/path_search.hpp>
#include <innet/verify/verify.hpp>

#include "support/catch.hpp"
#include "support/other_models.hpp"
#include "support/wide_tree.hpp"

using namespace innet;
using namespace support;

namespace {

/// Faults in the steps between the tables, which `spoil` does not make.
void spoil_search(Pipeline& pipeline, Random& random) {
  auto& steps = pipeline.ingress;
  const auto at = random.below(steps.size());
  auto* alu = std::get_if<Alu>(&steps[at]);
  const auto any_field = [&] { return random.below(pipeline.fields.size()); };
  const auto choice = random.below(6);
  if (alu == nullptr) return spoil(pipeline, random);
  if (choice == 0) alu->op = static_cast<Alu::Op>(random.below(7));
  if (choice == 1) alu->target = any_field();
  if (choice == 2) alu->a = Operand::field(any_field());
  if (choice == 3) std::swap(alu->b, alu->c);
  if (choice == 4) pipeline.fields[alu->target].width -= 1;
  if (choice == 5) steps.erase(steps.begin() + at);
}

bool is_well_formed(const Pipeline& pipeline) {
  try {
    detail::validate(pipeline);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

TEST_CASE("The path mapping is proved, and decides as the encode-based one") {
  for (unsigned seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    const auto model = random_model(seed, shape_for(seed));
    const auto pipeline = mlnic::paths(model, {seed % 2 ? MatchKind::ternary : MatchKind::range});
    const auto encoded = planter::encode_based(model);
    REQUIRE(verify(model, pipeline, {.effort = 0}).equivalent());
    const auto rows = varied_rows(model.schema(), 100);
    REQUIRE(std::all_of(rows.begin(), rows.end(), [&](const Row& row) {
      return agree(interpret(pipeline, row), interpret(encoded, row));
    }));
  }
}

TEST_CASE("Every mapping of trees takes every decision") {
  for (const auto decision : {planter::Decision::labels, planter::Decision::votes}) {
    const auto model = random_model(1, {.trees = 3});
    const auto encoded = planter::encode_based(model, {.decision = decision});
    const auto expected = describe(verify(model, encoded), encoded);
    for (const auto& pipeline : {mlnic::paths(model, {.decision = decision}),
                                 planter::direct(model, {.decision = decision})}) {
      const auto text = describe(verify(model, pipeline), pipeline);
      CHECK(text.substr(0, text.find('\n')) == expected.substr(0, expected.find('\n')));
      for (const Row& row : varied_rows(model.schema(), 100)) {
        REQUIRE(interpret(pipeline, row).label == interpret(encoded, row).label);
      }
    }
  }
}

TEST_CASE("Path vectors of several words reach every leaf") {
  for (const unsigned leaves : {1U, 2U, 64U, 65U, 129U, 480U}) {
    CAPTURE(leaves);
    const auto tree = wide_tree(leaves, 5);
    const Model model(tree);
    const auto pipeline = mlnic::paths(model);
    REQUIRE(verify(model, pipeline).status == Verdict::Status::exact);
    REQUIRE(detail::engine::make_plan(pipeline, EngineOptions{}.memory).sums > 0);
    const Engine engine(pipeline);
    const auto rows = corners_of_leaves(tree);
    REQUIRE(std::all_of(rows.begin(), rows.end(), [&](const Row& row) {
      const auto label = model.predict(row).label;
      return interpret(pipeline, row).label == label && engine.classify(row) == label;
    }));
  }
}

TEST_CASE("A faulty path pipeline is restated faithfully, and never proved") {
  const Model model(wide_tree(140, 2, "u4"));
  const auto right = mlnic::paths(model);
  const auto rows = all_rows(model.schema());
  Random random(1);
  unsigned restated_faults = 0;
  for (unsigned round = 0; round < 150; ++round) {
    CAPTURE(round);
    Pipeline pipeline = right;
    spoil_search(pipeline, random);
    if (!is_well_formed(pipeline)) continue;
    const auto restated = detail::restate_searches(detail::Dataflow(pipeline));
    bool wrong = false;
    bool faithful = true;
    for (const Row& row : rows) {
      const auto label = interpret(pipeline, row).label;
      wrong = wrong || label != model.predict(row).label;
      faithful = faithful && (!restated || interpret(*restated, row).label == label);
    }
    REQUIRE(faithful);
    REQUIRE(verify(model, pipeline).equivalent() == !wrong);
    restated_faults += wrong && restated ? 1U : 0U;
  }
  REQUIRE(restated_faults > 10);
}

TEST_CASE("The path mapping takes only trees") {
  REQUIRE_THROWS_WITH(mlnic::paths(random_additive(4, {"u8"})), says("use \"lookup\""));
}
