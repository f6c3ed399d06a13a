#include <innet/mapping/common/dispatch.hpp>
#include <innet/mapping/fit.hpp>
#include <innet/mapping/search/bounds.hpp>
#include <innet/pipeline/interpreter.hpp>
#include <innet/verify/verify.hpp>

#include "support/cascades.hpp"
#include "support/catch.hpp"

using namespace innet;
using namespace support;

namespace {

/// Keys and codes are narrow, so that even these small models are cut.
detail::Layout random_layout(Random& random) {
  const auto one_of = [&](std::vector<std::size_t> values) {
    return values[random.below(values.size())];
  };
  return {one_of({0, 20, 200}),       one_of({1, 2, 66}),   one_of({0, 1}),
          one_of({0, 0, 0, 100'000}), one_of({0, 0, 0, 1}), one_of({2, 8}),
          one_of({2, 3, 6}),          one_of({1, 2, 128}),  one_of({0, 1})};
}

/// Goes through trees of every rule, models that add terms, networks and cascades.
Model model_to_lay_out(unsigned seed) {
  if (seed % 7 == 4) return random_additive(seed / 7, cascade_types);
  if (seed % 7 == 5) return random_cascade(seed, 2 + seed % 2);
  if (seed % 21 == 6) return Model(random_network(seed, cascade_types, {3, 8, 4}));
  auto shape = shape_for(seed);
  shape.types = cascade_types;
  shape.scores = 3 + seed % 9;
  shape.denominator = seed % 3 == 1 ? 4 : 0;
  return random_model(seed, shape);
}

Pipeline laid_out(const Model& model, const detail::Layout& layout, unsigned seed) {
  Profile profile;
  if (seed % 2 == 1) profile.total_tcam_blocks = 42;  // So that narrow tables become exact.
  FitOptions options;
  if (detail::best_mapping(model) != "direct") options.epsilon = 1e-6;  // A network has none.
  return detail::lay_out(model, profile, layout, options);
}

bool answers_as(const Model& model, const Pipeline& pipeline) {
  const auto rows = all_rows(model.schema());
  return std::all_of(rows.begin(), rows.end(), [&](const Row& row) {
    return agree(interpret(pipeline, row), model.predict(row), pipeline.epsilon + 1e-5);
  });
}

Model bushy_forest(unsigned trees, unsigned depth) {
  return random_model(
      1, {.types = {"u16", "u16", "u8", "u8"}, .trees = trees, .depth = depth, .bushy = true});
}

}  // namespace

TEST_CASE("every layout answers as the model does, and is proved to") {
  Random random(11);
  for (unsigned seed = 0; seed < 84; ++seed) {
    CAPTURE(seed);
    const auto model = model_to_lay_out(seed);
    const auto pipeline = laid_out(model, random_layout(random), seed);
    REQUIRE(answers_as(model, pipeline));
    const auto verdict = verify(model, pipeline);
    CAPTURE(verdict.reason);
    REQUIRE(verdict.equivalent());
    REQUIRE(verdict.reason.empty());  // It was a proof, and not a trial of every input.
  }
}

TEST_CASE("the verifier passes no layout that a fault has changed") {
  Random random(12);
  unsigned changed = 0;
  for (unsigned seed = 0; seed < 120; ++seed) {
    CAPTURE(seed);
    const auto model = model_to_lay_out(seed);
    auto layout = random_layout(random);
    layout.late_decision = 0;
    auto pipeline = laid_out(model, layout, seed);
    for (int n = 0; n < 2; ++n) spoil(pipeline, random);
    if (answers_as(model, pipeline)) continue;
    ++changed;
    REQUIRE_FALSE(verify(model, pipeline).equivalent());
  }
  REQUIRE(changed > 30);
}

TEST_CASE("the search fits a forest whose plain mapping does not") {
  const auto model = bushy_forest(60, 1);
  const auto plain = estimate_fit(planter::map(model), Profile::tofino1());
  REQUIRE_FALSE(plain.fits());
  const auto [pipeline, fit, choices] = map_to_fit(model, Profile::tofino1());
  REQUIRE(fit.fits());
  REQUIRE_FALSE(choices.empty());
  REQUIRE(describe(fit) == describe(estimate_fit(pipeline, Profile::tofino1())));
  REQUIRE(verify(model, pipeline).equivalent());
}

TEST_CASE("a key that is too wide for a stage is cut") {
  Profile narrow;
  narrow.ternary_key_bytes = 4;
  const auto model =
      random_model(1, {.types = Types(8, "u8"), .trees = 1, .depth = 5, .bushy = true});
  const auto whole = estimate_fit(planter::map(model), narrow);
  REQUIRE(whole.shortfall.value().resource == Resource::ternary_key);
  const auto cut = map_to_fit(model, narrow, {.own_mapping = true});
  REQUIRE(cut.fit.fits());
  REQUIRE(verify(model, cut.pipeline).status == Verdict::Status::exact);
}

TEST_CASE("the search keeps to what the caller has chosen") {
  const auto model = bushy_forest(3, 3);
  for (const auto kind : {MatchKind::range, MatchKind::ternary}) {
    const auto fitted = map_to_fit(model, Profile(), {.match = kind});
    for (const Table* table : detail::tables_of(fitted.pipeline)) {
      if (table->name.starts_with("feature")) REQUIRE(table->keys[0].kind == kind);
    }
  }
  REQUIRE_FALSE(map_to_fit(model, Profile().share(0.01)).pipeline.approximate);
  const auto voted = map_to_fit(model, Profile(), {.decision = planter::Decision::certainty});
  REQUIRE(voted.pipeline.approximate);
  for (const Row& row : varied_rows(model.schema(), 50))
    REQUIRE(interpret(voted.pipeline, row).label == henna::by_vote(model).predict(row).label);
  REQUIRE_THROWS_WITH(map_to_fit(random_additive(4, cascade_types), Profile(),
                                 {.decision = planter::Decision::votes}),
                      says("only trees"));
}

TEST_CASE("where nothing fits, the search says what is short") {
  Profile small;
  small.stages = 3;
  const auto fitted = map_to_fit(bushy_forest(4, 3), small);
  REQUIRE_FALSE(fitted.fit.fits());
  REQUIRE_THAT(describe(fitted.fit), says("does not fit tofino1: out of stages in stage 3, by "));
}

TEST_CASE("the lower bounds never pass the estimate, and are of its order") {
  Random random(13);
  unsigned near = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    auto shape = shape_for(seed);
    shape.types = {"u16", "u16", "u8", "u1"};
    shape.trees *= 4;
    const auto model =
        seed % 5 == 0 ? random_additive(seed, shape.types) : random_model(seed, shape);
    auto layout = random_layout(random);
    layout.levels = layout.combinations = 0;
    const FitOptions options;
    detail::Packers packers(options);
    const auto fit = estimate_fit(detail::lay_out(model, Profile(), layout, packers), Profile());
    const auto is_ruled_out = [&](std::size_t divisor) {
      const auto part = [&](Resource resource) { return fit.total(resource).used / divisor; };
      Profile profile{.stages = 1, .tables = part(Resource::tables)};
      profile.ternary_tables = part(Resource::ternary_tables);
      profile.tcam_blocks = part(Resource::tcam);
      profile.ternary_key_bytes = part(Resource::ternary_key);
      profile.action_bytes = part(Resource::action_data);
      const auto terms = detail::ModelAccess::view(model).terms;
      if (!terms)
        return detail::overflow_of_pieces(packers.of(model), profile, layout, {}).has_value();
      const detail::SplitTerms split(*terms, {.slice_bits = detail::to_index(layout.slice_bits)});
      return detail::lacking_for_terms(split, terms->scores(), profile).has_value();
    };
    REQUIRE_FALSE(is_ruled_out(1));
    if (is_ruled_out(8)) ++near;
  }
  REQUIRE(near > 30);
}

TEST_CASE("a model that must fit and is far too large is refused with no search") {
  Profile small;
  small.stages = 6;
  small.ternary_tables = 1;
  REQUIRE_THROWS_WITH(map_to_fit(bushy_forest(40, 9), small, {.must_fit = true}),
                      says("out of ternary tables in every layout, by tree "));
  REQUIRE_THROWS_WITH(map_to_fit(random_additive(0, Types(200, "u16")), small, {.must_fit = true}),
                      says(" in every layout; use fewer"));
  small.stages = 3;
  REQUIRE_THROWS_WITH(
      map_to_fit(bushy_forest(4, 3), small, {.must_fit = true}),
      says(" stage "));  // A small one is searched, which tells where it falls short.
}

TEST_CASE("a profile may limit the TCAM of all stages together") {
  const auto pipeline = planter::map(bushy_forest(3, 3));
  Profile profile;
  profile.total_tcam_blocks = estimate_fit(pipeline, profile).total(Resource::tcam).used;
  REQUIRE(estimate_fit(pipeline, profile).fits());
  --profile.total_tcam_blocks;
  REQUIRE_THAT(describe(estimate_fit(pipeline, profile)),
               says("out of TCAM") && says("by 1 block over all stages"));
}
