// Seeded random models of every kind, through every mapper that takes them, the verifier, the
// interpreter, and the engine on every kernel.
#include <innet/engine/engine.hpp>
#include <innet/mapping/fit.hpp>
#include <innet/mapping/headroom.hpp>
#include <innet/mapping/mlnic.hpp>
#include <innet/mapping/nested_ifs.hpp>
#include <innet/mapping/rules.hpp>
#include <innet/verify/verify.hpp>

#include "support/agreement.hpp"
#include "support/cascades.hpp"
#include "support/catch.hpp"

using namespace innet;
using namespace support;

namespace {

MatchKind match_for(unsigned seed) { return seed % 2 == 0 ? MatchKind::range : MatchKind::ternary; }

/// With banks of bit vectors where they suit, and step by step.
void require_every_kernel_gives(const Pipeline& pipeline, const std::vector<Row>& rows) {
  Row batch;
  Row scores;
  std::vector<std::uint32_t> labels;
  for (const Row& row : rows) {
    batch.insert(batch.end(), row.begin(), row.end());
    const auto [label, values, confidence] = interpret(pipeline, row);
    labels.push_back(label);
    scores.insert(scores.end(), values.begin(), values.end());
  }
  for (const Kernel kernel : supported_kernels()) {
    for (const auto memory : {EngineOptions{}.memory, std::size_t{0}}) {
      const Engine engine(pipeline, {kernel, 1, memory});
      Row own_scores(scores.size());
      std::vector<std::uint32_t> own_labels(labels.size());
      scores.empty() ? engine.classify(batch, own_labels) : engine.regress(batch, own_scores);
      REQUIRE(own_scores == scores);
      REQUIRE(own_labels == labels);
    }
  }
}

/// The models' scores are drawn from a continuum, so on these seeds none tie within epsilon.
void require_right(std::string_view mapper, const Model& model, const Pipeline& pipeline) {
  CAPTURE(mapper);
  const auto verdict = verify(model, pipeline);
  REQUIRE(verdict.equivalent());
  const auto rows = varied_rows(pipeline.schema, 150);
  const double allowed = verdict.epsilon + verdict.source_rounding + 1e-12;
  REQUIRE(std::all_of(rows.begin(), rows.end(), [&](const Row& row) {
    return agree(interpret(pipeline, row), model.predict(row), allowed);
  }));
  require_every_kernel_gives(pipeline, rows);
}

Pipeline fitted_to_a_part(const Model& model) {
  return map_to_fit(model, Profile::tofino1().share(0.25)).pipeline;
}

const Types& types_for(unsigned seed) {
  static const Types wide{"f32", "u16", "i32", "u1"};
  return seed / 2 % 2 == 0 ? cascade_types : wide;
}

const Types doubles_and_gaps{"f64", "u32?", "i3?", "u16?"};

}  // namespace

TEST_CASE("random trees go through every mapper, kernel and the verifier") {
  for (unsigned seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    auto shape = shape_for(seed);
    shape.types = types_for(seed / 3);
    shape.depth = 3;
    const auto model = random_model(seed, shape);
    const auto match = match_for(seed / 5);
    require_right("encode", model, planter::encode_based(model, {match}));
    require_right("direct", model, planter::direct(model, {match}));
    require_right("paths", model, mlnic::paths(model, {match}));
    require_right("headroom", model, map_into(reserve_program(model, {}, match), model));
    require_right("fit", model, fitted_to_a_part(model));
    if (shape.rule == TreeRule::values) continue;
    const auto labels = planter::Decision::labels;
    require_right("encode, labels", model, planter::encode_based(model, {match, labels}));
    require_right("direct, labels", model, planter::direct(model, {match, labels}));
    require_right("paths, labels", model, mlnic::paths(model, {match, labels}));
    if (shape.trees == 1) require_right("ifs", model, as_tables(nested_ifs(model)));
  }
}

TEST_CASE("doubles and missing integers go through every mapper, kernel and the verifier") {
  for (unsigned seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    auto shape = shape_for(seed);
    shape.types = doubles_and_gaps;
    shape.depth = 3;
    const auto form = random_ensemble(seed, shape);
    const Model model(form);
    const auto match = match_for(seed / 2);
    const auto require_exact = [&](std::string_view mapper, const Pipeline& pipeline) {
      require_right(mapper, model, pipeline);
      const auto rows = hard_rows(form, 200);
      for (const Row& row : rows)
        REQUIRE(agree(interpret(pipeline, row), model.predict(row), pipeline.epsilon + 1e-12));
      require_every_kernel_gives(pipeline, rows);
    };
    require_exact("encode", planter::encode_based(model, {match}));
    require_exact("direct", planter::direct(model, {match}));
    require_exact("paths", mlnic::paths(model, {match}));
    require_exact("headroom", map_into(reserve_program(model, {}, match), model));
    require_exact("fit", fitted_to_a_part(model));
    if (shape.trees == 1 && shape.rule != TreeRule::values)
      require_exact("ifs", as_tables(nested_ifs(model)));

    const auto sums = random_additive(seed, {"f64", "i12?"});
    require_right("lookup", sums, planter::lookup_based(sums, {match}));
    const Model network(random_network(seed, doubles_and_gaps, {9, 6, 3}));
    require_right("network", network, planter::direct(network, {match}));
  }
}

