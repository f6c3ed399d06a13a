#include <innet/driver/predict.hpp>
#include <innet/driver/predict/deep_forests.hpp>
#include <innet/mapping/planter.hpp>

#include "support/engines.hpp"
#include "support/other_models.hpp"

namespace deep_forests_test {

using namespace innet;
using namespace support;

TEST_CASE("a forest that goes straight to a walk answers as its tables do") {
  for (unsigned seed = 0; seed < 48; ++seed) {
    CAPTURE(seed);
    auto shape = shape_for(seed);
    shape.types = seed % 5 < 3 ? Types{"u8?", "f32", "i12", "u1", "u24", "i20?", "u16"}
                               : Types(1 + seed, "f32");
    shape.trees = 2 + seed % 11;
    shape.depth = seed % 6;
    shape.scores = 1 + seed % 13;
    shape.denominator = seed % 7 < 2 ? 3 : 0;  // Sums that tie.
    const Model model = random_model(seed, shape);
    const auto forest = detail::forest_of(model);
    const auto epsilon = seed % 9 == 1 ? std::optional(1e-11) : std::nullopt;
    const auto pipeline = planter::encode_based(model, {.epsilon = epsilon});
    const auto plan = epsilon ? detail::plan_forest(forest, epsilon) : detail::plan_forest(model);
    const auto rows = hard_rows(forest, 75);
    const Expected<float> floats(pipeline, rows);
    const Expected<double> doubles(pipeline, rows);
    for (const Kernel kernel : supported_kernels()) {
      const Engine engine(plan, {kernel});
      floats.check(engine);
      doubles.check(engine);
    }
  }
}

TEST_CASE("a deep forest answers on the host with no tables, unless an option asks for them") {
  const Shape shape{.types = {"f32", "u8", "f32"}, .trees = 13, .depth = 11, .bushy = true};
  const auto forest = random_ensemble(1, shape);
  const Source source{Model(forest), "forest"};
  const Mapped walked = map_for_host(source);
  const Mapped mapped = map_for_host(source, {.mapping = Mapping::encode});
  REQUIRE(!walked.has_tables());
  REQUIRE(mapped.has_tables());
  REQUIRE(map_for_host({random_model(1, {}), "small"}).has_tables());

  const auto rows = flatten<double>(varied_rows(forest.schema, 300));
  std::vector<std::uint32_t> labels;
  std::vector<std::uint32_t> expected;
  Predictor(walked).classify(rows, labels);
  Predictor(mapped).classify(rows, expected);
  REQUIRE(labels == expected);
}

}  // namespace deep_forests_test
