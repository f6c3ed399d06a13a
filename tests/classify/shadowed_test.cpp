#include <innet/classify/shadowed.hpp>

#include "support/agreement.hpp"

using namespace innet;
using namespace support;

TEST_CASE("A rule is shadowed by one earlier rule, or by several together") {
  RuleSet rules({{"wide", 128}});
  const Uint128 half = Uint128{1} << 127U;
  rules.add({Condition::range(5, half + 7)});
  rules.add({Condition::exactly(half)});
  rules.add({Condition::range(half + 9, ~Uint128{0})});
  rules.add({Condition::prefix(half, 1)});  // It has one value left.
  rules.add({Condition::range(6, ~Uint128{0})});
  rules.add({Condition::any()});
  const auto found = find_shadowed(rules);
  CHECK(found.shadowed == Answers{1, 4});
  CHECK(found.undecided.empty());

  const auto hasty = find_shadowed(rules, 1);
  CHECK(hasty.shadowed == Answers{1});
  CHECK(hasty.undecided == Answers{3, 4});
}

TEST_CASE("Every copy of a rule after the first is shadowed") {
  RuleSet rules({{"port", 16}});
  for (int i = 0; i < 2'000; ++i) rules.add({Condition::range(5, 9)});
  CHECK(find_shadowed(rules).shadowed.size() == 1'999);
}

TEST_CASE("The shadowed rules are those that win for no header") {
  Words every_header;
  for (std::uint32_t i = 0; i < 4'096; ++i) {
    every_header.insert(every_header.end(), {i % 32, i / 32 % 16, i / 512});
  }
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const auto rules =
        RuleMaker({{"a", 5}, {"b", 4}, {"c", 3}}, {20, 10, 50}, seed).rules(20 * seed);
    const auto winners = linear_scan(rules, every_header);
    Answers expected;
    for (std::int32_t r = 0; r < std::ssize(rules); ++r) {
      if (std::find(winners.begin(), winners.end(), r) == winners.end()) expected.push_back(r);
    }
    const auto found = find_shadowed(rules);
    CHECK(found.shadowed == expected);
    CHECK(found.undecided.empty());
  }
}