TEST_CASE("the verifier finds a threshold that is one double out of place") {
  const Model model(stump({"f64"}, 0.3));
  const Model moved(stump({"f64"}, std::nextafter(0.3, 1)));
  for (const auto& pipeline : {planter::encode_based(moved), planter::direct(moved),
                               planter::encode_based(moved, {MatchKind::ternary})}) {
    const auto verdict = verify(model, pipeline);
    REQUIRE(verdict.status == Verdict::Status::differs);
    REQUIRE(verdict.counterexample->row == Row{std::nextafter(0.3, 1)});
    REQUIRE(verdict.counterexample->count == 1);
  }
}

TEST_CASE("the engine takes missing integers among floats") {
  const auto form = random_ensemble(1, {.types = {"u16?", "i7?", "u8"}});
  const auto pipeline = planter::encode_based(Model(form));
  std::vector<float> batch;
  std::vector<std::uint32_t> expected;
  for (const Row& row : hard_rows(form, 301)) {
    for (const double value : row) batch.push_back(static_cast<float>(value));
    expected.push_back(form.predict(row).label);
  }
  for (const Kernel kernel : supported_kernels()) {
    const Engine engine(pipeline, {kernel});
    std::vector<std::uint32_t> labels(expected.size());
    engine.classify(batch, labels);
    REQUIRE(labels == expected);
    // Neither a number that stands for missing in a key, nor NaN in a plain integer, is a value.
    REQUIRE_THROWS_AS(engine.classify(std::array{65536.0F, 0.0F, 0.0F}), Error);
    REQUIRE_THROWS_AS(engine.classify(std::array{0.0F, -65.0F, 0.0F}), Error);
    REQUIRE_THROWS_AS(engine.classify(std::array{0.0F, 0.0F, NAN}), Error);
  }
}

TEST_CASE("random forests that vote go through every kernel and the verifier") {
  for (unsigned seed = 0; seed < 4; ++seed) {
    CAPTURE(seed);
    const auto forest = random_ensemble(seed, {.types = types_for(seed), .depth = 3});
    const auto mapped = [&](planter::Decision decision) {
      return planter::encode_based(Model(forest), {match_for(seed), decision});
    };
    require_right("votes", Model(detail::with_votes(forest)), mapped(planter::Decision::votes));
    require_right("certainty", henna::by_vote(Model(forest)), mapped(planter::Decision::certainty));
  }
}

TEST_CASE("random sums of terms go through every mapper, kernel and the verifier") {
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    const auto model = random_additive(seed, seed < 6 ? cascade_types : Types{"f32", "i12", "u1"});
    require_right("lookup", model, planter::lookup_based(model, {match_for(seed)}));
    if (seed < 6) require_right("fit", model, fitted_to_a_part(model));
  }
}

TEST_CASE("random quadtrees, given room to be exact, go through every kernel and the verifier") {
  for (unsigned seed = 0; seed < 6; ++seed) {
    CAPTURE(seed);
    const auto model = seed % 2 == 0 ? Model(random_kmeans(seed, cascade_types))
                                     : Model(random_neighbours(seed, cascade_types));
    require_right("quadtree", model, planter::encode_based(model, {.max_entries = 1024}));
    const auto profile = Profile::tofino1().share(0.25);
    require_right("fit", model, map_to_fit(model, profile, {.approximate = true}).pipeline);
    if (seed % 2 == 0) continue;
    REQUIRE_THROWS_AS(map_to_fit(model, profile), Error);
    REQUIRE_THROWS_AS(planter::map(model), Error);
  }
}

TEST_CASE("random networks go through every mapper, kernel and the verifier") {
  for (unsigned seed = 0; seed < 6; ++seed) {
    CAPTURE(seed);
    const Model model(random_network(seed, types_for(seed), {3 + 4 * seed, 6, 3}));
    require_right("direct", model, planter::direct(model, {match_for(seed)}));
    require_right("fit", model, fitted_to_a_part(model));
  }
}

TEST_CASE("random cascades go through every mapper, kernel and the verifier") {
  for (unsigned seed = 0; seed < 4; ++seed) {
    CAPTURE(seed);
    const auto model = random_cascade(seed, 2 + seed % 2);
    require_right("henna", model, henna::map(model));
    require_right("fit", model, fitted_to_a_part(model));
  }
}

TEST_CASE("random rule sets, as a table, go through every kernel") {
  for (unsigned seed = 0; seed < 8; ++seed) {
    CAPTURE(seed);
    const auto rules = RuleMaker(some_fields(seed), {20, 30, 15, 33}, seed).rules(20);
    const auto headers = probes(rules, 100, seed);
    const auto words = rules.header_words();
    std::vector<Row> rows;
    for (std::size_t first = 0; first < headers.size(); first += words) {
      rows.emplace_back(headers.data() + first, headers.data() + first + words);
      if (rules.ip_version() != 0) rows.back().push_back(rules.ip_version());
    }
    require_every_kernel_gives(map_rules(rules), rows);
  }
}
