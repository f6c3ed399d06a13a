#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <innet/classify/rules.hpp>
#include <innet/io/rules/rule_columns.hpp>

/// From the order of a file's lines to that of its priorities.
namespace innet::detail::classbench {

inline bool overlap(std::span<const ValueRange> a, std::span<const ValueRange> b) {
  return std::equal(a.begin(), a.end(), b.begin(), [](const ValueRange& x, const ValueRange& y) {
    return x.low <= y.high && y.low <= x.high;
  });
}

/// Two enabled rules of different priorities that one header may match. Among very many rules it
/// gives up, and names any two of different priorities.
inline std::optional<std::pair<std::size_t, std::size_t>> find_rivals(
    const RuleSet& rules, std::span<const Standing> standings) {
  constexpr std::size_t most_compared = 4'096;
  std::vector<std::size_t> earlier;
  for (std::size_t r = 0; r < rules.size(); ++r) {
    if (!standings[r].enabled) continue;
    const bool gives_up = earlier.size() == most_compared;
    for (const auto other : earlier) {
      if (standings[other].priority == standings[r].priority) continue;
      if (gives_up || overlap(rules[other], rules[r])) return std::pair(other, r);
    }
    if (!gives_up) earlier.push_back(r);
  }
  return std::nullopt;
}

/// The positions of the enabled rules: by priority, lowest first, then by sequence, then by line.
inline std::vector<std::int32_t> winning_order(std::span<const Standing> standings) {
  std::vector<std::int32_t> order;
  for (std::size_t r = 0; r < standings.size(); ++r) {
    if (standings[r].enabled) order.push_back(static_cast<std::int32_t>(r));
  }
  const auto rank = [&](std::int32_t rule) {
    const Standing& own = standings[static_cast<std::size_t>(rule)];
    return std::pair(own.priority, own.sequence);
  };
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return rank(a) < rank(b); });
  return order;
}

inline RuleSet rules_in_order(const RuleSet& rules, std::span<const std::int32_t> order) {
  RuleSet ordered(rules.fields());
  for (const auto position : order) {
    RuleSet::Rule rule;
    for (const auto& [low, high] : rules[static_cast<std::size_t>(position)]) {
      rule.push_back(Condition::range(low, high));
    }
    ordered.add(rule);
  }
  return ordered;
}

}  // namespace innet::detail::classbench
