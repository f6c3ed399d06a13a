#include <random>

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

TEST_CASE("A range is one entry, or a few prefixes, and matches one IP version") {
  RuleSet rules;
  const auto any = Condition::any();
  rules.add({any, any, Condition::range(1'024, 65'535), Condition::range(1, 65'534), any});
  const auto pipeline = map_rules(rules);
  CHECK(entry_count(pipeline) == 1);
  CHECK(entry_count(map_rules(rules, {MatchKind::ternary})) == 4);  // Spelled out, it is 180.
  CHECK(interpret(pipeline, std::vector<double>{0, 0, 1'024, 1, 0, 4}).label == 0);
  CHECK(interpret(pipeline, std::vector<double>{0, 0, 1'024, 1, 0, 6}).label == 1);
  CHECK_THROWS_WITH(map_rules(rules, {MatchKind::exact}), says("range or ternary"));
}

TEST_CASE("Ranges that several rules share get codes, which keep every value's rule") {
  std::mt19937 random(1);
  for (int round = 0; round < 12; ++round) {
    CAPTURE(round);
    std::vector<Condition> ranges;
    for (int r = 0; r < 3 + 4 * round; ++r) {  // The most have no room in one code.
      const auto low = random() % 64;
      ranges.push_back(Condition::range(low, low + random() % (64 - low)));
    }
    RuleSet rules({{"a", 6}, {"b", 6}});
    for (int r = 0; r < 60; ++r)
      rules.add({ranges[random() % ranges.size()], ranges[random() % ranges.size()]});
    std::size_t spelled_out = 0;
    for (std::size_t r = 0; r < rules.size(); ++r) {
      std::array<std::size_t, 2> prefixes{};
      for (std::size_t f = 0; f < 2; ++f)
        detail::for_each_prefix(rules[r][f], 6, [&](auto, auto) { ++prefixes.at(f); });
      spelled_out += prefixes[0] * prefixes[1];
    }
    const auto pipeline = map_rules(rules, {MatchKind::ternary});
    CHECK(entry_count(pipeline) < spelled_out);
    std::vector<std::uint32_t> headers;
    for (std::uint32_t h = 0; h < 64 * 64; h += 3) headers.insert(headers.end(), {h / 64, h % 64});
    const auto expected = linear_scan(rules, headers);
    std::size_t wrong = 0;
    for (std::size_t h = 0; h < expected.size(); ++h) {
      const std::vector<double> row(&headers[2 * h], &headers[2 * h] + 2);
      wrong +=
          pipeline.classes[interpret(pipeline, row).label] == std::to_string(expected[h]) ? 0U : 1U;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("Too many ternary entries are refused before they are made") {
  RuleSet rules({{"a", 32}, {"b", 32}, {"c", 32}, {"d", 32}});
  for (unsigned r = 0; r < 100; ++r)  // A code has no room for so many that overlap.
    rules.add(RuleSet::Rule(4, Condition::range(1 + 2 * r, 0xfffffffe)));
  CHECK_THROWS_WITH(map_rules(rules, {MatchKind::ternary}), says("table entries"));
}
