#include <innet/engine/engine.hpp>
#include <innet/mapping/planter.hpp>
#include <innet/pipeline/analysis/comparisons.hpp>
#include <innet/pipeline/interpreter.hpp>
#include <innet/verify/verify.hpp>

#include "support/catch.hpp"
#include "support/other_models.hpp"

using namespace innet;
using namespace support;

namespace {

constexpr planter::EncodeOptions in_few_entries{.match = MatchKind::ternary, .few_entries = true};

}  // namespace

TEST_CASE("feature tables that leave a comparison are smaller, right and proved") {
  unsigned smaller = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Shape shape = shape_for(seed);
    shape.types = seed % 2 == 0 ? Types{"f32", "u32", "i16?"} : Types{"f64", "u16", "u1"};
    shape.depth = 5;
    const auto ensemble = random_ensemble(seed, shape);
    const Model model(ensemble);
    const auto pipeline = planter::encode_based(model, in_few_entries);
    const auto plain = entry_count(planter::encode_based(model, {MatchKind::ternary}));
    REQUIRE(entry_count(pipeline) <= plain);
    if (entry_count(pipeline) < plain / 2) ++smaller;

    const Engine engine(pipeline);
    for (const Row& row : hard_rows(ensemble, 200)) {
      REQUIRE(agree(interpret(pipeline, row), model.predict(row), 1e-5));
      if (shape.rule != TreeRule::values) REQUIRE(engine.classify(row) == model.predict(row).label);
    }
    REQUIRE(verify(model, pipeline, {.effort = 0}).equivalent());
  }
  REQUIRE(smaller > 20);
}

TEST_CASE("a fault in a bound, a comparison or a selection is counted as the interpreter does") {
  unsigned different = 0;
  for (unsigned seed = 0; seed < 30; ++seed) {
    CAPTURE(seed);
    const auto model =
        random_model(seed, {.types = {"u12"}, .trees = 5, .depth = 7, .bushy = true});
    auto pipeline = planter::encode_based(model, in_few_entries);
    if (!detail::fold_comparisons(pipeline)) continue;
    Random random(seed);
    spoil(pipeline, random);
    auto& table = std::get<Table>(pipeline.ingress[0]);
    const auto bound = table.outputs.size() / 2;
    if (seed % 2 == 0) table.actions[table.entries.back().action][bound] ^= 1U << seed % 12;
    std::size_t wrong = 0;
    for (const Row& row : all_rows(model.schema())) {
      if (!agree(interpret(pipeline, row), model.predict(row))) ++wrong;
    }
    if (wrong > 0) ++different;
    const auto verdict = verify(model, pipeline);
    REQUIRE(verdict.equivalent() == (wrong == 0));
    REQUIRE((verdict.counterexample ? verdict.counterexample->count : 0) == wrong);
  }
  REQUIRE(different > 5);
}

TEST_CASE("narrow slices take fewer entries, within the same epsilon") {
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    const auto model = random_additive(seed, {"u16", "i16", "u8"});
    const auto pipeline = planter::lookup_based(model, {.epsilon = 1e-6, .few_entries = true});
    REQUIRE(2 * entry_count(pipeline) < entry_count(planter::lookup_based(model)));
    const auto verdict = verify(model, pipeline, {.effort = 0});
    REQUIRE(verdict.equivalent());
    REQUIRE(verdict.epsilon <= 1e-6);
  }
}
