#include <innet/mapping/planter.hpp>
#include <innet/pipeline/interpreter.hpp>
#include <innet/pipeline/stages.hpp>
#include <innet/verify/describe.hpp>
#include <innet/verify/verify.hpp>

#include "support/catch.hpp"
#include "support/other_models.hpp"

using namespace innet;
using namespace support;

namespace {

std::size_t rows_that_differ(const Model& model, const Pipeline& pipeline,
                             const std::vector<Row>& rows) {
  return static_cast<std::size_t>(std::count_if(rows.begin(), rows.end(), [&](const Row& row) {
    return !agree(interpret(pipeline, row), model.predict(row), 1e-5);
  }));
}

/// Puts a fault in the tables of each model, and compares the verdict with a count over every
/// input.
template <class MakeModel>
void check_faults_are_counted(const MakeModel& make_model, planter::Decision decision) {
  unsigned different = 0;
  for (unsigned seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    const Model model = make_model(seed);
    auto pipeline = planter::direct(model, {.decision = decision});
    Random random(seed);
    spoil(pipeline, random);
    const auto wrong = rows_that_differ(model, pipeline, all_rows(model.schema()));
    if (wrong > 0) {
      ++different;
      CHECK_FALSE(verify(model, pipeline, {.effort = 0}).equivalent());
    }
    const auto verdict = verify(model, pipeline);
    CHECK(verdict.equivalent() == (wrong == 0));
    CHECK((verdict.counterexample ? verdict.counterexample->count : 0) == wrong);
  }
  CHECK(different > 40);
}

}  // namespace

TEST_CASE("a table a level gives the trees' answer, and is proved to") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Shape shape = shape_for(seed);
    if (seed % 2 == 1) shape.types = {"f32", "u32", "i16", "f32"};
    const auto ensemble = random_ensemble(seed, shape);
    const Model model(ensemble);
    const auto pipeline =
        planter::direct(model, {seed % 3 == 0 ? MatchKind::ternary : MatchKind::range});
    CHECK(rows_that_differ(model, pipeline, hard_rows(ensemble, 500)) == 0);
    const auto verdict = verify(model, pipeline, {.effort = 0});
    INFO(describe(verdict, pipeline));
    CHECK(verdict.equivalent());
  }
}

TEST_CASE("trees with a range are proved, and refuse values beyond it") {
  auto ensemble = random_ensemble(2, {.types = {"f32", "u8"}});
  ensemble.schema.features[0].range = {-5, 5};
  const Model model(ensemble);
  for (const auto& pipeline : {planter::direct(model, {.decision = planter::Decision::labels}),
                               planter::encode_based(model)}) {
    CHECK(verify(model, pipeline).equivalent());
    CHECK_THROWS_WITH(interpret(pipeline, Row{6, 0}), says("outside its range, -5 to 5"));
  }
}

TEST_CASE("inputs outside the ranges are in no count") {
  unsigned different = 0;
  for (unsigned seed = 0; seed < 10; ++seed) {
    auto ensemble = random_ensemble(seed, {.types = {"u5", "i4", "u3"}, .trees = 3});
    ensemble.schema.features[0].range = {3, 21};
    ensemble.schema.features[2].range = {5, 6};
    const Model model(ensemble);
    std::vector<Row> rows;
    while (rows.size() < 608) rows.push_back(detail::nth_row(model.schema().features, rows.size()));
    const auto votes = planter::Decision::votes;
    for (const auto& pipeline : {planter::direct(model, {.decision = votes}),
                                 planter::encode_based(model, {.decision = votes})}) {
      const auto wrong = rows_that_differ(model, pipeline, rows);
      different += wrong > 0 ? 1 : 0;
      CHECK_THAT(describe(verify(model, pipeline), pipeline),
                 says(wrong == 0 ? "exact on all inputs within"
                                 : detail::concat("exactly ", wrong, " of 608 inputs")));
    }
  }
  CHECK(different > 5);
}

TEST_CASE("a stump takes one entry and four stages") {
  const Model model(stump({"u16"}, 80));
  const auto pipeline = planter::direct(model);
  CHECK(entry_count(pipeline) == 1);
  CHECK(stage_count(pipeline) == 4);  // The root's table, a comparison, an addition, the leaves.
  CHECK(stage_count(planter::encode_based(model)) == 2);
  CHECK_THROWS_WITH(planter::direct(model, {.max_entries = 0}), says("past the limit of 0"));
}

TEST_CASE("XNOR and popcount give the network's answer, and are proved to") {
  const std::vector<std::vector<unsigned>> shapes{
      {3, 2}, {5, 8, 3}, {30, 70, 5, 4}, {70, 64, 1}, {16, 1, 2}};
  for (unsigned seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    auto network = random_network(seed, {"f32", "u16", "i4", "u1"}, shapes[seed % 5]);
    if (seed % 4 == 0) network.layers[0].bias[0] = seed % 8 == 0 ? 3 : -1000;
    const Model model(network);
    const auto pipeline =
        planter::direct(model, {seed % 2 == 0 ? MatchKind::ternary : MatchKind::range});
    CHECK(rows_that_differ(model, pipeline, varied_rows(model.schema(), 300)) == 0);
    const auto verdict = verify(model, pipeline, {.effort = 0});
    INFO(describe(verdict, pipeline));
    CHECK(verdict.status == Verdict::Status::exact);
  }
}

TEST_CASE("a network's tables are refused when they have too many entries or values") {
  const Model model(random_network(1, {"u16", "f32"}, {5, 2}));
  const auto entries = entry_count(planter::direct(model));
  CHECK(entry_count(planter::direct(model, {.max_entries = entries})) == entries);
  CHECK_THROWS_WITH(planter::direct(model, {.max_entries = entries - 1}), says("past the limit"));
  CHECK_THROWS_WITH(planter::direct(Model(random_network(1, {"f32"}, {100'000, 2}))),
                    says("action parameters"));
}

TEST_CASE("a level whose nodes all compare other features is refused before it is made") {
  constexpr std::uint32_t features = 16'384;  // As many as the nodes of the last level of splits.
  auto ensemble = stump(Types(features, "u16"), 0);
  const auto leaf = ensemble.trees[0].nodes.back();
  auto& nodes = ensemble.trees[0].nodes;
  nodes.clear();
  for (std::uint32_t id = 0; id < 2 * features - 1; ++id) {
    nodes.push_back({{id % features, {100}, false, 2 * id + 1, 2 * id + 2}});
  }
  nodes.resize(4 * std::size_t{features} - 1, leaf);
  CHECK_THROWS_WITH(planter::direct(Model(ensemble)), says("action parameters"));
}

TEST_CASE("the verifier counts the inputs that a fault in a direct mapping changes") {
  const auto trees = [](unsigned seed) {
    return random_model(seed, {.types = {"u4", "i3", "u1"}, .trees = 1 + seed % 3});
  };
  check_faults_are_counted(trees, planter::Decision::sum);
  check_faults_are_counted(trees, planter::Decision::labels);
  check_faults_are_counted(
      [](unsigned seed) {
        return Model(random_network(seed, {"u4", "i3"}, {5, 7, 3}));
      },
      planter::Decision::sum);
}
