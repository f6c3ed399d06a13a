#include <innet/driver/predict.hpp>
#include <innet/driver/predict/linear_screen.hpp>

#include "support/engines.hpp"
#include "support/other_models.hpp"

namespace linear_screen_test {

using namespace innet;
using namespace support;

TEST_CASE("a screen changes no label of a linear model on any numbers") {
  std::size_t with_tables = 0;
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    auto form = plain_linear(seed, Types(1 + seed * 5 % 19, "f64"), 2 + seed * 3 % 10);
    for (auto& steps : form.input_steps) {
      if (seed % 2 == 0) steps[0].operand = 7;
      if (seed % 3 == 0) steps.push_back({InputStep::Op::round_to_f32});
    }
    const Model model(form);
    Mapped mapped = map_for_host({model, "linear"});
    if (seed % 4 == 1) mapped.pipeline = {};
    with_tables += mapped.has_tables() ? 1U : 0U;

    auto rows = rows_near_ties(model, 8);
    for (const double far : {0.0, 1e-300, -1e9, 3e37}) rows.emplace_back(form.features(), far);
    std::vector<std::uint32_t> expected;
    for (const Row& row : rows) {
      const auto& features = mapped.pipeline.schema.features;
      const auto takes = [](const Feature& feature, double x) {
        return detail::valid_key(feature, x).has_value();
      };
      const bool is_in_tables =
          mapped.has_tables() && std::equal(features.begin(), features.end(), row.begin(), takes);
      expected.push_back(
          (is_in_tables ? interpret(mapped.pipeline, row) : model.predict(row)).label);
    }
    for (const Kernel kernel : supported_kernels()) {
      Predictor predictor(mapped, Origin::rows, {kernel});
      REQUIRE(detail::LinearScreen::of(mapped, predictor.schema(), kernel));
      std::vector<std::uint32_t> labels;
      auto values = flatten<double>(rows);
      predictor.classify(values, labels);
      REQUIRE(labels == expected);
      for (const double wrong : {HUGE_VAL, std::nan(""), -1e39}) {
        values.back() = wrong;
        REQUIRE_THROWS_WITH(predictor.classify(values, labels), says("feature"));
      }
    }
  }
  REQUIRE(with_tables > 0);
}

}  // namespace linear_screen_test
