#include <innet/mapping/henna.hpp>
#include <innet/pipeline/estimate.hpp>

#include "support/cascades.hpp"
#include "support/catch.hpp"

using namespace innet;
using namespace support;

namespace {

constexpr std::size_t tcam_rows = 512;
constexpr std::size_t for_the_driver = 2;  ///< Rows of each table.

/// One table with room for `entries`, whose keys are features of `types`.
Pipeline one_table(const Types& types, MatchKind kind, std::size_t entries, unsigned output = 1) {
  Pipeline pipeline = detail::start_pipeline(schema_of(types));
  Table table{"only"};
  for (FieldId f = 0; f < types.size(); ++f) table.keys.push_back({f, kind});
  table.outputs = {detail::add_field(pipeline, "out", output)};
  table.actions = {{0}};
  table.capacity = entries;
  pipeline.outputs = {{table.outputs[0]}};
  pipeline.ingress.emplace_back(std::move(table));
  return pipeline;
}

/// Steps in each section, each of which needs the one before.
Pipeline chain_of_steps(unsigned ingress, unsigned egress) {
  Pipeline pipeline = detail::start_pipeline(schema_of({"u8"}));
  FieldId last = 0;
  for (unsigned n = 0; n < ingress + egress; ++n) {
    const auto next = detail::add_field(pipeline, detail::concat("step_", n), 8);
    (n < ingress ? pipeline.ingress : pipeline.egress)
        .emplace_back(Alu{Alu::Op::xnor, next, Operand::field(last), Operand::constant(1)});
    last = next;
  }
  pipeline.outputs = {{last}};
  return pipeline;
}

std::size_t used_on_tofino(const Pipeline& pipeline, Resource resource) {
  return estimate_fit(pipeline, Profile::tofino1()).total(resource).used;
}

}  // namespace

TEST_CASE("TCAM is counted in blocks of 512 rows, one of them wide for each 5 bytes") {
  const auto blocks = [](std::size_t bytes, std::size_t entries) {
    return used_on_tofino(one_table(Types(bytes, "u8"), MatchKind::ternary, entries),
                          Resource::tcam);
  };
  REQUIRE(blocks(1, 510) == 1);
  REQUIRE(blocks(1, 511) == 2);
  REQUIRE(blocks(5, 1) == 1);
  REQUIRE(blocks(8, 1) == 2);
  REQUIRE(blocks(10, 1) == 3);  // The compiler may leave no nibble for the version.
  REQUIRE(blocks(15, 1) == 3);
  REQUIRE(blocks(58, 1022) == 24);
  // Four nibbles take up to seven rows an entry.
  REQUIRE(used_on_tofino(one_table({"u16"}, MatchKind::range, 73), Resource::tcam) == 1);
  REQUIRE(used_on_tofino(one_table({"u16"}, MatchKind::range, 74), Resource::tcam) == 2);
  REQUIRE(used_on_tofino(one_table({"u16"}, MatchKind::range, 1), Resource::ternary_key) == 4);
}

TEST_CASE("an exact table takes SRAM and no TCAM") {
  const auto wide = one_table({"u32"}, MatchKind::exact, 30'720);
  REQUIRE(used_on_tofino(wide, Resource::tcam) == 0);
  REQUIRE(used_on_tofino(wide, Resource::sram) == 15);  // Two entries a row.
  REQUIRE(used_on_tofino(one_table({"u32"}, MatchKind::exact, 1), Resource::sram) == 4);
  REQUIRE(used_on_tofino(one_table({"u8"}, MatchKind::exact, 256), Resource::sram) == 1);
  REQUIRE(used_on_tofino(one_table({"u8"}, MatchKind::exact, 256, 33), Resource::sram) == 2);
}

TEST_CASE("a long table goes on in the next stage") {
  const auto fit = estimate_fit(
      one_table({"u32"}, MatchKind::ternary, 30 * tcam_rows - for_the_driver), Profile());
  REQUIRE(fit.fits());
  REQUIRE(fit.stages.at(1).items.at(0).tcam_blocks == 24);
  REQUIRE(fit.stages.at(2).items.at(0).entries == 6 * tcam_rows - for_the_driver);
  REQUIRE_THAT(
      describe(fit),
      says("by estimate it fits tofino1: 4 of 12 stages, 30 of 288 blocks of TCAM, 2 of 960 "
           "blocks of SRAM, "));
}

TEST_CASE("a step waits for its inputs, and egress begins at the first stage again") {
  REQUIRE(used_on_tofino(chain_of_steps(10, 0), Resource::stages) == 12);
  REQUIRE(estimate_fit(chain_of_steps(11, 10), Profile::tofino1()).fits());
  REQUIRE(
      describe(estimate_fit(chain_of_steps(13, 0), Profile::tofino1())) ==
      "by estimate it does not fit tofino1: out of stages in stage 12, by 3 stages, at step_11; "
      "use fewer trees or classes");
  REQUIRE(estimate_fit(chain_of_steps(13, 0), Profile::tofino2()).fits());
  REQUIRE(estimate_fit(chain_of_steps(500, 0), Profile::bmv2()).fits());
}

TEST_CASE("a shortfall names the resource, the stage and the excess") {
  const auto shortfall = [](const Pipeline& pipeline, const Profile& profile) {
    const auto own = estimate_fit(pipeline, profile).shortfall.value();
    return std::tuple(own.resource, own.stage, own.excess);
  };
  REQUIRE(shortfall(one_table(Types(17, "u32"), MatchKind::ternary, 1), Profile()) ==
          std::tuple(Resource::ternary_key, 1, 2));
  REQUIRE(shortfall(one_table({"u32"}, MatchKind::ternary, 300 * tcam_rows - for_the_driver),
                    Profile()) == std::tuple(Resource::tcam, 11, 12));
  REQUIRE_THAT(
      describe(estimate_fit(
          one_table({"u32"}, MatchKind::ternary, 300 * tcam_rows - for_the_driver), Profile())),
      says("out of TCAM after stage 11, by 12 blocks over all stages"));
  Profile few;
  few.containers_32 = 0;  // The key must stay whole, and narrower containers cannot hold it.
  REQUIRE(shortfall(one_table({"u32"}, MatchKind::ternary, 1), few) ==
          std::tuple(Resource::header_vector, 2, 32));
}

TEST_CASE("a share keeps the stages and divides the rest") {
  const auto half = Profile::tofino1().share(0.5);
  REQUIRE(half.name == "50% of tofino1");
  REQUIRE(std::tuple(half.stages, half.tcam_blocks, half.ternary_key_bytes, half.range_bits) ==
          std::tuple(12, 12, 33, 20));
  REQUIRE(Profile::tofino1().share(0.1).ternary_tables == 1);
  REQUIRE(Profile::bmv2().share(0.5).tables == Profile::unlimited);
  for (const double bad : {0.0, 1.5, std::nan("")})
    REQUIRE_THROWS_WITH(Profile().share(bad), says("a share must be"));
}

TEST_CASE("what fits is within every stage's limits") {
  Profile tight = Profile().share(0.25);
  tight.stages = 200;
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    const auto pipeline = henna::map(random_cascade(seed));
    const auto fit = estimate_fit(pipeline, tight);
    for (const auto& stage : fit.stages) {
      for (const auto& use : stage.uses) REQUIRE(use.used <= use.available);
    }
  }
}
