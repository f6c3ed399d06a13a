#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace innet::detail {

/// A part of a text: text as it is, or a number in the shortest form that reads back exactly. It
/// refers to its argument. Thousands of calls join parts, and this way they share one function.
class Piece {
 public:
  Piece(std::string_view text) : text_(text) {}
  Piece(const std::string& text) : text_(text) {}
  Piece(const char* text) : text_(text) {}
  Piece(const char& one) : text_(&one, 1) {}

  template <class Number>
  requires std::is_arithmetic_v<Number>
  [[gnu::noinline]] Piece(const Number& number) {
    text_ = {digits_.data(), std::to_chars(digits_.data(), digits_.data() + 32, number).ptr};
  }

  Piece(const Piece&) = delete;

  std::string_view text() const { return text_; }

 private:
  std::array<char, 32> digits_;
  std::string_view text_;
};

[[gnu::noinline]] inline void append_pieces(std::string& out, std::initializer_list<Piece> pieces) {
  for (const Piece& piece : pieces) out += piece.text();
}

[[gnu::noinline]] inline std::string joined(std::initializer_list<Piece> pieces) {
  std::string out;
  append_pieces(out, pieces);
  return out;
}

template <class... Parts>
void append(std::string& out, const Parts&... parts) {
  append_pieces(out, {parts...});
}

template <class... Parts>
std::string concat(const Parts&... parts) {
  return joined({parts...});
}

template <class Range>
std::string join(const Range& parts, std::string_view separator) {
  std::string out;
  std::string_view before;
  for (const auto& part : parts) {
    append(out, before, part);
    before = separator;
  }
  return out;
}

/// `value` to three significant digits, for people to read.
inline std::string rounded(double value) {
  std::array<char, 32> digits{};
  char* const first = digits.data();
  return {first, std::to_chars(first, first + 32, value, std::chars_format::general, 3).ptr};
}

/// The bytes of the UTF-8 character that `text` begins with, or 0 if it begins with none.
inline std::size_t character_size(std::string_view text) {
  const auto byte = [&](std::size_t i) {
    return i < text.size() ? static_cast<unsigned char>(text[i]) : 0;
  };
  const int lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const std::size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  // The second byte rules out overlong forms, surrogates, and what is past U+10FFFF.
  if (byte(1) < (lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80)) return 0;
  if (byte(1) > (lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf)) return 0;
  for (std::size_t i = 2; i < size; ++i) {
    if (byte(i) < 0x80 || byte(i) > 0xbf) return 0;
  }
  return size;
}

/// Whether a UTF-8 character is a control, a line break, or a control of direction. Those make
/// source look other than it is, and compilers warn of them.
inline bool is_control_character(std::string_view character) {
  const auto within = [&](std::string_view first, std::string_view last) {
    return character >= first && character <= last;
  };
  return within("", "\x1f") || within("\x7f", "\xc2\x9f") ||  // U+007F to U+009F
         within("\xe2\x80\xa8", "\xe2\x80\xae") ||            // U+2028 to U+202E
         within("\xe2\x81\xa6", "\xe2\x81\xa9");              // U+2066 to U+2069
}

/// Users' text as one short, quoted line of UTF-8 that cannot end a message or a generated comment.
inline std::string quote(std::string_view text) {
  constexpr std::size_t longest = 80;
  constexpr std::string_view hex = "0123456789abcdef";
  std::string out = "\"";
  while (!text.empty()) {
    if (out.size() > longest) return out + "\"...";
    const auto size = character_size(text);
    const auto character = text.substr(0, std::max<std::size_t>(size, 1));
    text.remove_prefix(character.size());
    if (size > 0 && !is_control_character(character) && character != "\"" && character != "\\") {
      out += character;
      continue;
    }
    for (const char c : character) {
      const auto byte = static_cast<unsigned char>(c);
      out += concat("\\x", hex[byte >> 4U], hex[byte & 15U]);
    }
  }
  return out + '"';
}

/// For a message: the first five names, and how many more there are.
inline std::string first_few_quoted(const std::vector<std::string>& names) {
  constexpr std::size_t most = 5;
  std::vector<std::string> shown(std::min(most, names.size()));
  for (std::size_t i = 0; i < shown.size(); ++i) shown[i] = quote(names[i]);
  if (names.size() > most) shown.push_back(concat("and ", names.size() - most, " more"));
  return join(shown, ", ");
}

inline std::string_view trim(std::string_view text) {
  constexpr std::string_view blank = " \t\r\n";
  const auto first = text.find_first_not_of(blank);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blank) - first + 1);
}

/// The trimmed, non-empty pieces of `text` between separators.
inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const auto end = std::min(text.find(separator), text.size());
    if (const auto piece = trim(text.substr(0, end)); !piece.empty()) pieces.push_back(piece);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

/// A name with the differences removed that tools introduce: ASCII case, and `_` for a space.
inline std::string fold_name(std::string_view name) {
  std::string out(trim(name));
  for (char& c : out) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    if (c == ' ') c = '_';
  }
  return out;
}

/// The number that is the whole of `text`, if there is one. `format` goes to `from_chars`.
template <class Number, class... Format>
std::optional<Number> parse_number(std::string_view text, Format... format) {
  Number value{};
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value, format...);
  if (error != std::errc{} || end != last) return std::nullopt;
  return value;
}

}  // namespace innet::detail
