#pragma once

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include <innet/classify/rules.hpp>
#include <innet/core/limits.hpp>
#include <innet/io/text/cell.hpp>

/// The words that ClassBench's rule files and traces have in common.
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
inline std::uint32_t number(std::string_view text, std::string_view what, std::uint32_t largest) {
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
inline Address address(std::string_view text) {
  const bool is_ipv6 = text.find(':') != std::string_view::npos;
  if (!is_ipv6 && std::count(text.begin(), text.end(), '.') < 2) {
    return {4, number(text, "address", ~0U)};
  }
  std::array<std::uint8_t, 16> bytes{};
  if (inet_pton(is_ipv6 ? AF_INET6 : AF_INET, std::string(text).c_str(), bytes.data()) != 1) {
    fail(quote(text), " is not an ", is_ipv6 ? "IPv6" : "IPv4", " address");
  }
  return {is_ipv6 ? 6U : 4U, big_endian<Uint128>({bytes.data(), is_ipv6 ? 16U : 4U})};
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

}  // namespace innet::detail::classbench
