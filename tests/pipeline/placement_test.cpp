#include <innet/mapping/mlnic.hpp>
#include <innet/pipeline/placement.hpp>

#include "support/catch.hpp"
#include "support/wide_tree.hpp"

using namespace innet;
using namespace support;

namespace {

Pipeline wide_paths(unsigned leaves, unsigned features, const std::string& type = "u16") {
  return mlnic::paths(Model(wide_tree(leaves, features, type)));
}

}  // namespace

TEST_CASE("The scheme is the first of the three that fits") {
  using Scheme = Placement::Scheme;
  const auto small = place(wide_paths(120, 3));
  CHECK(small.scheme == Scheme::every_island);
  CHECK(small.engines.size() == 5);
  CHECK(small.copies == 10);
  CHECK(place(wide_paths(60, 10)).copies == 5);
  CHECK(place(wide_paths(60, 11)).scheme == Scheme::one_feature);

  // The shape of the paper's Landsat tree.
  const auto medium = place(wide_paths(256, 36));
  CHECK(medium.scheme == Scheme::one_feature);
  CHECK(medium.engines.size() == 49);
  CHECK(medium.levels == 3);
  CHECK(medium.sends == 1);

  const auto large = place(wide_paths(480, 128));
  CHECK(large.scheme == Scheme::several_features);
  CHECK(large.vector_words == 15);
  CHECK(large.sends == 2);
}

TEST_CASE("A placement keeps within its card, and gives every feature one engine") {
  Random random(5);
  for (unsigned round = 0; round < 40; ++round) {
    CAPTURE(round);
    SmartNic card;
    card.islands = 1 + random.below(5);
    card.engines_per_island = 3 + random.below(10);
    card.signals = 2 + random.below(14);
    card.transfer_words = 12 + random.below(21);
    card.send_words = 2 + 2 * random.below(4);
    const unsigned features = 1 + random.below(50);
    const auto placement = place(wide_paths(features + 1 + random.below(200), features), card);
    const auto& engines = placement.engines;
    REQUIRE(placement.copies * engines.size() <=
            std::size_t{card.islands} * card.engines_per_island);

    std::vector<std::size_t> senders(engines.size());
    std::vector<unsigned> homes(features);
    for (std::size_t e = 1; e < engines.size(); ++e) {
      REQUIRE(engines[e].sends_to < e);
      ++senders[engines[e].sends_to];
      REQUIRE(engines[e].features.empty() != (engines[e].role == Placement::Role::feature));
      for (const auto feature : engines[e].features) ++homes[feature];
    }
    REQUIRE(homes == std::vector(features, 1U));
    const auto most = *std::max_element(senders.begin(), senders.end());
    REQUIRE(most < card.signals);
    REQUIRE(most * std::min<std::size_t>(card.send_words, placement.vector_words) <=
            card.transfer_words);
  }
}

TEST_CASE("Features are shared out by work, not by number") {
  auto pipeline = wide_paths(20, 4);
  const auto busy = detail::add_field(pipeline, "busy", 16);
  pipeline.classes.clear();
  pipeline.outputs.push_back({busy});
  for (unsigned i = 0; i < 100; ++i) {
    pipeline.ingress.emplace_back(
        Alu{Alu::Op::add, busy, Operand::field(i == 0 ? 2 : busy), Operand::field(2)});
  }
  const auto engines = place(pipeline, {.islands = 1, .engines_per_island = 4}).engines;
  CHECK(engines[2].features == std::vector<std::uint32_t>{2});
  CHECK(engines[3].features == std::vector<std::uint32_t>{0, 1, 3});
}

TEST_CASE("What does not fit is refused with the resource and the shortfall") {
  const auto pipeline = wide_paths(480, 8);
  const auto refuses = [&](const SmartNic& card, const std::string& message) {
    REQUIRE_THROWS_WITH(place(pipeline, card), says(message));
  };
  refuses({.islands = 1, .engines_per_island = 2}, "needs 3 engines, 1 more than the 2 available");
  refuses({.signals = 1}, "needs 2 signals for each thread, 1 more than the 1");
  refuses({.transfer_words = 8}, "needs 12 transfer registers on the collector, 4 more than");
  refuses({.local_words = 16}, "needs 15 words of local memory for its vector, 3 more than");
  refuses({.instructions = 100}, "instructions on one engine");
  refuses({.island_words = 0, .external_words = 10}, "words of external memory");
  refuses({.signals = 16}, "the card's signals is 16, not 1 to 15");
  refuses({.chip = "a; b"}, "the card's chip");
  REQUIRE_THROWS_WITH(place(wide_paths(2, 500, "u32")),
                      says("needs 2000 bytes of a packet buffer for its features, 58 more"));
}
