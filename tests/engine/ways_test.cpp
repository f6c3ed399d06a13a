// The ways other than bit vectors and steps: walking trees, adding terms, and answering one row.
#include <cfloat>
#include <set>
#include <thread>

#include <innet/mapping/planter.hpp>

#include "support/allocations.hpp"
#include "support/engines.hpp"
#include "support/other_models.hpp"
#include "support/pipelines.hpp"

using namespace innet;
using namespace support;

namespace {

/// Has some floats lie between two f32s, where they must round as the interpreter rounds them.
std::vector<Row> with_fine_doubles(std::vector<Row> rows, const Schema& schema) {
  Random random(11);
  for (Row& row : rows) {
    for (std::size_t f = 0; f < row.size(); ++f) {
      if (!schema.features[f].type.is_float() || !std::isfinite(row[f])) continue;
      const double halfway = (row[f] + std::nextafter(static_cast<float>(row[f]), FLT_MAX)) / 2;
      const std::array choices{row[f], halfway, std::nextafter(halfway, HUGE_VAL),
                               std::nextafter(halfway, -HUGE_VAL)};
      row[f] = choices.at(random.below(choices.size()));
    }
  }
  return rows;
}

/// Goes through trees on floats alone and on all types, with every rule, as the seed rises.
TreeEnsemble<double> trees_to_walk(unsigned seed) {
  auto shape = shape_for(seed);
  shape.types = seed % 3 == 0 ? Types{"u8?", "f32", "i12", "u1", "u24", "i20?", "u16"}
                              : Types(1 + seed * 7 % 40, "f32");
  shape.trees = seed % 5 < 2 ? 1 : 1 + seed % 19;
  shape.depth = shape.trees == 1 ? seed % 11 : 1 + seed % 4;
  shape.scores = 1 + seed % 13;
  shape.denominator = seed % 7 == 0 ? 2 : 0;
  return random_ensemble(seed, shape);
}

std::vector<Row> rows_to_walk(const TreeEnsemble<double>& ensemble, std::size_t count) {
  return with_fine_doubles(hard_rows(ensemble, count), ensemble.schema);
}

}  // namespace

TEST_CASE("a walk answers as the interpreter does") {
  std::set<std::array<bool, 3>> reached;
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    auto ensemble = trees_to_walk(seed);
    planter::EncodeOptions options{seed % 14 == 2 ? MatchKind::ternary : MatchKind::range};
    if (seed % 6 == 1) options.epsilon = 1e-11;  // Sums of more than 32 bits.
    options.confidence = ensemble.rule == TreeRule::above && seed % 8 == 1;
    if (options.confidence) ensemble.probability = Probability::sigmoid;
    const auto pipeline = planter::encode_based(Model(ensemble), options);
    const auto plan = plan_of(pipeline, Ways::walk);
    check_every_kernel(pipeline, rows_to_walk(ensemble, seed % 10 == 0 ? 531 : 75));
    if (plan.walk)
      reached.insert({plan.walk->reads_values, plan.walk->gives_labels, plan.short_words});
    REQUIRE((plan.walk || plan.sums == 0));
  }
  REQUIRE(reached.size() >= 6);
}

TEST_CASE("tables that were edited are walked only as they now are") {
  std::set<bool> walked;
  for (unsigned seed = 0; seed < 80; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const auto model = random_model(seed, shape_for(seed));
    auto pipeline = planter::encode_based(model);
    for (unsigned edits = 1 + seed % 3; edits > 0; --edits) spoil(pipeline, random);
    detail::for_each_table(pipeline, [&](Table& table) {
      if (table.entries.empty() || table.keys[0].kind != MatchKind::ternary) return;
      const auto any = [&]() -> Entry& {
        return table.entries[random.below(table.entries.size())];
      };
      if (random.below(3) == 0) std::swap(any(), any());
      auto& matches = any().matches;
      if (random.below(4) == 0 && !matches.empty()) matches.erase(matches.begin());
    });
    walked.insert(plan_of(pipeline, Ways::walk).walk.has_value());
    check_every_kernel(pipeline, varied_rows(model.schema(), 100));
  }
  REQUIRE(walked.size() == 2);
}

TEST_CASE("a walk refuses a double that no f32 holds, even one that it does not read") {
  for (const std::size_t width : {2U, 4U, 7U, 33U}) {
    const auto pipeline = planter::encode_based(Model(stump(Types(width, "f32"), 0)));
    const auto plan = plan_of(pipeline, Ways::walk);
    REQUIRE(plan.walk.value().reads_values);
    // The first is too large for an f32, but rounds to one.
    check_every_kernel(pipeline, {Row(width, FLT_MAX * (1 + 1e-9)), Row(width, -HUGE_VAL)});
    for (const Kernel kernel : supported_kernels()) {
      const Engine engine(plan, {kernel});
      std::vector<std::uint32_t> labels(9);
      for (std::size_t at = 0; at < labels.size() * width; ++at) {
        Row values(labels.size() * width);
        values[at] = at % 2 == 0 ? 1e39 : -1e300;
        const auto feature = detail::concat(": feature \"x", at % width, '"');
        REQUIRE_THROWS_WITH(engine.classify(values, labels),
                            says(detail::concat("row ", at / width, feature)));
        const auto row = std::span(values).subspan(at / width * width, width);
        REQUIRE_THROWS_WITH(engine.classify(row), says("row 0" + feature));
      }
    }
  }
}

