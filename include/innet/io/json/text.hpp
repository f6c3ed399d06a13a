#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <innet/core/text.hpp>

namespace innet::detail {

inline bool is_utf8(std::string_view text) {
  while (!text.empty() && character_size(text) > 0) text.remove_prefix(character_size(text));
  return text.empty();
}

/// A value as compact JSON, spelt as nlohmann spells it. Writing a model through nlohmann's tree
/// would slow the compilation of every program that loads one.
class JsonText {
 public:
  /// From text, a bool, a number, or a range of these.
  template <class T>
  JsonText(const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      text_ = spell_text(value);
    } else if constexpr (std::is_same_v<T, bool>) {
      text_ = value ? "true" : "false";
    } else if constexpr (std::is_integral_v<T>) {
      text_ = concat(value);
    } else if constexpr (std::is_floating_point_v<T>) {
      text_ = spell_double(value);
    } else {
      text_ = "[]";
      for (const auto& element : value) push_back(element);
    }
  }

  static JsonText list() { return std::array<int, 0>(); }

  static JsonText object(std::initializer_list<std::pair<std::string_view, JsonText>> members) {
    JsonText json = list();
    json.text_ = "{}";
    for (const auto& [name, value] : members) json.add(name, value);
    return json;
  }

  /// To a list.
  void push_back(const JsonText& element) { append(element.text_); }

  /// To an object that has no such member yet.
  void add(std::string_view name, const JsonText& value) {
    append(concat(spell_text(name), ':', value.text_));
  }

  const std::string& dump() const { return text_; }

 private:
  /// JSON has no string for what is not UTF-8, and mending it could make two names one, so it
  /// becomes a list of its bytes. `read_text` takes both.
  static std::string spell_text(std::string_view text) {
    if (!is_utf8(text)) return JsonText(std::vector<std::uint8_t>(text.begin(), text.end())).text_;
    std::string out = "\"";
    for (const char c : text) {
      if (const auto at = std::string_view("\"\\\b\f\n\r\t").find(c); at != std::string::npos) {
        out += concat('\\', R"("\bfnrt)"[at]);
      } else if (static_cast<unsigned char>(c) < 0x20) {
        out += concat("\\u00", c / 16, "0123456789abcdef"[c % 16]);
      } else {
        out += c;
      }
    }
    return out + '"';
  }

  static std::string spell_double(double value) {
    if (!std::isfinite(value)) return "null";
    std::array<char, 64> digits{};
    return {digits.data(), nlohmann::detail::to_chars(digits.data(), &digits.back(), value)};
  }

  void append(const std::string& item) {
    text_.insert(text_.size() - 1, text_.size() > 2 ? "," : "");
    text_.insert(text_.size() - 1, item);
  }

  std::string text_;
};

}  // namespace innet::detail
