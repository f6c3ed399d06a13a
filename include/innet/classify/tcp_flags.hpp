#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

#include <innet/classify/rules.hpp>

namespace innet {

/// What a rule asks of TCP's flags: those in `mask` must be as in `value`. FIN is 1, SYN 2, and so
/// on.
struct TcpFlags {
  std::uint8_t value = 0;
  std::uint8_t mask = 0;
};

namespace detail {

/// The packet field of each flag, from the lowest bit.
inline constexpr std::array tcp_flag_names{"tcp.flags.fin",  "tcp.flags.syn", "tcp.flags.reset",
                                           "tcp.flags.push", "tcp.flags.ack", "tcp.flags.urg",
                                           "tcp.flags.ece",  "tcp.flags.cwr"};

/// Calls `visit` with the number of each bit that is set, from the lowest.
template <class Visit>
void for_each_flag(unsigned mask, const Visit& visit) {
  for (unsigned bit = 0; mask >> bit != 0; ++bit) {
    if ((mask >> bit & 1U) != 0) visit(bit);
  }
}

}  // namespace detail

/// The rules, each with its condition on the flags. A mask is no range, so every flag that some
/// rule tests becomes one more field, of one bit, from FIN up.
inline RuleSet with_tcp_flags(const RuleSet& rules, std::span<const TcpFlags> flags) {
  if (flags.size() != rules.size()) {
    detail::fail("there are ", rules.size(), " rules, and flags for ", flags.size());
  }
  unsigned tested = 0;
  for (const TcpFlags own : flags) tested |= own.mask;
  auto fields = rules.fields();
  detail::for_each_flag(tested, [&](unsigned bit) {
    fields.push_back({detail::tcp_flag_names[bit], 1});
  });
  RuleSet wider(std::move(fields));
  for (std::size_t r = 0; r < rules.size(); ++r) {
    RuleSet::Rule rule;
    for (const auto& [low, high] : rules[r]) rule.push_back(Condition::range(low, high));
    const unsigned value = flags[r].value;
    const unsigned mask = flags[r].mask;
    detail::for_each_flag(tested, [&](unsigned bit) {
      rule.push_back(Condition::prefix(value >> bit & 1U, mask >> bit & 1U));
    });
    wider.add(rule);
  }
  return wider;
}

/// The mask of the flags that the rules have fields for.
inline std::uint8_t tcp_flags_in(const RuleSet& rules) {
  unsigned mask = 0;
  for (const RuleField& field : rules.fields()) {
    const auto& names = detail::tcp_flag_names;
    const auto* const name = std::find(names.begin(), names.end(), field.name);
    if (name != names.end()) mask |= 1U << (name - names.begin());
  }
  return static_cast<std::uint8_t>(mask);
}

}  // namespace innet
