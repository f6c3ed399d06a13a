#include <innet/engine/engine.hpp>
#include <innet/io/wire.hpp>
#include <innet/mapping/planter.hpp>
#include <innet/pipeline/interpreter.hpp>
#include <innet/verify/common/judge.hpp>
#include <innet/verify/describe.hpp>
#include <innet/verify/verify.hpp>

#include "support/catch.hpp"
#include "support/other_models.hpp"

namespace {

using innet::planter::lookup_based;
using support::LinearRule;
using support::Types;

/// The rows on which the tables are further from the model than the verdict allows.
std::size_t rows_beyond(const innet::Verdict& verdict, const innet::Model& model,
                        const innet::Pipeline& pipeline, const std::vector<support::Row>& rows) {
  innet::detail::Judge judge(model, pipeline, verdict.epsilon + verdict.source_rounding);
  return static_cast<std::size_t>(std::count_if(
      rows.begin(), rows.end(), [&](const auto& row) { return judge.is_wrong(row); }));
}

unsigned widest_addend(const innet::Pipeline& pipeline) {
  unsigned widest = 0;
  for (const auto* table : innet::detail::tables_of(pipeline)) {
    if (!table->name.starts_with("feature")) continue;
    for (const auto field : table->outputs) widest = std::max(widest, pipeline.fields[field].width);
  }
  return widest;
}

}  // namespace

