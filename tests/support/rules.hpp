#pragma once

#include <algorithm>
#include <cstdint>
#include <random>
#include <span>
#include <vector>

#include <innet/classify/rules.hpp>

/// Random rules, headers for them, and the linear scan that every classifier must agree with.
namespace support {

using innet::Condition;
using innet::RuleField;
using innet::RuleSet;
using innet::Uint128;
using innet::ValueRange;
using Words = std::vector<std::uint32_t>;

inline std::vector<Uint128> field_values(const RuleSet& rules,
                                         std::span<const std::uint32_t> header) {
  std::vector<Uint128> values;
  auto word = header.begin();
  for (const RuleField& field : rules.fields()) {
    values.push_back(0);
    for (unsigned bits = 0; bits < field.width; bits += 32) {
      values.back() = values.back() << 32U | *word++;
    }
  }
  return values;
}

inline bool accepts(std::span<const ValueRange> rule, const std::vector<Uint128>& values) {
  for (std::size_t f = 0; f < rule.size(); ++f) {
    if (values[f] < rule[f].low || values[f] > rule[f].high) return false;
  }
  return true;
}

inline std::vector<std::int32_t> linear_scan(const RuleSet& rules,
                                             std::span<const std::uint32_t> headers) {
  std::vector<std::int32_t> answers;
  for (; !headers.empty(); headers = headers.subspan(rules.header_words())) {
    const auto values = field_values(rules, headers);
    std::size_t rule = 0;
    while (rule < rules.size() && !accepts(rules[rule], values)) ++rule;
    answers.push_back(rule < rules.size() ? static_cast<std::int32_t>(rule) : innet::no_rule);
  }
  return answers;
}

inline Uint128 random_value(std::mt19937_64& random, unsigned width) {
  const Uint128 high = random();
  return (high << 64U | random()) & innet::detail::wide_low_bits(width);
}

inline void append_value(Words& headers, const RuleField& field, Uint128 value) {
  innet::detail::append_words(headers, value & innet::detail::wide_low_bits(field.width),
                              innet::detail::words_in(field));
}

inline Words uniform_headers(const RuleSet& rules, std::size_t count, std::mt19937_64& random) {
  Words headers;
  while (count-- > 0) {
    for (const auto& field : rules.fields())
      append_value(headers, field, random_value(random, 128));
  }
  return headers;
}

/// Random corners of random rules. Half of them are moved by one in a field, either way.
inline Words corners_and_neighbours(const RuleSet& rules, std::size_t count,
                                    std::mt19937_64& random) {
  if (rules.size() == 0) return uniform_headers(rules, count, random);
  Words headers;
  while (count-- > 0) {
    const auto rule = rules[random() % rules.size()];
    const auto moved = random() % (2 * rule.size());
    for (std::size_t f = 0; f < rule.size(); ++f) {
      const Uint128 corner = random() % 2 == 0 ? rule[f].low : rule[f].high;
      const Uint128 neighbour = random() % 2 == 0 ? corner - 1 : corner + 1;
      append_value(headers, rules.fields()[f], f == moved ? neighbour : corner);
    }
  }
  return headers;
}

/// Random headers, of which every third is a corner or its neighbour.
inline Words corners_among_random(const RuleSet& rules, std::size_t count,
                                  std::mt19937_64& random) {
  Words headers;
  for (std::size_t i = 0; i < count; ++i) {
    const auto one =
        i % 3 == 0 ? corners_and_neighbours(rules, 1, random) : uniform_headers(rules, 1, random);
    headers.insert(headers.end(), one.begin(), one.end());
  }
  return headers;
}

/// A rule on a five-tuple, as in an access list: most are narrow, and one in ten is broad.
inline RuleSet::Rule access_rule(const std::vector<RuleField>& fields, std::mt19937_64& random) {
  const bool is_broad = random() % 10 == 0;
  RuleSet::Rule rule(5, Condition::any());
  for (std::size_t f = 0; f < 2; ++f) {
    const auto length = is_broad ? random() % 4 : 8 + random() % (fields[f].width - 7);
    rule[f] =
        Condition::prefix(random_value(random, fields[f].width), static_cast<unsigned>(length));
  }
  if (random() % 4 == 0) {
    rule[3] = Condition::range(random() % 1'000, 1'000 + random() % 9'000);
    rule[4] = Condition::exactly(6);
  }
  return rule;
}

/// Up to `most` corners of the rules, in random order, and none twice.
inline Words corner_trace(const RuleSet& rules, std::size_t most, std::mt19937_64& random) {
  const auto& fields = rules.fields();
  std::vector<Words> corners;
  for (std::size_t r = 0; r < rules.size(); ++r) {
    std::vector<Words> partial(1);
    for (std::size_t f = 0; f < fields.size(); ++f) {
      const auto [low, high] = rules[r][f];
      for (std::size_t i = 0, size = partial.size(); i < size; ++i) {
        if (high != low) append_value(partial.emplace_back(Words(partial[i])), fields[f], high);
        append_value(partial[i], fields[f], low);
      }
    }
    corners.insert(corners.end(), partial.begin(), partial.end());
  }
  std::sort(corners.begin(), corners.end());
  corners.erase(std::unique(corners.begin(), corners.end()), corners.end());
  std::shuffle(corners.begin(), corners.end(), random);
  corners.resize(std::min(most, corners.size()));
  Words headers;
  for (const Words& corner : corners) headers.insert(headers.end(), corner.begin(), corner.end());
  return headers;
}

/// Makes rules whose values come from a pool for each field, so that they nest, touch and repeat.
class RuleMaker {
 public:
  struct Style {
    std::size_t pool = 40;
    unsigned wildcards = 30;  ///< In a hundred conditions.
    unsigned ranges = 20;     ///< Likewise. The rest are prefixes, half of them whole.
    unsigned widest_range = 128;
  };

  RuleMaker(std::vector<RuleField> fields, const Style& style, std::uint64_t seed)
      : fields_(std::move(fields)), style_(style), random_(seed) {
    for (const RuleField& field : fields_) {
      auto& pool =
          pools_.emplace_back(std::vector{Uint128{0}, innet::detail::wide_low_bits(field.width)});
      while (pool.size() < style.pool) {
        const auto changed_bits = 1 + static_cast<unsigned>(random_() % field.width);
        const auto change = random_value(random_, changed_bits);
        pool.push_back(pool[random_() % pool.size()] ^ change);
      }
    }
  }

  RuleSet::Rule rule() {
    RuleSet::Rule rule;
    for (std::size_t f = 0; f < fields_.size(); ++f) {
      const unsigned width = fields_[f].width;
      const auto a = pools_[f][random_() % pools_[f].size()];
      const auto b = pools_[f][random_() % pools_[f].size()];
      const auto kind = random_() % 100;
      const auto length = random_() % 2 == 0 ? width : 1 + static_cast<unsigned>(random_() % width);
      const bool is_range = kind < style_.wildcards + style_.ranges && width <= style_.widest_range;
      rule.push_back(kind < style_.wildcards ? Condition::any()
                     : is_range              ? Condition::range(std::min(a, b), std::max(a, b))
                                             : Condition::prefix(a, length));
    }
    return rule;
  }

  RuleSet rules(std::size_t count) {
    RuleSet rules(fields_);
    while (count-- > 0) rules.add(rule());
    return rules;
  }

 private:
  std::vector<RuleField> fields_;
  Style style_;
  std::mt19937_64 random_;
  std::vector<std::vector<Uint128>> pools_;
};

}  // namespace support
