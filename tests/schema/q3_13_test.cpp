#include <cmath>
#include <sstream>

#include <innet/codegen/p4.hpp>
#include <innet/engine/engine.hpp>
#include <innet/mapping/planter.hpp>
#include <innet/pipeline/interpreter.hpp>
#include <innet/verify/describe.hpp>
#include <innet/verify/q3_13.hpp>
#include <innet/verify/verify.hpp>

#include "support/catch.hpp"
#include "support/other_models.hpp"

using namespace innet;
using namespace support;

namespace {

/// From 0 to 8192, so that a value's key is the nearest whole number.
Model q3_13_stump(double threshold, const std::string& field = "") {
  auto tree = stump({"f32"}, threshold);
  tree.schema.features[0] = {"x", FeatureType::q3_13(0, 8192), field};
  return Model(tree);
}

}  // namespace

TEST_CASE("a q3.13 value is scaled, clipped and rounded to even") {
  const auto type = FeatureType::q3_13(-8192, 8192);
  REQUIRE(type.name() == "q3.13");
  REQUIRE(type.width() == 16);
  for (const auto& [value, key] : {std::pair{0.0, 4096U},
                                   {1.0, 4096U},
                                   {1.001, 4097U},
                                   {3.0, 4098U},
                                   {-8192.0, 0U},
                                   {-1e300, 0U},
                                   {-HUGE_VAL, 0U},
                                   {8193.0, 8192U},
                                   {HUGE_VAL, 8192U}}) {
    REQUIRE(type.key(value) == key);
  }
  REQUIRE(!type.key(NAN));
  REQUIRE(type != FeatureType::q3_13(-8192, 8191));
}

TEST_CASE("q3.13 keys stand for ascending values that have those keys") {
  for (const auto& [min, max] :
       {std::pair{0.1, 0.7}, {-3e38, 3e38}, {1e9, 1e9 + 0.25}, {-1e-190, 0.0}}) {
    const auto type = FeatureType::q3_13(min, max);
    REQUIRE(type.value(0) == min);
    for (std::uint32_t key = 1; key <= 8192; ++key) {
      if (type.key(type.value(key)) != key || type.value(key) <= type.value(key - 1)) FAIL(key);
    }
    REQUIRE(type.value(8192) == max);
    REQUIRE(type.value(type.last_key()) == max);
  }
}

TEST_CASE("a q3.13 that could not work is refused") {
  REQUIRE_THROWS_WITH(FeatureType("q3.13"), says("needs a min and a max"));
  for (const double max : {1.0, 0.0, 1e39, HUGE_VAL, std::nan("")}) {
    REQUIRE_THROWS_WITH(FeatureType::q3_13(1, max), says("needs a min below its max"));
  }
  REQUIRE_THROWS_WITH(FeatureType::q3_13(1, 1 + 1e-12), says("cannot make 8192 steps"));
  REQUIRE_THROWS_WITH(detail::validate(Schema{{{"x", FeatureType::q3_13(0, 9), "", {{1, 2}}}}}),
                      says("takes no range"));
  REQUIRE_THROWS_WITH(q3_13_stump(1).predict(Row{NAN}), says("the value is missing"));
  std::ostringstream out;
  REQUIRE_THROWS_WITH(emit_p4(out, planter::encode_based(q3_13_stump(1, "ip.len"))),
                      says("is a q3.13"));
}

