#include <innet/classify/abv.hpp>
#include <innet/classify/cost_model.hpp>

#include "support/agreement.hpp"

using namespace innet;
using namespace support;

namespace {

RuleSet table_one() {
  const auto prefix = [](const std::string& bits) {
    return Condition::prefix(std::stoul(bits, nullptr, 2) << (4 - bits.size()),
                             static_cast<unsigned>(bits.size()));
  };
  const std::array sources{"00", "00", "10", "11", "0", "0", "0", "1", "1", "11", "10"};
  const std::array destinations{"00", "01", "11", "10", "10", "11", "0", "01", "0", "0", "10"};
  RuleSet rules({{"source", 4}, {"destination", 4}});
  for (std::size_t r = 0; r < sources.size(); ++r) {
    rules.add({prefix(sources[r]), prefix(destinations[r])});
  }
  return rules;
}

std::string first_bits(std::uint64_t word, unsigned count) {
  std::string text;
  for (unsigned bit = 0; bit < count; ++bit) text += (word >> bit & 1U) != 0 ? '1' : '0';
  return text;
}

}  // namespace

TEST_CASE("The paper's Table 1 gives the paper's vectors and answer") {
  const abv::Classifier classifier(table_one(), {.aggregation = 4});
  const Words packet{0b0010, 0b0100};
  CHECK(classifier.classify(packet) == 1);

  const auto image = detail::classify::Exported<abv::Classifier>::image(classifier);
  const detail::classify::AbvView view{{image->data()}};
  const auto& tries = view.at<detail::classify::AbvTables>(0)->tries;
  const auto* const source = view.vectors(tries[0], packet.data());
  const auto* const destination = view.vectors(tries[1], packet.data());
  CHECK(first_bits(source[0], 3) == "110");
  CHECK(first_bits(source[1], 11) == "11001110000");
  CHECK(first_bits(destination[0], 3) == "111");
  CHECK(first_bits(destination[1], 11) == "01000011110");
}

TEST_CASE("The paper's classifier agrees with a linear scan at any aggregation size") {
  constexpr std::array sizes{1U, 4U, 10U, 64U, 100U, ~0U, 7U};
  for (std::uint64_t seed = 0; seed < 42; ++seed) {
    CAPTURE(seed);
    const auto rules = seed == 0 ? RuleSet() : some_rules(seed, 300);
    if (rules.fields().size() < 2) continue;
    const auto headers = probes(rules, 400, seed);
    const abv::Classifier classifier(rules, {sizes[seed % sizes.size()]});
    CHECK(batch_answers(classifier, rules, headers) == linear_scan(rules, headers));
  }
}

TEST_CASE("The paper's classifier refuses what it cannot hold") {
  CHECK_THROWS_WITH(abv::Classifier(RuleSet({{"a", 8}})), says("two fields"));
  CHECK_THROWS_WITH(abv::Classifier(table_one(), {0}), says("aggregation"));
  CHECK_THROWS_WITH(abv::Classifier(table_one(), {.memory = 100}), says("100 are allowed"));
}

TEST_CASE("The cost model is the paper's equations") {
  // A packet takes 2 * (10 + ceil(1024 / 320) + 1024) steps, and 4,096 packets take two rounds.
  const auto cost = abv::cost({1'024, 4'096});
  CHECK(cost.reads == 2'076);
  CHECK(cost.sequential == 4'096 * 2'076);
  CHECK(cost.parallel == 2 * 2'076 * 100);
  CHECK(cost.speedup == 20.48);
  // With memory's latency hidden, the cores bound it.
  CHECK(abv::cost({1'024, 3'072}, {.latency = 1}).speedup == 384);
  CHECK(abv::cost({1'024, 1}, {.latency = 1, .chunk_bits = 128}).reads == 2'070);
  CHECK_THROWS_WITH(abv::cost({0, 1}), says("below 1"));
}
