#pragma once

#include <innet/classify/classifier.hpp>

#include "support/catch.hpp"
#include "support/rules.hpp"

namespace support {

using Answers = std::vector<std::int32_t>;

template <class AnyClassifier>
Answers batch_answers(AnyClassifier&& classifier, const RuleSet& rules, const Words& headers) {
  Answers answers(headers.size() / rules.header_words(), -2);
  classifier.classify(headers, answers);
  return answers;
}

template <class AnyClassifier>
Answers single_answers(const AnyClassifier& classifier, std::span<const std::uint32_t> headers) {
  Answers answers;
  for (const auto words = classifier.header_words(); !headers.empty();
       headers = headers.subspan(words)) {
    answers.push_back(classifier.classify(headers.first(words)));
  }
  return answers;
}

/// Corners, their neighbours and, for a quarter, random headers.
inline Words probes(const RuleSet& rules, std::size_t count, std::uint64_t seed = 1) {
  std::mt19937_64 random(seed);
  Words headers = corners_and_neighbours(rules, count - count / 4, random);
  const Words others = uniform_headers(rules, count / 4, random);
  headers.insert(headers.end(), others.begin(), others.end());
  return headers;
}

/// Field lists of every kind: the five-tuples, one field, narrow ones, and odd widths.
inline std::vector<RuleField> some_fields(std::uint64_t seed) {
  if (seed % 4 == 0) return innet::ipv4_five_tuple();
  if (seed % 4 == 1) return innet::ipv6_five_tuple();
  constexpr std::array widths{1U, 3U, 8U, 12U, 16U, 17U, 20U, 31U, 32U, 33U, 48U, 64U, 65U};
  std::mt19937_64 random(seed);
  std::vector<RuleField> fields(1 + random() % 6);
  for (std::size_t f = 0; f < fields.size(); ++f) {
    fields[f] = {innet::detail::concat("field", f), widths[random() % widths.size()]};
  }
  return fields;
}

inline RuleMaker some_maker(std::uint64_t seed) {
  std::mt19937_64 random(~seed);
  const RuleMaker::Style style{std::size_t{3} << random() % 8, static_cast<unsigned>(random() % 50),
                               static_cast<unsigned>(random() % 30), seed % 5 == 0 ? 64U : 32U};
  return {some_fields(seed), style, seed};
}

inline RuleSet some_rules(std::uint64_t seed, std::size_t most) {
  return some_maker(seed).rules(1 + std::mt19937_64(seed)() % most);
}

}  // namespace support