TEST_CASE("lookup tables give the model's answer on every input of a small domain") {
  for (unsigned seed = 0; seed < 36; ++seed) {
    CAPTURE(seed);
    const auto model = support::random_additive(seed, {"u6", "i4", "u1"});
    const auto pipeline = lookup_based(model, {.slice_bits = seed / 6 % 2 == 0 ? 8U : 2U});
    const auto verdict = innet::verify(model, pipeline, {.effort = 0});
    REQUIRE(verdict.equivalent());
    CHECK(verdict.epsilon <= 5e-6);
    std::size_t wrong = 0;
    for (const auto& row : support::all_rows(model.schema())) {
      if (!support::agree(innet::interpret(pipeline, row), model.predict(row), 1e-6)) ++wrong;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("wide and real features are within the proved epsilon") {
  const std::vector<Types> schemas{{"u16", "i12"}, {"f32", "u8"}, {"u32", "f32"}, {"i32", "u20"}};
  for (unsigned seed = 0; seed < 48; ++seed) {
    CAPTURE(seed);
    const auto model = support::random_additive(seed, schemas[seed / 6 % 4]);
    innet::planter::LookupOptions options;
    options.slice_bits = 5;
    options.match = seed % 2 == 0 ? innet::MatchKind::range : innet::MatchKind::ternary;
    if (seed >= 24 && seed % 4 < 2) options.epsilon = 0.05;
    if (seed >= 24 && seed % 4 >= 2) options.action_bits = 4 + seed % 23;
    const auto pipeline = lookup_based(model, options);
    const auto verdict = innet::verify(model, pipeline, {.effort = 0});
    INFO(innet::describe(verdict, pipeline));
    REQUIRE(verdict.equivalent());
    if (!options.action_bits) CHECK(verdict.epsilon <= options.epsilon.value_or(5e-6));
    CHECK(rows_beyond(verdict, model, pipeline, support::varied_rows(pipeline.schema, 300)) == 0);
  }
}

TEST_CASE("a real feature is right across any range") {
  const std::vector<innet::Feature::Range> ranges{{0, 1},          {-1, 0},      {1000, 1001},
                                                  {-3e-40, 1e-39}, {-250, -0.1}, {2.5, 2.5},
                                                  {0, 0},          {-1e6, 3e7}};
  for (unsigned seed = 0; seed < 2 * ranges.size(); ++seed) {
    CAPTURE(seed);
    auto form = support::random_linear(1, {"f32"}, LinearRule::values);
    form.input_steps[0].clear();
    form.schema.features[0].range = ranges[seed / 2];
    const innet::Model model(form);
    const double epsilon = seed % 2 == 0 ? 1e-5 : 10;
    const auto pipeline = lookup_based(model, {.epsilon = epsilon, .slice_bits = 4});
    const auto verdict = innet::verify(model, pipeline, {.effort = 0});
    INFO(innet::describe(verdict, pipeline));
    REQUIRE(verdict.equivalent());
    for (const auto& row : support::varied_rows(model.schema(), 100)) {
      REQUIRE(support::agree(innet::interpret(pipeline, row), model.predict(row), epsilon));
    }
  }
}

TEST_CASE("an exact tie goes as in the model") {
  innet::KMeans kmeans;
  kmeans.schema = support::schema_of({"u5", "u4"});
  kmeans.classes = {"a", "b", "c", "a again"};
  kmeans.centres.resize(4, 2);
  kmeans.centres << 20, 3, 10, 3, 10, 11, 20, 3;
  auto pairs = support::random_linear(1, {"u5", "u4"}, LinearRule::pairwise);
  pairs.input_steps = {};
  pairs.weights << 1, -2, -1, 2, 3, 0, 0, 0, -1, -1, 1, 1;
  pairs.bias << 0, 4, -30, 0, 20, -20;

  for (const auto& model : {innet::Model(kmeans), innet::Model(pairs)}) {
    const auto pipeline = lookup_based(model, {.epsilon = 0.9, .slice_bits = 3});
    CHECK(innet::verify(model, pipeline, {.effort = 0}).equivalent());
    for (const auto& row : support::all_rows(model.schema())) {
      REQUIRE(innet::interpret(pipeline, row).label == model.predict(row).label);
    }

    // No tie or close score excuses a label whose bits are inverted.
    auto wrong = pipeline;
    const auto label = innet::Operand::field(wrong.outputs[0].field);
    wrong.ingress.emplace_back(innet::Alu{innet::Alu::Op::xnor, wrong.outputs[0].field, label});
    CHECK(innet::verify(model, wrong).counterexample.value().count == 512);
  }

  // Tables for a model in which the second class wins the ties.
  auto nudged = kmeans;
  nudged.centres(1, 0) += 1e-3;
  const auto verdict = innet::verify(innet::Model(kmeans), lookup_based(innet::Model(nudged)));
  CHECK(verdict.counterexample.value().count > 0);
}

TEST_CASE("a steep square gets a range or a refusal, and never a useless epsilon") {
  auto form = support::random_bayes(1, {"u16", "u16"});
  form.input_steps = {};
  form.means << 0, 7, 5, 7, 9, 7;
  form.variances << 1e-9, 1e-9, 4, 1e-9, 9, 1e-9;
  const innet::Model model(form);
  const auto pipeline = lookup_based(model);
  const auto verdict = innet::verify(model, pipeline, {.effort = 0});
  CHECK(verdict.equivalent());
  CHECK(verdict.epsilon < 1e-3);
  CHECK(verdict.narrowed == std::vector<std::size_t>{0});
  CHECK_THAT(innet::describe(verdict, pipeline), says("has none: \"x0\" 0 to "));
  for (int x = 0; x < 50; ++x) {
    CHECK(innet::interpret(pipeline, support::Row{1.0 * x, 60000}).label ==
          model.predict(support::Row{1.0 * x, 7}).label);
  }
  form.schema.features[0].range = {0, 65535};
  CHECK_THROWS_WITH(lookup_based(innet::Model(form)), says("could be off by"));
}

TEST_CASE("action bits are kept to, and by default are the fewest that do") {
  const auto model = support::random_additive(3, {"u16", "u8"});
  for (const unsigned bits : {1U, 8U, 18U, 40U}) {
    CHECK(widest_addend(lookup_based(model, {.action_bits = bits})) == bits);
  }
  const auto pipeline = lookup_based(model, {.epsilon = 1e-3});
  CHECK(pipeline.epsilon <= 1e-3);
  CHECK(lookup_based(model, {.action_bits = widest_addend(pipeline) - 1}).epsilon > 1e-3);
}

TEST_CASE("a model's default mapping is never approximate") {
  const Types types{"u3", "i3"};
  for (const auto& model :
       {support::random_model(1, {}), innet::Model(support::random_kmeans(1, types)),
        innet::Model(support::random_network(1, types, {2, 2}))}) {
    CHECK_FALSE(innet::planter::map(model).approximate);
  }
  CHECK_THROWS_WITH(innet::planter::map(innet::Model(support::random_neighbours(1, types))),
                    says("--mapping encode"));
}

TEST_CASE("a 16-bit feature takes two tables, or three for a square") {
  const auto entries = [](auto form) {
    form.input_steps = {};
    return innet::entry_count(lookup_based(innet::Model(form)));
  };
  CHECK(entries(support::random_kmeans(1, {"u16"})) == 510);
  auto bayes = support::random_bayes(1, {"u16"});
  bayes.variances *= 1e4;
  CHECK(entries(bayes) == 1020);
}

TEST_CASE("a value that the tables cannot hold is refused, not misread") {
  auto form = support::random_linear(1, {"f32"}, LinearRule::argmax);
  form.input_steps = {};
  const innet::Model model(form);
  const auto pipeline = lookup_based(model);
  CHECK(pipeline.schema.features[0].range->max > 1e6);
  CHECK_THROWS_WITH(innet::interpret(pipeline, std::vector{1e30}), says("outside its range"));
  for (const double value : {std::nan(""), HUGE_VAL}) {
    CHECK_THROWS_WITH(innet::interpret(pipeline, std::vector{value}), says("missing or infinite"));
    CHECK_THROWS_WITH(model.predict(std::vector{value}), says("missing or infinite"));
  }
}

TEST_CASE("what the lookup-based mapping cannot do is refused with the reason") {
  const auto model = support::random_additive(0, {"u32", "u16"});
  CHECK_THROWS_WITH(lookup_based(model, {.max_entries = 1000}),
                    says("past the limit of 1000; use fewer slice bits"));
  CHECK_THROWS_WITH(lookup_based(model, {.epsilon = 1e-30}), says("out of reach"));
  CHECK_THROWS_WITH(lookup_based(model, {.epsilon = 0}), says("out of reach"));
  CHECK_THROWS_WITH(lookup_based(model, {.epsilon = 1, .action_bits = 8}), says("not both"));
  CHECK_THROWS_WITH(innet::planter::direct(model), says("use \"lookup\""));
  CHECK_THROWS_WITH(lookup_based(support::random_model(1, {})), says("use \"encode\""));
}

TEST_CASE("the verifier passes no lookup pipeline that is wrong on any input") {
  unsigned refused = 0;
  for (unsigned seed = 0; seed < 240; ++seed) {
    CAPTURE(seed);
    const auto model = support::random_additive(seed, {"u6", "i3"});
    auto pipeline = lookup_based(model, {.epsilon = 0.01, .slice_bits = 3});
    support::Random random(seed);
    support::spoil(pipeline, random);
    const auto rows = support::all_rows(model.schema());
    if (const auto proved = innet::verify(model, pipeline, {.effort = 0}); proved.equivalent()) {
      CHECK(rows_beyond(proved, model, pipeline, rows) == 0);
      continue;
    }
    ++refused;
    auto counted = innet::verify(model, pipeline);
    counted.epsilon = pipeline.epsilon;
    const auto wrong = rows_beyond(counted, model, pipeline, rows);
    CHECK((counted.counterexample ? counted.counterexample->count : 0) == wrong);
  }
  CHECK(refused > 150);
}

TEST_CASE("the verifier passes no fault in the scaling of a real feature") {
  unsigned refused = 0;
  for (unsigned seed = 0; seed < 80; ++seed) {
    CAPTURE(seed);
    auto form = support::random_linear(seed % 4, {"f32"}, LinearRule::values);
    form.schema.features[0].range = {-100, 100};
    const innet::Model model(form);
    auto pipeline = lookup_based(model, {.epsilon = 0.01, .slice_bits = 4});
    support::Random random(seed);
    support::spoil(pipeline, random);
    const auto verdict = innet::verify(model, pipeline, {.effort = 0});
    if (!verdict.equivalent()) {
      ++refused;
    } else {
      CHECK(rows_beyond(verdict, model, pipeline, support::varied_rows(model.schema(), 2000)) == 0);
    }
  }
  CHECK(refused > 50);
}

TEST_CASE("a value that the model fills in is taken beside a range, and its tables are proved") {
  const double missing = std::nan("");
  for (const char* name : {"f32", "f64", "u16", "i16"}) {
    CAPTURE(name);
    innet::LinearModel form;
    form.schema.features = {{"x", innet::FeatureType(name).or_missing(), "", {{10, 90, true}}}};
    form.schema.features[0].absent = innet::Absent::missing;
    form.classes = {"low", "middle", "high"};
    form.weights = Eigen::Vector3d(-1, 0, 1);
    form.bias = Eigen::Vector3d(40, 0, -60);
    form.stairs = {{.values = {{0, 0, 0}}, .missing = {0, 0, 0}, .missing_input = 50}};
    const innet::Model model(form);
    const auto pipeline = lookup_based(model);
    CHECK(innet::verify(model, pipeline, {.effort = 0}).equivalent());

    for (const auto kernel : innet::supported_kernels()) {
      const innet::Engine engine(pipeline, {kernel});
      std::vector<std::uint32_t> labels(4);
      engine.classify(std::vector<double>{10, missing, -missing, 90}, labels);
      CHECK(labels == std::vector<std::uint32_t>{0, 1, 1, 2});
      for (const double outside : {9.0, 91.0, HUGE_VAL})
        CHECK_THROWS(engine.classify(std::vector<double>{10, missing, outside, 90}, labels));
    }

    innet::Schema whole = pipeline.schema;
    whole.features[0].range.reset();
    for (const double x : {9.0, 10.0, 90.0, 91.0, missing}) {
      const auto payload = innet::wire::encode_request(whole, std::vector{x});
      CHECK(innet::wire::decode_request(pipeline.schema, payload).has_value() ==
            (x != 9 && x != 91));
    }

    // These tables differ from the model's only where the value is missing.
    form.stairs[0].missing_input = 90;
    CHECK(!innet::verify(model, lookup_based(innet::Model(form)), {.effort = 0}).equivalent());
  }
}
