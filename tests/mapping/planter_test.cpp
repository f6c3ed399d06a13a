#include <innet/mapping/planter.hpp>
#include <innet/pipeline/analysis/validate.hpp>
#include <innet/pipeline/interpreter.hpp>

#include "support/catch.hpp"
#include "support/every_step.hpp"
#include "support/models.hpp"

using namespace innet;
using namespace support;
using planter::Decision;

namespace {

std::size_t disagreements(const Model& model, const Pipeline& pipeline,
                          const std::vector<Row>& rows) {
  detail::validate(pipeline);
  return static_cast<std::size_t>(std::count_if(rows.begin(), rows.end(), [&](const Row& row) {
    return !agree(model.predict(row), interpret(pipeline, row), 2e-6);
  }));
}

}  // namespace

TEST_CASE("the interpreter does what each step is defined to do") {
  const auto pipeline = every_step();
  // The key of b is b + 64, and that of 1.0 is its bits with the top one set.
  REQUIRE(interpret(pipeline, Row{0x019, 0, 1}).values ==
          Row{1, 1, 1, 89, 1, 0xbf80'0000, 0, 0x3fa6, 3, 6, 200, 3});
  REQUIRE(interpret(pipeline, Row{0xfff, -1, 0}).values ==
          Row{2, 0, 2, 62, 0, 0x8000'0000, 63, 0x303f, 12, 0, 0x1ff8, 31});
  REQUIRE(interpret(pipeline, Row{0, -64, 0}).values ==
          Row{0, 2, 0, 0, 0, 3, 0, 0x3fff, 0, 15, 0, 0});
}

TEST_CASE("random models keep their answer on every input") {
  for (unsigned seed = 0; seed < 80; ++seed) {
    CAPTURE(seed);
    const auto model = random_model(seed, shape_for(seed));
    const auto rows = all_rows(model.schema());
    for (const auto match : {MatchKind::range, MatchKind::ternary}) {
      REQUIRE(disagreements(model, planter::encode_based(model, {match}), rows) == 0);
    }
    if (model.classes().empty()) continue;
    const auto labels = planter::encode_based(model, {.decision = Decision::labels});
    REQUIRE(disagreements(model, labels, rows) == 0);
  }
}

TEST_CASE("wide and real features keep their answer beside every threshold") {
  for (unsigned seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    auto shape = shape_for(seed);
    shape.types = {"f32", "u32", "i32", "u16", "f32"};
    shape.depth = 7;
    const auto ensemble = random_ensemble(seed, shape);
    const Model model(ensemble);
    const auto match = seed % 3 == 0 ? MatchKind::ternary : MatchKind::range;
    REQUIRE(disagreements(model, planter::encode_based(model, {match}), hard_rows(ensemble, 400)) ==
            0);
  }
}

TEST_CASE("an exact tie goes as in the model, though thirds do not round evenly") {
  std::size_t ties = 0;
  for (unsigned seed = 0; seed < 30; ++seed) {
    const auto ensemble = random_ensemble(
        seed, {.rule = static_cast<TreeRule>(seed % 3), .trees = 6, .denominator = 3});
    const auto pipeline = planter::encode_based(Model(ensemble));
    for (const Row& row : all_rows(ensemble.schema)) {
      auto thirds = ensemble.sums(row);
      for (double& sum : thirds) sum = std::round(sum * 3);
      const double best = *std::max_element(thirds.begin(), thirds.end());
      ties += (thirds.size() == 1 ? best == 0 : std::count(thirds.begin(), thirds.end(), best) > 1)
                  ? 1U
                  : 0U;
      if (interpret(pipeline, row).label != ensemble.label(thirds)) FAIL("seed " << seed);
    }
  }
  REQUIRE(ties > 1000);
}

TEST_CASE("a threshold follows the library's cast to float") {
  auto ensemble = stump({"u32"}, 16'777'216);
  REQUIRE(interpret(planter::encode_based(Model(ensemble)), Row{16'777'217}).label == 1);
  ensemble.input_steps = {{{InputStep::Op::round_to_f32}}};
  const auto pipeline = planter::encode_based(Model(ensemble));
  REQUIRE(interpret(pipeline, Row{16'777'217}).label == 0);
  REQUIRE(interpret(pipeline, Row{16'777'218}).label == 1);
}

TEST_CASE("votes give the majority's class, and a tie to the first") {
  const auto ensemble = random_ensemble(5, {.trees = 5});
  const auto pipeline = planter::encode_based(Model(ensemble), {.decision = Decision::votes});
  const auto first_best = [](const auto& values) {
    return static_cast<std::size_t>(std::max_element(values.begin(), values.end()) -
                                    values.begin());
  };
  for (const Row& row : all_rows(ensemble.schema)) {
    std::array<int, 3> votes{};
    for (const auto& tree : ensemble.trees) ++votes.at(first_best(tree.leaf(row).values));
    REQUIRE(interpret(pipeline, row).label == first_best(votes));
  }
}

TEST_CASE("options that do not suit the model are refused") {
  const auto large =
      random_model(1, {.types = {"f32", "f32", "f32", "f32"}, .trees = 60, .depth = 6});
  REQUIRE_THROWS_WITH(planter::encode_based(large, {.decision = Decision::labels}),
                      says("combinations"));
  REQUIRE_THROWS_WITH(planter::encode_based(large, {.epsilon = 1e-30}), says("out of reach"));
  REQUIRE_THROWS_WITH(planter::encode_based(large, {MatchKind::exact}), says("range or ternary"));
  const auto boosted = random_model(1, {.vector_leaves = false});
  REQUIRE_THROWS_WITH(planter::encode_based(boosted, {.decision = Decision::votes}),
                      says("forest"));
  const auto regressor = random_model(1, {.rule = TreeRule::values});
  REQUIRE_THROWS_WITH(planter::encode_based(regressor, {.decision = Decision::labels}),
                      says("classifier"));
}

TEST_CASE("a larger epsilon is met with narrower fields") {
  const auto model = random_model(1, {.rule = TreeRule::values, .trees = 20, .scores = 1});
  unsigned width_before = 65;
  for (const double epsilon : {1e-9, 1e-4, 1e-1}) {
    const auto pipeline = planter::encode_based(model, {.epsilon = epsilon});
    REQUIRE(pipeline.epsilon <= epsilon);
    for (const Row& row : all_rows(model.schema())) {
      if (!agree(model.predict(row), interpret(pipeline, row), epsilon)) FAIL(epsilon);
    }
    const auto width = pipeline.fields[pipeline.outputs[0].field].width;
    REQUIRE(width < std::exchange(width_before, width));
  }
}

TEST_CASE("trees stop sharing feature tables before those grow with the square") {
  const Shape shape{.types = {"f32", "f32"}, .trees = 700, .depth = 6, .scores = 2, .bushy = true};
  const auto ensemble = random_ensemble(1, shape);
  const Model model(ensemble);
  const auto pipeline = planter::encode_based(model);
  REQUIRE(detail::tables_of(pipeline).size() > 700 + 2);
  REQUIRE(disagreements(model, pipeline, hard_rows(ensemble, 50)) == 0);
}

TEST_CASE("a tree as deep as the limit maps, and a deeper one is refused") {
  const auto chain = [](std::uint32_t depth) {
    auto ensemble = stump({"u16"}, 0);
    auto& nodes = ensemble.trees[0].nodes;
    nodes.clear();
    for (std::uint32_t i = 0; i < depth; ++i) {
      nodes.push_back({{0, {1.0 * i}, false, 2 * i + 1, 2 * i + 2}});
      nodes.emplace_back().values = {i % 2 - 0.5};
    }
    nodes.emplace_back().values = {1};
    return Model(ensemble);
  };
  const auto pipeline = planter::encode_based(chain(2048));
  REQUIRE(interpret(pipeline, Row{2045}).label == 1);
  REQUIRE(interpret(pipeline, Row{2046}).label == 0);
  REQUIRE_THROWS_WITH(chain(2049), says("limit of 2048 levels"));
  REQUIRE_THROWS_WITH(chain(65'535), says("limit of 2048 levels"));
  REQUIRE_THROWS_WITH(chain(100'000), says("limit of 131071 nodes"));
}

TEST_CASE("a model that is built in C++ is held to the limits on a file's") {
  auto ensemble = stump({"u8"}, 0);
  ensemble.trees.resize(50'001);
  REQUIRE_THROWS_WITH(Model(ensemble), says("limit of 50000 trees"));
  ensemble.bias.resize(4'097);
  REQUIRE_THROWS_WITH(Model(ensemble), says("limit of 4096 classes"));
  REQUIRE_THROWS_WITH(Model(stump(std::vector<std::string>(16'385, "u8"), 0)),
                      says("limit of 16384 features"));
}
