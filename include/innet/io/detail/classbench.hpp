#pragma once

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <istream>
#include <optional>
#include <string>
#include <vector>

#include <innet/classify/rules.hpp>
#include <innet/io/detail/csv.hpp>

/// What ClassBench's rule files and traces have in common.
namespace innet::detail::classbench {

/// Gives the lines that hold something, without their comments.
class ContentLines {
 public:
  /// Where a cell may hold any text, only a # between blanks begins a comment.
  ContentLines(std::istream& in, bool has_free_text) : lines_(in), has_free_text_(has_free_text) {}

  /// Calls `read` with the next such line, and puts its number before any Error. False at the end.
  template <class Read>
  bool next(const Read& read) {
    try {
      for (text_.clear(); lines_.append_to(text_); text_.clear()) {
        const auto content = std::string_view(text_).substr(0, comment_start());
        if (content.find_first_not_of(" \t,;\"") == std::string_view::npos) continue;
        read(content);
        return true;
      }
      return false;
    } catch (const Error& error) {
      fail("line ", lines_.line(), ": ", error.what());
    }
  }

  std::size_t line() const { return lines_.line(); }

 private:
  std::size_t comment_start() const {
    const auto is_blank = [&](std::size_t i) {
      return i >= text_.size() || text_[i] == ' ' || text_[i] == '\t';
    };
    auto at = text_.find('#');
    for (; at != std::string::npos; at = text_.find('#', at + 1)) {
      const auto rest = std::string_view(text_).substr(at + 1);
      const auto starts = [&](const char* error) { return rest.starts_with(error); };
      const bool stands_alone = is_blank(at - 1) && is_blank(at + 1);
      if (has_free_text_
              ? stands_alone
              : std::none_of(spreadsheet_errors.begin(), spreadsheet_errors.end(), starts))
        break;
    }
    return at;
  }

  /// Each comes after a #. As a comment, it would drop its line in silence.
  static constexpr std::array spreadsheet_errors{"N/A",  "REF!",  "VALUE!", "NAME?",
                                                 "NUM!", "NULL!", "DIV/0!"};

  LineReader lines_;
  bool has_free_text_;
  std::string text_;
};

/// The pieces of `text` between any of the separators.
inline std::vector<std::string_view> words_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (auto first = text.find_first_not_of(separators); first != std::string_view::npos;) {
    const auto end = text.find_first_of(separators, first);
    words.push_back(text.substr(first, end - first));
    first = text.find_first_not_of(separators, end);
  }
  return words;
}

/// Decimal, or hexadecimal after 0x.
inline std::uint32_t number(std::string_view text, std::string_view what, std::uint32_t largest) {
  const bool is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  const auto value = is_hexadecimal ? parse_number<std::uint32_t>(text.substr(2), 16)
                                    : parse_number<std::uint32_t>(text);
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
  if (text.find_first_of(".:") == std::string_view::npos) return {4, number(text, "address", ~0U)};
  const bool is_ipv6 = text.find(':') != std::string_view::npos;
  std::array<std::uint8_t, 16> bytes{};
  if (inet_pton(is_ipv6 ? AF_INET6 : AF_INET, std::string(text).c_str(), bytes.data()) != 1) {
    fail(quote(text), " is not an ", is_ipv6 ? "IPv6" : "IPv4", " address");
  }
  return {is_ipv6 ? 6U : 4U, big_endian({bytes.data(), is_ipv6 ? 16U : 4U})};
}

inline void check_same_version(const Address& source, const Address& destination) {
  if (source.ip_version != destination.ip_version) fail("one address is IPv4, and the other IPv6");
}

}  // namespace innet::detail::classbench
