#include <innet/mapping/rules.hpp>
#include <innet/pipeline/analysis/validate.hpp>
#include <innet/pipeline/interpreter.hpp>

#include "support/agreement.hpp"

using namespace innet;
using namespace support;

TEST_CASE("A rule set's table answers as a linear scan does") {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    CAPTURE(seed);
    const auto rules =
        seed == 0 ? RuleSet() : RuleMaker(some_fields(seed), {20, 30, 15, 33}, seed).rules(25);
    const auto headers = probes(rules, 100, seed);
    const auto expected = linear_scan(rules, headers);
    const auto pipeline = map_rules(rules, {seed % 3 == 0 ? MatchKind::ternary : MatchKind::range});
    detail::validate(pipeline);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const auto header =
          std::span(headers).subspan(i * rules.header_words(), rules.header_words());
      std::vector<double> row(header.begin(), header.end());
      if (seed % 4 < 2) row.push_back(seed % 4 == 0 ? 4 : 6);
      REQUIRE(pipeline.classes[interpret(pipeline, row).label] == std::to_string(expected[i]));
    }
  }
}

TEST_CASE("A range is one entry, or its prefixes, and matches one IP version") {
  RuleSet rules;
  const auto any = Condition::any();
  rules.add({any, any, Condition::range(1'024, 65'535), Condition::range(1, 65'534), any});
  const auto pipeline = map_rules(rules);
  CHECK(entry_count(pipeline) == 1);
  CHECK(entry_count(map_rules(rules, {MatchKind::ternary})) == 180);
  CHECK(interpret(pipeline, std::vector<double>{0, 0, 1'024, 1, 0, 4}).label == 0);
  CHECK(interpret(pipeline, std::vector<double>{0, 0, 1'024, 1, 0, 6}).label == 1);
  CHECK_THROWS_WITH(map_rules(rules, {MatchKind::exact}), says("range or ternary"));
}

TEST_CASE("Too many ternary entries are refused before they are made") {
  RuleSet rules({{"a", 32}, {"b", 32}, {"c", 32}, {"d", 32}});
  rules.add(RuleSet::Rule(4, Condition::range(1, 0xfffffffe)));
  CHECK_THROWS_WITH(map_rules(rules, {MatchKind::ternary}), says("table entries"));
}
