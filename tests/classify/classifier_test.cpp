#include <innet/classify/classifier.hpp>
#include <innet/classify/five_tuple.hpp>

#include "support/agreement.hpp"
#include "support/allocations.hpp"

using namespace innet;
using namespace support;

namespace {

namespace layout = detail::classify;

void check_every_kernel(const RuleSet& rules, const Words& headers) {
  const auto expected = linear_scan(rules, headers);
  for (const Kernel kernel : supported_kernels()) {
    const Classifier classifier(rules, {kernel});
    CHECK(batch_answers(classifier, rules, headers) == expected);
    CHECK(single_answers(classifier, headers) == expected);
  }
}

/// What the builder made of some rules, so that a test knows that it reaches the code it is for.
struct Anatomy {
  std::size_t indexes = 0;
  std::uint32_t layers = 0;
  std::uint32_t search_levels = 0;
  bool folded = false;
  bool joined_pair = false;
  bool shortcut = false;

  explicit Anatomy(const RuleSet& rules) {
    const auto image = layout::build_image(layout::boxes_of(rules), layout::Effort::most);
    const layout::ImageView view{{image.data()}};
    for (layout::Offset next = 0; next != 0 || indexes == 0; ++indexes) {
      const auto& index = *view.at<layout::Index>(next);
      layers = std::max(layers, index.layer_count);
      const auto& guides = view.at<layout::Layer>(index.layers)->guides_before_block;
      folded = folded || *std::max_element(std::begin(guides), std::end(guides)) != 0;
      shortcut = shortcut || index.shortcut.rows != 0;
      for (const auto& axis : std::span(view.at<layout::Axis>(index.axes), index.axis_count)) {
        search_levels = std::max(search_levels, axis.levels);
        joined_pair = joined_pair ||
                      (axis.kind == layout::Axis::Kind::joined && axis.words[2] == axis.words[1]);
      }
      next = index.next;
    }
  }
};

}  // namespace

TEST_CASE("The first rule that matches wins") {
  RuleSet rules;
  const auto any = Condition::any();
  rules.add({Condition::prefix(0x0a000001, 8), any, any, Condition::range(80, 90),
             Condition::exactly(6)});
  rules.add({any, Condition::exactly(0xc0000201), any, any, any});
  rules.add({Condition::prefix(0x0a000000, 7), any, any, any, any});
  const Classifier classifier(rules);
  const Words web{0x0affffff, 0xc0000201, 1, 90, 6};
  CHECK(classifier.classify(web) == 0);
  CHECK(classifier.all_matches(web) == Answers{0, 1, 2});
  CHECK(classifier.classify(Words{0x0a000000, 0xc0000201, 1, 91, 6}) == 1);
  CHECK(classifier.classify(Words{0x0bffffff, 0, 1, 80, 6}) == 2);
  CHECK(classifier.classify(Words{0x0c000000, 0, 1, 80, 6}) == no_rule);
  CHECK(classifier.all_matches(Words{0x0c000000, 0, 1, 80, 6}).empty());
  CHECK(Classifier(rules, {.spacing = 10}).all_matches(web) == Answers{0, 10, 20});
}

TEST_CASE("No rules match nothing") {
  const RuleSet rules(ipv6_five_tuple());
  check_every_kernel(rules, probes(rules, 300));
  CHECK(Classifier(rules).classify(Words(11)) == no_rule);
  CHECK(batch_answers(Classifier(rules), rules, {}).empty());
}

TEST_CASE("A five-tuple becomes the words of a header") {
  Words words;
  FiveTuple{4, 1, 2, 3, 4, 5}.append_to(words);
  FiveTuple{6, Uint128{7} << 96U | 8U, Uint128{9} << 32U, 3, 4, 5}.append_to(words);
  CHECK(words == Words{1, 2, 3, 4, 5, 7, 0, 0, 8, 0, 0, 9, 0, 3, 4, 5});
}

