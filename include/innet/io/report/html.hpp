#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <innet/core/text.hpp>

/// HTML in which all is text unless it came from a pattern in our own source.
namespace innet::detail::html {

struct Markup {
  std::string source{};

  Markup& operator+=(const Markup& more) {
    source += more.source;
    return *this;
  }
};

/// `text` with U+FFFD in place of what is not UTF-8.
inline std::string mended(const std::string& text) {
  using Json = nlohmann::json;
  return Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace))
      .get<std::string>();
}

/// The code point that valid UTF-8 begins with, and its bytes.
inline std::pair<std::uint32_t, std::string_view> first_character(std::string_view utf8) {
  const auto lead = static_cast<unsigned char>(utf8[0]);
  const auto ones = static_cast<unsigned>(std::countl_one(lead));
  const auto bytes = utf8.substr(0, std::max(ones, 1U));
  std::uint32_t point = lead & (0x7fU >> ones);
  for (const char c : bytes.substr(1))
    point = point << 6U | (static_cast<unsigned char>(c) & 0x3fU);
  return {point, bytes};
}

/// Beyond ASCII: what HTML forbids, and what breaks a line or turns the text around it.
inline bool is_shown_by_number(std::uint32_t point) {
  const auto within = [&](std::uint32_t first, std::uint32_t last) {
    return point >= first && point <= last;
  };
  return within(0x80, 0x9f) || within(0xfdd0, 0xfdef) || (point & 0xfffeU) == 0xfffe ||
         within(0x2028, 0x202e) || within(0x2066, 0x2069);
}

/// Text for an element or a quoted attribute, cut after about `longest` bytes. A control character
/// becomes its picture or its number, since a browser would drop it, obey it or show a space.
inline Markup text(std::string_view raw, std::size_t longest = 600) {
  const auto whole = mended(std::string(raw.substr(0, longest + 4)));
  Markup out;
  for (std::size_t at = 0; at < whole.size();) {
    if (at >= longest) return {out.source + "&hellip;"};
    const auto [point, bytes] = first_character(std::string_view(whole).substr(at));
    at += bytes.size();
    if (point < 0x20 || point == 0x7f) {
      out.source += concat("&#", point == 0x7f ? 0x2421 : 0x2400 + point, ';');
    } else if (bytes.find_first_of("<>&\"'") == 0) {
      out.source += concat("&#", point, ';');
    } else if (is_shown_by_number(point)) {
      std::array<char, 8> digits{};
      char* const end = std::to_chars(digits.data(), digits.data() + 8, point, 16).ptr;
      out.source += concat("\\u{", std::string(digits.data(), end), '}');
    } else {
      out.source += bytes;
    }
  }
  return out;
}

inline Markup name(std::string_view raw) { return text(raw, 100); }

/// If any two of the names would look alike, each gets its position before it.
inline std::vector<Markup> distinct_names(const std::vector<std::string>& raw) {
  std::vector<Markup> names;
  std::set<std::string> looks;
  for (const auto& own : raw) {
    names.push_back(name(own));
    looks.insert(join(split(names.back().source, ' '), " "));  // A browser joins spaces.
  }
  for (std::size_t k = 0; k < names.size() && looks.size() < names.size(); ++k) {
    names[k].source = concat(k, ": ", names[k].source);
  }
  return names;
}

/// With commas between thousands.
inline Markup number(std::size_t value) {
  auto digits = concat(value);
  for (auto at = digits.size(); at > 3;) digits.insert(at -= 3, 1, ',');
  return {digits};
}

/// For a value from 0 to 1e20.
inline Markup decimal(double value, int places) {
  std::array<char, 32> digits{};
  char* const first = digits.data();
  return {{first, std::to_chars(first, first + 32, value, std::chars_format::fixed, places).ptr}};
}

inline Markup markup_of(const Markup& markup) { return markup; }
inline Markup markup_of(std::string_view raw) { return text(raw); }
inline Markup markup_of(std::size_t value) { return number(value); }

/// `pattern`, with each `{}` replaced by the next part: markup, text or a count.
template <class... Parts>
Markup fill(const char* pattern, const Parts&... parts) {
  Markup out;
  std::string_view rest = pattern;
  for (const Markup& part : std::array<Markup, sizeof...(parts)>{markup_of(parts)...}) {
    const auto hole = rest.find("{}");
    out.source.append(rest.substr(0, hole)).append(part.source);
    rest.remove_prefix(hole + 2);
  }
  out.source += rest;
  return out;
}

inline Markup counted(std::size_t count, std::string_view one, std::string_view many) {
  return fill("{} {}", count, count == 1 ? one : many);
}

/// `part / whole`, but at most 1, and 0 for 0 / 0.
inline double part_of(std::size_t part, std::size_t whole) {
  if (part >= whole) return part == 0 ? 0 : 1;
  return static_cast<double>(part) / static_cast<double>(whole);
}

inline Markup bar(double part, bool over = false) {
  const auto filled =
      part > 0 ? fill("<i style='width:{}%'></i>", decimal(100 * part, 1)) : Markup{};
  return fill("<span class='bar{}'>{}</span>", over ? " over" : "", filled);
}

}  // namespace innet::detail::html
