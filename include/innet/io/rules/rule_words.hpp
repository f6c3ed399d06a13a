#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <innet/io/rules/classbench.hpp>

/// What the words beside a rule mean: the names of other columns, and text after the rule.
namespace innet::detail::classbench {

/// `list` has a space before and after each of its words.
inline bool is_among(std::string_view word, std::string_view list) {
  return word.find(' ') == std::string_view::npos &&
         list.find(concat(' ', word, ' ')) != std::string_view::npos;
}

inline constexpr std::string_view action_words =
    " permit deny allow accept drop reject block pass discard forward log ";

enum class ColumnRole {
  priority,  ///< Systems differ on whether the low or the high number wins.
  sequence,  ///< The low number wins.
  enabled,
  disabled,
  negation,
  remark,  ///< It has no say in which rule matches.
  unknown,
};

/// Every word of the name must be known, since `rule_id` is a remark and `vlan_id` a condition.
inline ColumnRole role_of_column(std::string_view name) {
  constexpr std::string_view remarks =
      " action actions verdict decision result target policy name label title tag tags id uuid"
      " index idx unnamed 0 key comment comments remark remarks note notes description desc info"
      " text reason purpose ticket ref reference owner author created modified updated changed"
      " added date by at on last first hit hits count counter counters packets pkts bytes log"
      " logging extra misc other ";
  const auto folded = fold_name(name);
  auto words = words_of(folded, "_-.:#()");
  std::erase_if(words, [](auto word) { return is_among(word, " rule acl entry flow is "); });
  const auto has_only = [&](std::string_view list) {
    return std::all_of(words.begin(), words.end(), [&](auto word) { return is_among(word, list); });
  };
  if (has_only(remarks)) return ColumnRole::remark;
  if (has_only(" seq sequence order position pos rank line number num no nr ")) {
    return ColumnRole::sequence;
  }
  if (has_only(" priority rulepriority prio pri precedence preference pref weight metric number"
               " level value ")) {
    return ColumnRole::priority;
  }
  if (has_only(" enabled enable active status ")) return ColumnRole::enabled;
  if (has_only(" disabled disable inactive ")) return ColumnRole::disabled;
  const bool negates = std::any_of(words.begin(), words.end(), [](auto word) {
    return is_among(word, " not negate negated invert inverted ");
  });
  return negates ? ColumnRole::negation : ColumnRole::unknown;
}

inline std::optional<bool> yes_or_no(std::string_view cell) {
  const auto word = fold_name(cell);
  if (is_among(word, " yes y true t 1 1.0 ")) return true;
  if (is_among(word, " no n false f 0 0.0 ")) return false;
  return std::nullopt;
}

inline bool is_wildcard(std::string_view cell) {
  return cell.empty() || is_among(fold_name(cell), " * - any all ");
}

/// The first of the words after a rule that may change what it matches, or when it wins.
inline std::optional<std::string_view> word_that_matters(std::span<const std::string_view> words) {
  constexpr std::string_view conditions =
      " not no except unless negate negated invert inverted disabled disable inactive off false"
      " priority prio precedence preference weight seq sequence order established related state"
      " ctstate syn ack fin rst psh urg flags fragment fragments frag vlan dscp tos ttl length"
      " icmp-type echo echo-reply echo-request in out inbound outbound ingress egress interface"
      " iif oif via zone time-range eq neq gt lt range ";
  for (std::size_t w = 0; w < words.size(); ++w) {
    const auto word = fold_name(words[w]);
    const auto bare = words_of(word, "()[]{}<>.'");
    const bool is_option =
        word.starts_with('!') || word.find('=') != std::string::npos ||
        (word.starts_with('-') && word.find_first_not_of("->") != std::string::npos);
    // A number by itself, or after an action, may be a priority.
    const bool is_number = parse_number<double>(word).has_value() &&
                           (w == 0 || is_among(fold_name(words[w - 1]), action_words));
    if (is_option || is_number || (!bare.empty() && is_among(bare[0], conditions))) return words[w];
  }
  return std::nullopt;
}

}  // namespace innet::detail::classbench