TEST_CASE("Malformed rules and batches are refused") {
  RuleSet rules({{"port", 16}});
  CHECK_THROWS_WITH(rules.add({Condition::range(9, 8)}), says("\"port\": the range is inverted"));
  CHECK_THROWS_WITH(rules.add({Condition::prefix(0, 17)}), says("longer than the field's 16 bits"));
  CHECK_THROWS_WITH(rules.add({Condition::exactly(65'536)}), says("does not fit"));
  CHECK_THROWS_WITH(rules.add({Condition::prefix(65'536, 4)}), says("does not fit"));
  CHECK_THROWS_WITH(rules.add({}), says("0 conditions"));
  CHECK(rules.size() == 0);
  CHECK_THROWS_WITH(RuleSet({{"a", 129}}), says("129 bits"));
  CHECK_THROWS_WITH(RuleSet({{"a", 1}, {"a", 2}}), says("two fields"));
  CHECK_THROWS_WITH(RuleSet(std::vector<RuleField>()), says("needs a field"));
  CHECK_THROWS_WITH(Classifier(rules).classify(Words(2)), says("2 words"));
  Answers one(1);
  CHECK_THROWS_WITH(Classifier(rules).classify(Words(2), one), says("2 words"));
  CHECK_THROWS_WITH(Classifier(some_maker(0).rules(3), {.spacing = 1 << 30}), says("spacing"));
}

TEST_CASE("Every kernel agrees with a linear scan on random rules") {
  std::size_t shortcuts = 0;
  for (std::uint64_t seed = 0; seed < 48; ++seed) {
    CAPTURE(seed);
    const auto rules = some_rules(seed, seed % 3 == 0 ? 700 : 90);
    check_every_kernel(rules, probes(rules, 700, seed));
    shortcuts += seed % 4 == 0 && Anatomy(rules).shortcut ? 1U : 0U;
  }
  CHECK(shortcuts > 1);
}

TEST_CASE("All matches are those of a linear scan") {
  for (std::uint64_t seed = 0; seed < 15; ++seed) {
    const auto rules = some_rules(seed, 600);
    const Classifier classifier(rules);
    for (std::uint64_t probe = 0; probe < 30; ++probe) {
      const auto header = probes(rules, 1, probe);
      const auto values = field_values(rules, header);
      Answers expected;
      for (std::size_t r = 0; r < rules.size(); ++r) {
        if (accepts(rules[r], values)) expected.push_back(static_cast<std::int32_t>(r));
      }
      REQUIRE(classifier.all_matches(header) == expected);
    }
  }
}

TEST_CASE("Rules that all overlap take several layers and indexes") {
  const auto rules = RuleMaker({{"a", 32}, {"b", 16}, {"c", 20}}, {900, 30, 70}, 1).rules(6'000);
  const Anatomy anatomy(rules);
  CHECK(anatomy.indexes > 1);
  CHECK(anatomy.layers > 4);
  check_every_kernel(rules, probes(rules, 1'500));
}

TEST_CASE("Rows of many classes are folded") {
  RuleSet rules({{"a", 32}, {"b", 32}, {"c", 32}});
  std::mt19937_64 random(1);
  const auto narrow_range = [&] {
    const auto low = random_value(random, 31);
    return Condition::range(low, low + random_value(random, 24));
  };
  for (int i = 0; i < 4'500; ++i) rules.add({narrow_range(), narrow_range(), narrow_range()});
  CHECK(Anatomy(rules).folded);
  check_every_kernel(rules, probes(rules, 1'000));
}

TEST_CASE("A later layer is searched for none, some or all of a burst's headers") {
  // Rules on one address alone go to that address's layer. Those on `a` come first.
  RuleSet rules({{"a", 32}, {"b", 32}});
  constexpr std::uint32_t each = 400;
  for (std::uint32_t i = 0; i < each; ++i) rules.add({Condition::exactly(i), Condition::any()});
  for (std::uint32_t i = 0; i < each; ++i) rules.add({Condition::any(), Condition::exactly(i)});
  REQUIRE(Anatomy(rules).layers == 2);
  for (const std::uint32_t a_in_ten : {0U, 1U, 5U, 10U}) {
    for (const std::uint32_t b_in_ten : {0U, 1U, 5U, 10U}) {
      Words headers;
      for (std::uint32_t i = 0; i < 256 + 19; ++i) {
        headers.push_back(i % 10 < a_in_ten ? i : each + i);
        headers.push_back(i / 3 % 10 < b_in_ten ? each - 1 - i : each + i);
      }
      check_every_kernel(rules, headers);
    }
  }
}

TEST_CASE("Two narrow words are joined, as three are") {
  const auto rules = RuleMaker({{"a", 32}, {"b", 16}, {"c", 8}}, {}, 1).rules(200);
  REQUIRE(Anatomy(rules).joined_pair);
  check_every_kernel(rules, probes(rules, 600));
}

TEST_CASE("Many scattered and clustered addresses are searched") {
  RuleSet rules({{"address", 31}});
  std::mt19937_64 random(1);
  for (int i = 0; i < 5'000; ++i) {
    rules.add({Condition::exactly(random_value(random, i % 8 == 0 ? 12 : 31))});
  }
  rules.add({Condition::exactly(0x7fffffff)});
  CHECK(Anatomy(rules).search_levels > 2);
  auto headers = probes(rules, 1'500);
  headers.insert(headers.end(), {0, 0x7ffffffe, 0x7fffffff});
  check_every_kernel(rules, headers);
}

TEST_CASE("An outline answers some headers, however many are left") {
  RuleMaker maker(ipv4_five_tuple(), {}, 1);
  RuleSet rules;
  for (int i = 0; i < 100; ++i) {
    auto rule = maker.rule();
    rule[4] = Condition::exactly(6);
    rules.add(rule);
  }
  REQUIRE(layout::Outline::of(layout::boxes_of(rules)));
  for (const std::size_t one_in : {1U, 2U, 3U, 50U, 1'000U}) {
    auto headers = probes(rules, 600);
    for (std::size_t i = 0; i < 600; ++i) headers[5 * i + 4] = (i + 1) % one_in == 0 ? 6 : 17;
    check_every_kernel(rules, headers);
  }
}

TEST_CASE("An outline answers most random headers, with the broad rules") {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    CAPTURE(seed);
    std::mt19937_64 random(seed);
    RuleSet rules(seed % 2 == 0 ? ipv4_five_tuple() : ipv6_five_tuple());
    while (rules.size() < 300) rules.add(access_rule(rules.fields(), random));
    const auto headers = uniform_headers(rules, 600, random);
    const auto outline = layout::Outline::of(layout::boxes_of(rules));
    REQUIRE(outline);
    std::size_t answered = 0;
    for (std::size_t i = 0; i < 600; ++i) {
      const auto verdict = outline->sieve().reader()(&headers[i * rules.header_words()]);
      answered += verdict < rules.size() ? 1U : 0U;
    }
    CHECK(answered > 300);
    check_every_kernel(rules, headers);
    check_every_kernel(rules, corners_among_random(rules, 600, random));
  }
}

TEST_CASE("An outline keeps apart rules that together would take in most headers") {
  std::mt19937_64 random(1);
  RuleSet rules;
  for (std::size_t i = 0; i < 200; ++i) {
    RuleSet::Rule rule(5, Condition::any());
    rule[i % 2] = Condition::prefix(random_value(random, 32), 6);
    rule[1 - i % 2] = Condition::exactly(random_value(random, 32));
    rules.add(rule);
  }
  const auto outline = layout::Outline::of(layout::boxes_of(rules));
  REQUIRE(outline);
  const auto headers = uniform_headers(rules, 600, random);
  std::size_t open = 0;
  for (std::size_t i = 0; i < 600; ++i) {
    open += outline->sieve().reader()(&headers[5 * i]) == layout::undecided ? 1U : 0U;
  }
  CHECK(open < 60);
  check_every_kernel(rules, corners_among_random(rules, 600, random));
}

TEST_CASE("Bits above a field's width are ignored") {
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    const auto rules = some_rules(seed, 90);
    auto headers = probes(rules, 200);
    const auto expected = linear_scan(rules, headers);
    const auto widths = layout::word_widths(rules.fields());
    for (std::size_t i = 0; i < headers.size(); ++i) {
      headers[i] |= ~detail::to_index(detail::low_bits(widths[i % widths.size()]));
    }
    const Classifier classifier(rules);
    CHECK(batch_answers(classifier, rules, headers) == expected);
    CHECK(single_answers(classifier, headers) == expected);
  }
}

TEST_CASE("Ranges on a field of 128 bits hold at every word's edge") {
  RuleSet rules({{"wide", 128}});
  const Uint128 one = 1;
  rules.add({Condition::range((one << 96U) - 1, one << 96U)});
  rules.add({Condition::range((one << 64U) + 5, (one << 127U) + (one << 32U) - 2)});
  rules.add({Condition::range(1, ~Uint128{0} - 1)});
  check_every_kernel(rules, probes(rules, 300));
}

TEST_CASE("A rule of too many pieces is refused before they are made") {
  std::vector<RuleField> fields;
  while (fields.size() < 16) fields.push_back({detail::concat("f", fields.size()), 128});
  RuleSet rules(fields);
  rules.add(RuleSet::Rule(16, Condition::range(1, ~Uint128{0} - 1)));
  CHECK_THROWS_WITH(layout::count_boxes(rules), says("past the limit of 4194304 pieces"));
  CHECK_THROWS_WITH(Classifier(rules), says("past the limit of 4194304 pieces"));

  RuleSet two({fields[0], fields[1]});
  two.add(RuleSet::Rule(2, Condition::range(1, ~Uint128{0} - 1)));
  two.add(RuleSet::Rule(2, Condition::prefix(0, 70)));
  CHECK(layout::count_boxes(two) == 7 * 7 + 1);
  CHECK(layout::boxes_of(two).size() == 7 * 7 + 1);
}

TEST_CASE("Classifying allocates nothing") {
  const auto rules = some_maker(0).rules(300);
  const auto headers = probes(rules, 600);
  Classifier classifier(rules);
  classifier.erase(0);
  classifier.insert(300, some_maker(0).rule());
  Answers answers(600);
  const auto before = allocations();
  classifier.classify(headers, answers);
  const auto first = classifier.classify(std::span(headers).first(5));
  const auto after = allocations();
  CHECK(after == before);
  CHECK(first == answers[0]);
}