TEST_CASE("one row is refused as a batch is") {
  const Types types{"u8", "i4", "u16"};
  const std::vector<Row> faults{{256, 0, 0}, {0, -9, 0}, {0, 0, 0.5}, {NAN, 0, 0}};
  for (const auto& pipeline :
       {planter::map(random_model(1, {.types = types, .trees = 1})),
        planter::map(random_model(1, {.types = types})), planter::map(random_additive(0, types))}) {
    for (const Kernel kernel : supported_kernels()) {
      for (const Ways ways : {Ways::banks, Ways::walk}) {
        const Engine engine(plan_of(pipeline, ways), {kernel});
        for (const Row& row : faults) {
          REQUIRE_THROWS_WITH(engine.classify(row), says("row 0: feature"));
          REQUIRE_THROWS_WITH(engine.classify(flatten<float>({row})), says("row 0: feature"));
        }
        REQUIRE_THROWS_WITH(engine.classify(Row{1, 2}), says("not the same number of rows"));
      }
    }
  }
}

TEST_CASE("terms are added as the interpreter adds them") {
  const std::vector<Types> schemas{{"u8", "u1", "i4"},
                                   {"u16", "i12", "u8", "u24", "u1"},
                                   {"f32", "u16", "f32"},
                                   Types(11, "u16"),
                                   Types(9, "f32")};
  std::set<std::array<bool, 2>> reached;
  for (unsigned seed = 0; seed < 42; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const auto model = random_additive(seed, schemas[seed % schemas.size()]);
    planter::LookupOptions options{seed % 4 == 3 ? MatchKind::ternary : MatchKind::range};
    options.slice_bits = 4 + seed % 5;
    if (seed % 7 < 3) options.action_bits = 20;
    if (seed % 5 == 0 && seed % 7 > 2) options.epsilon = 1e-9;    // Sums of more than 32 bits.
    options.confidence = seed % 12 == 4 && !options.action_bits;  // It has tables after the sums.
    auto pipeline = planter::lookup_based(model, options);
    const auto plan = plan_of(pipeline);
    if (plan.terms) reached.insert({plan.terms->numbers.empty(), plan.short_words});
    const auto rows = varied_rows(pipeline.schema, 139);
    check_every_kernel(pipeline, rows);
    for (unsigned edits = 0; edits < 4; ++edits) spoil(pipeline, random);
    check_every_kernel(pipeline, rows);
  }
  CAPTURE(reached);
  REQUIRE(reached.size() == 4);
}

TEST_CASE("a screen leaves close scores to the tables, even tables that were edited") {
  const std::vector<Types> schemas{{"u8", "u1", "i4"},
                                   {"u16", "i12", "u8", "u24", "u1"},
                                   {"f32", "u16", "f32"},
                                   Types(9, "f32")};
  std::size_t sure = 0;
  std::size_t unsure = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    auto form = plain_linear(seed, schemas[seed % schemas.size()], 2 + seed * 3 % 10);
    for (Feature& feature : form.schema.features) {
      if (feature.type.is_float()) feature.range = {seed % 3 == 0 ? -1e4 : -100, 100};
    }
    const Model model(form);
    planter::LookupOptions options;
    if (seed % 5 == 1) options.action_bits = 20;  // The tables are then far from the model.
    auto pipeline = planter::lookup_based(model, options);
    auto rows = rows_near_ties(model, 6);
    for (const Row& row : varied_rows(pipeline.schema, 30)) rows.push_back(row);
    const auto screen = plan_of(pipeline).screen;
    REQUIRE(screen);
    for (const Row& row : rows) {
      const auto label =
          detail::engine::screen_row<detail::engine::Portable>(screen.value(), row.data());
      ++(label == detail::engine::no_label ? unsure : sure);
    }
    check_every_kernel(pipeline, rows);
    Random random(seed);
    spoil(pipeline, random);
    check_every_kernel(pipeline, rows);
  }
  REQUIRE(sure > 500);
  REQUIRE(unsure > 200);
}

TEST_CASE("no way allocates after its first batch") {
  for (const Types& types : {Types{"f32", "f32"}, Types{"u16", "u8"}}) {
    for (const Model& model : {random_model(1, {.types = types, .trees = 1}),
                               random_model(1, {.types = types}), random_additive(0, types)}) {
      const auto pipeline = planter::map(model);
      const auto rows = varied_rows(pipeline.schema, 600);
      const auto floats = flatten<float>(rows);
      const auto doubles = flatten<double>(rows);
      std::vector<std::uint32_t> labels(rows.size());
      for (const Kernel kernel : supported_kernels()) {
        for (const Ways ways : {Ways::cheapest, Ways::walk}) {
          const Engine engine(plan_of(pipeline, ways), {kernel});
          std::size_t made = 0;
          std::thread([&] {
            engine.classify(std::span(floats).first(4), std::span(labels).first(2));
            const auto before = allocations();
            engine.classify(floats, labels);
            engine.classify(doubles, labels);
            engine.classify(std::span(floats).first(2));
            engine.classify(std::span(doubles).first(2));
            made = allocations() - before;
          }).join();
          REQUIRE(made == 0);
        }
      }
    }
  }
}
