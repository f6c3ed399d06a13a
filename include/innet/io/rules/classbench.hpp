#pragma once

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <innet/classify/rules.hpp>
#include <innet/core/limits.hpp>
#include <innet/io/text/cell.hpp>
#include <innet/io/text/digits.hpp>

/// The words of ClassBench's rule files and traces: numbers, addresses, the names of other columns,
/// and text after a rule.
namespace innet::detail::classbench {

inline constexpr std::string_view between_words = " \t,;|\"";

/// The pieces of `text` between any of the separators.
inline std::vector<std::string_view> words_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (auto first = text.find_first_not_of(separators); first != std::string_view::npos;) {
    const auto end = text.find_first_of(separators, first);
    limits::columns.check(words.size() + 1);
    words.push_back(text.substr(first, end - first));
    first = text.find_first_not_of(separators, end);
  }
  return words;
}

/// A whole number as pandas and NumPy write one: 80.0, or 8.0e+01. Nothing for 5.000, which may be
/// 5000, nor for 3.32526E+09, of which a spreadsheet has dropped digits.
inline std::optional<std::uint32_t> whole_decimal(std::string_view text) {
  const double value = parse_number<double>(text).value_or(-1);
  if (!(value >= 0 && value <= UINT32_MAX) || value != std::floor(value)) return std::nullopt;
  const auto whole = static_cast<std::uint32_t>(value);
  const auto mantissa = text.substr(0, text.find_first_of("eE"));
  const auto digits = mantissa.size() - (mantissa.find('.') == std::string_view::npos ? 0 : 1);
  if (could_be_thousands(text) || digits < concat(whole).size()) return std::nullopt;
  return whole;
}

/// Decimal, or hexadecimal after 0x.
[[gnu::noinline]] inline std::uint32_t number(std::string_view text, std::string_view what,
                                              std::uint32_t largest) {
  const bool is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  auto value = is_hexadecimal ? parse_number<std::uint32_t>(text.substr(2), 16)
                              : parse_number<std::uint32_t>(text);
  if (!value) value = whole_decimal(text);
  if (!value || *value > largest) {
    fail("the ", what, " ", quote(text), " is not a whole number from 0 to ", largest);
  }
  return *value;
}

struct Address {
  unsigned ip_version;
  Uint128 value;
};

/// IPv6, dotted IPv4, or an IPv4 address as one number.
[[gnu::noinline]] inline Address address(std::string_view text) {
  if (const auto dotted = dotted_address(text)) return {4, *dotted};
  if (text.find(':') == std::string_view::npos) {
    if (std::count(text.begin(), text.end(), '.') < 2) return {4, number(text, "address", ~0U)};
    fail(quote(text), " is not an IPv4 address");
  }
  std::array<std::uint8_t, 16> bytes{};
  if (inet_pton(AF_INET6, std::string(text).c_str(), bytes.data()) != 1)
    fail(quote(text), " is not an IPv6 address");
  return {6, big_endian<Uint128>(bytes)};
}

/// The same two, with short cuts.
[[gnu::always_inline]] inline std::uint32_t number(PaddedText text, std::string_view what,
                                                   std::uint32_t largest) {
  const auto plain = digits::whole(text);
  return plain <= largest ? static_cast<std::uint32_t>(plain)
                          : number(std::string_view(text), what, largest);
}

[[gnu::always_inline]] inline Address address(PaddedText text) {
  auto plain = digits::whole(text);
  if (plain == digits::declined) plain = digits::dotted(text);
  if (plain <= UINT32_MAX) return {4, plain};
  const auto [ip_version, value] =
      address(std::string_view(text));  // So that both are in registers.
  return {ip_version, value};
}

/// Whether a word begins as ADDRESS/LENGTH does.
inline bool looks_like_prefix(std::string_view word) {
  if (word.starts_with('@')) word.remove_prefix(1);
  const auto end = std::min(word.find_first_not_of("0123456789abcdefABCDEF.:"), word.size());
  return word.find_first_of(".:") < end && word.substr(end).starts_with('/');
}

inline void check_same_version(const Address& source, const Address& destination) {
  if (source.ip_version != destination.ip_version) fail("one address is IPv4, and the other IPv6");
}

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
  action,
  outcome,  ///< It is the action, unless another column is.
  remark,   ///< It has no say in which rule matches.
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
  if (!words.empty() && has_only(" action actions verdict ")) return ColumnRole::action;
  if (!words.empty() && has_only(" decision result target policy action "))
    return ColumnRole::outcome;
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

[[gnu::noinline]] inline std::optional<bool> yes_or_no(std::string_view cell) {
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
