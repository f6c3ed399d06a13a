#include <atomic>
#include <future>
#include <map>

#include <innet/classify/classifier.hpp>
#include <innet/core/live.hpp>

#include "support/agreement.hpp"

using namespace innet;
using namespace support;

namespace {

using NumberedRules = std::map<std::int32_t, RuleSet::Rule>;

void check_against(const NumberedRules& numbered, const Classifier& classifier,
                   std::uint64_t seed) {
  RuleSet rules(classifier.fields());
  Answers numbers;
  for (const auto& [number, rule] : numbered) {
    rules.add(rule);
    numbers.push_back(number);
  }
  auto headers = probes(rules, 300, seed);
  std::mt19937_64 random(seed);
  headers.resize(256 * rules.header_words());  // The next burst is one that an outline takes.
  for (const auto word : corners_among_random(rules, 100, random)) headers.push_back(word);
  auto expected = linear_scan(rules, headers);
  for (auto& rule : expected) rule = rule < 0 ? rule : numbers[static_cast<std::size_t>(rule)];
  REQUIRE(classifier.size() == numbered.size());
  REQUIRE(batch_answers(classifier, rules, headers) == expected);
  REQUIRE(single_answers(classifier, headers) == expected);

  const auto header = std::span(headers).first(rules.header_words());
  Answers all;
  for (std::size_t r = 0; r < rules.size(); ++r) {
    if (accepts(rules[r], field_values(rules, header))) all.push_back(numbers[r]);
  }
  REQUIRE(classifier.all_matches(header) == all);
}

}  // namespace

TEST_CASE("Long runs of updates agree with a linear scan") {
  const auto kernels = supported_kernels();
  for (const std::uint64_t seed : {0U, 1U, 2U, 7U}) {
    CAPTURE(seed);
    auto maker = some_maker(seed + 4);
    std::mt19937_64 random(seed);
    RuleSet rules(some_fields(seed + 4));
    NumberedRules numbered;
    for (std::int32_t i = 0; i < (seed == 0 ? 1'100 : 40); ++i) {
      rules.add(numbered[8 * i] = maker.rule());
    }
    Classifier classifier(rules, {kernels[seed % kernels.size()], 8});
    const auto first_rules = numbered;
    const Classifier first_copy = classifier;
    // It grows, and then shrinks to nothing.
    for (std::uint64_t step = 0; step < 700 || !numbered.empty(); ++step) {
      const auto number = static_cast<std::int32_t>(random() % 10'000);
      if (random() % 8 < (step < 700 ? 6U : 1U) && !classifier.contains(number)) {
        classifier.insert(number, numbered[number] = maker.rule());
      } else if (!numbered.empty()) {
        const auto after = numbered.lower_bound(number);
        const auto victim = after == numbered.end() ? numbered.begin() : after;
        classifier.erase(victim->first);
        numbered.erase(victim);
      }
      if (step == 800) classifier.rebuild();
      if (step % 100 == 0) check_against(numbered, classifier, step);
    }
    check_against({}, classifier, 0);
    check_against(first_rules, first_copy, 0);
  }
}

TEST_CASE("Broad rules come and go, between full builds") {
  std::mt19937_64 random(1);
  RuleSet rules;
  NumberedRules numbered;
  for (std::int32_t i = 0; i < 100; ++i)
    rules.add(numbered[2 * i] = access_rule(rules.fields(), random));
  const auto kernels = supported_kernels();
  Classifier classifier(rules, {kernels.back(), 2});
  const Classifier first_copy = classifier;
  const auto first_rules = numbered;
  for (std::uint64_t step = 0; step < 60; ++step) {
    // Takes out the rule that a random header gets, or puts in one for an eighth of all headers.
    const auto winner = classifier.classify(uniform_headers(rules, 1, random));
    const auto number = static_cast<std::int32_t>(random() % 200);
    if (step % 2 == 0 && winner != no_rule) {
      classifier.erase(winner);
      numbered.erase(winner);
    } else if (!classifier.contains(number)) {
      numbered[number] = RuleSet::Rule(5, Condition::any());
      numbered[number][step % 3] =
          Condition::prefix(random() % 65'536 << (step % 3 == 2 ? 0U : 16U), 3);
      classifier.insert(number, numbered[number]);
    }
    check_against(numbered, classifier, step);
  }
  check_against(first_rules, first_copy, 0);
}

TEST_CASE("A large classifier keeps inserted rules in parts of two sizes") {
  std::mt19937_64 random(1);
  RuleSet rules;
  NumberedRules numbered;
  for (std::int32_t i = 0; i < 10'000; ++i) {
    auto rule = access_rule(rules.fields(), random);
    rule[0] = Condition::prefix(random_value(random, 32), 20);
    rules.add(numbered[2 * i] = rule);
  }
  Classifier classifier(rules, {.spacing = 2});
  for (std::int32_t i = 0; i < 76; ++i) {
    classifier.insert(128 * i + 1, numbered[128 * i + 1] = access_rule(rules.fields(), random));
    const auto victim = i % 8 == 7 ? 128 * (i - 7) + 1 : 128 * i;
    classifier.erase(victim);
    numbered.erase(victim);
  }
  check_against(numbered, classifier, 1);
}

TEST_CASE("A refused update changes nothing") {
  RuleSet rules({{"port", 16}});
  rules.add({Condition::exactly(80)});
  Live live{Classifier(rules)};
  const auto change = [&](const auto& last_step) {
    live.update([&](Classifier& classifier) {
      classifier.insert(5, {Condition::any()});
      last_step(classifier);
    });
  };
  CHECK_THROWS_WITH(change([](auto& c) { c.insert(0, {Condition::any()}); }), says("already"));
  CHECK_THROWS_WITH(change([](auto& c) { c.insert(-1, {Condition::any()}); }), says("negative"));
  CHECK_THROWS_WITH(change([](auto& c) { c.insert(1, {Condition::range(2, 1)}); }),
                    says("inverted"));
  CHECK_THROWS_WITH(change([](auto& c) { c.erase(1); }), says("no rule 1"));
  CHECK(live.snapshot()->all_matches(Words{80}) == Answers{0});
  change([](auto& c) { c.erase(0); });
  CHECK(live.snapshot()->all_matches(Words{80}) == Answers{5});
}

TEST_CASE("Other threads see whole updates, in order") {
  // Each update moves two rules together, so a torn one would give two different answers.
  constexpr std::int32_t updates = 400;
  RuleSet rules({{"side", 8}});
  for (const unsigned side : {0U, 1U}) rules.add({Condition::exactly(side)});
  Live live{Classifier(rules)};
  std::atomic<bool> done = false;
  const auto read = [&] {
    std::int32_t last = 0;
    for (bool ending = false; !ending;) {
      ending = done;
      const auto answers = batch_answers(*live.snapshot(), rules, {0, 1});
      if (answers[0] < last || answers[1] != answers[0] + 1) return -1;
      last = answers[0];
    }
    return last;
  };
  std::array readers{std::async(std::launch::async, read), std::async(std::launch::async, read)};
  for (std::int32_t number = 0; number < 2 * updates; number += 2) {
    live.update([&](Classifier& classifier) {
      for (const std::int32_t side : {0, 1}) {
        classifier.erase(number + side);
        classifier.insert(number + side + 2, {Condition::exactly(static_cast<unsigned>(side))});
      }
    });
  }
  done = true;
  for (auto& reader : readers) CHECK(reader.get() == 2 * updates);
}