TEST_CASE("tables on q3.13 features are proved, and every kernel answers as the model does") {
  for (unsigned seed = 0; seed < 6; ++seed) {
    CAPTURE(seed);
    auto trees = random_ensemble(seed, {.types = {"f32", "f32", "u3"}, .trees = 1 + seed % 3});
    trees.schema.features[0].type = FeatureType::q3_13(-90, 70.1);
    trees.schema.features[1].type = FeatureType::q3_13(-1e5, 1e5);
    const Model model(trees);
    const auto pipeline = planter::encode_based(
        model, {seed % 2 == 0 ? MatchKind::range : MatchKind::ternary, planter::Decision::labels});
    REQUIRE(verify(model, pipeline).status == Verdict::Status::exact);
    REQUIRE(verify(model, planter::encode_based(model)).equivalent());
    REQUIRE(verify(model, planter::direct(model)).equivalent());

    // Whole numbers that are also keys, which a kernel could mistake for an integer feature's.
    Random random(seed);
    std::vector<float> values;
    std::vector<std::uint32_t> expected;
    for (int i = 0; i < 200; ++i) {
      const Row row{1.0 * random.below(100), 1.0 * random.below(100), 1.0 * random.below(8)};
      for (const double value : row) values.push_back(static_cast<float>(value));
      expected.push_back(model.predict(row).label);
    }
    for (const auto kernel : {std::optional<Kernel>(), std::optional(Kernel::portable)}) {
      std::vector<std::uint32_t> labels(expected.size());
      const Engine engine(pipeline, {kernel});
      engine.classify(values, labels);
      REQUIRE(labels == expected);
      REQUIRE_THROWS_WITH(engine.classify(std::array{NAN, 0.0F, 0.0F}), says("is missing"));
    }
  }
}

TEST_CASE("the other models take q3.13 features too") {
  // The second is narrow for its size, so that its values are rounded coarsely.
  const auto with_q3_13 = [](auto form) {
    form.schema.features[0].type = FeatureType::q3_13(-90, 70.1);
    form.schema.features[1].type = FeatureType::q3_13(1e9 - 70.3, 1e9 + 90);
    form.input_steps[1].insert(form.input_steps[1].begin(), {InputStep::Op::add, -1e9});
    return Model(form);
  };
  const auto check = [](const Model& model, const Pipeline& pipeline) {
    const auto verdict = verify(model, pipeline);
    INFO(describe(verdict, pipeline));
    REQUIRE(verdict.equivalent());
    Random random(1);
    for (int i = 0; i < 50; ++i) {
      const Row row{random.between(-100, 100), 1e9 + random.between(-100, 100)};
      REQUIRE(agree(model.predict(row), interpret(pipeline, row),
                    pipeline.epsilon + verdict.source_rounding));
    }
  };
  const Types types{"f32", "f32"};
  for (unsigned seed = 0; seed < 2; ++seed) {
    CAPTURE(seed);
    for (const Model& model :
         {with_q3_13(
              random_linear(seed, types, seed == 0 ? LinearRule::values : LinearRule::argmax)),
          with_q3_13(random_bayes(seed, types)), with_q3_13(random_kmeans(seed, types))}) {
      check(model, planter::lookup_based(model));
    }
  }
  const auto network = with_q3_13(random_network(1, types, {6, 5, 3}));
  check(network, planter::direct(network));

  const auto kmeans = with_q3_13(random_kmeans(1, types));
  planter::EncodeOptions quadtree;
  quadtree.max_entries = 300;
  const auto drawn =
      verify(kmeans, planter::encode_based(kmeans, quadtree), {.effort = 2e6}).drawn.value();
  REQUIRE(drawn.different * 20 < drawn.tried);
}

TEST_CASE("the verifier finds one wrong q3.13 key, and names its value") {
  auto tree = stump({"f32"}, 0.3);
  tree.schema.features[0].type = FeatureType::q3_13(0, 1);
  const auto pipeline = planter::encode_based(Model(tree));
  tree.trees[0].nodes[0].split.thresholds = {0.3001};
  const auto text = describe(verify(Model(tree), pipeline), pipeline);
  REQUIRE_THAT(text, says("on exactly 1 of 8193 inputs"));
  REQUIRE_THAT(text, says("=0.300048828125\n"));
}

TEST_CASE("the rows that rounding or clipping takes across a threshold are counted") {
  REQUIRE(rows_changed_by_q3_13(q3_13_stump(10.2), Row{10, 10.1, 10.3, 10.5, 10.6, 11}) == 2);
  REQUIRE(rows_changed_by_q3_13(q3_13_stump(9000), Row{8500, 9001}) == 1);
  REQUIRE(rows_changed_by_q3_13(Model(stump({"f32"}, 10.2)), Row{10.3}) == 0);
  REQUIRE_THROWS_WITH(rows_changed_by_q3_13(random_model(1, {}), Row{1}), says("not whole rows"));
}
