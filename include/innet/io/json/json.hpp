#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include <innet/io/json/document.hpp>

namespace innet::detail {

/// A value in a document, with its path. Every accessor checks, and names the path if it fails.
class JsonView {
 public:
  explicit JsonView(const JsonDocument& document, std::string path = {})
      : JsonView(&document, 0, document.at(0, 0), std::move(path)) {}

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail(place(), " ", parts...);
  }

  /// Whether there is such a member, even one that is null.
  bool has(std::string_view key) const { return member(key).has_value(); }

  /// A member that is null counts as absent.
  std::optional<JsonView> find(std::string_view key) const {
    const auto value = member(key);
    if (!value || value->kind == Kind::null) return std::nullopt;
    return JsonView(document_, level_ + 1, *value, concat(path_, path_.empty() ? "" : ".", key));
  }

  JsonView operator[](std::string_view key) const {
    auto found = find(key);
    if (!found) refuse("lacks \"", key, '"');
    return *std::move(found);
  }

  JsonView operator[](std::size_t index) const {
    if (index >= size()) refuse("has no element ", index);
    return {document_, level_ + 1, element(index), concat(path_, "[", index, "]")};
  }

  bool is_null() const { return value_.kind == Kind::null; }
  bool is_text() const { return value_.kind == Kind::text; }
  bool is_list() const { return value_.kind == Kind::list; }

  std::size_t size() const {
    if (!is_list()) refuse("must be a list");
    return value_.size();
  }

  void check_size(std::size_t count) const {
    if (size() != count) refuse("has ", size(), " elements, not ", count);
  }

  /// This list, unless it is longer than `limit`.
  JsonView within(const Limit& limit) const {
    const auto count = size();
    at_place(place(), [&] { limit.check(count); });
    return *this;
  }

  /// T is a string, bool, double (for which null is NaN), an integer, or a vector of these.
  template <class T>
  T as() const {
    T out{};
    if (const char* expected = convert(level_, value_, out)) refuse("must hold ", expected);
    return out;
  }

  /// A list that must have `count` elements.
  template <class T>
  std::vector<T> list(std::size_t count) const {
    check_size(count);
    return as<std::vector<T>>();
  }

  /// A value of any kind as text, much as Python prints it. A list or an object is left out.
  std::string spelling() const {
    if (value_.kind == Kind::text) return as<std::string>();
    if (value_.kind == Kind::number) {
      const double number = value_.number();
      const bool is_whole = number == std::floor(number) && std::abs(number) < 0x1p63;
      return is_whole ? concat(static_cast<std::int64_t>(number)) : concat(number);
    }
    if (value_.kind == Kind::boolean) return as<bool>() ? "True" : "False";
    return is_null() ? "null" : "...";
  }

  /// The names of an object's members.
  std::vector<std::string_view> names() const {
    std::vector<std::string_view> all(members());
    for (std::size_t m = 0; m < all.size(); ++m) all[m] = name(m);
    return all;
  }

  /// For our own formats, where a member that is misspelt or newer must not pass unnoticed.
  void allow_only(const std::vector<std::string_view>& known) const {
    for (std::size_t m = 0; m < members(); ++m) {
      if (std::find(known.begin(), known.end(), name(m)) == known.end()) {
        refuse("has the unknown member ", quote(name(m)), "; it takes ", join(known, ", "));
      }
    }
  }

  /// The position of this string among `names`.
  template <class Names>
  std::size_t one_of(const Names& names) const {
    const auto text = as<std::string>();
    const auto found = std::find(names.begin(), names.end(), text);
    if (found == names.end()) refuse("is ", quote(text), ", not one of ", join(names, ", "));
    return static_cast<std::size_t>(found - names.begin());
  }

 private:
  using Kind = JsonDocument::Kind;
  using Value = JsonDocument::Value;

  JsonView(const JsonDocument* document, std::size_t level, Value value, std::string path)
      : document_(document), level_(level), value_(value), path_(std::move(path)) {}

  std::string place() const { return path_.empty() ? "the document" : path_; }
  Value element(std::size_t i) const { return document_->at(level_ + 1, value_.first() + i); }
  std::string_view name(std::size_t m) const { return document_->text(element(2 * m)); }

  std::size_t members() const {
    if (value_.kind != Kind::object) refuse("must be an object");
    return value_.size() / 2;
  }

  std::optional<Value> member(std::string_view key) const {
    for (std::size_t first = 0, end = members(); first < end;) {
      const auto middle = (first + end) / 2;
      if (name(middle) == key) return element(2 * middle + 1);
      if (name(middle) < key) {
        first = middle + 1;
      } else {
        end = middle;
      }
    }
    return std::nullopt;
  }

  /// Returns what was expected if `value` is something else, and otherwise null.
  template <class T>
  const char* convert(std::size_t level, Value value, T& out) const {
    const double number = value.kind == Kind::number ? value.number() : std::nan("");
    if constexpr (std::is_same_v<T, std::string>) {
      if (value.kind != Kind::text) return "text";
      out = document_->text(value);
    } else if constexpr (std::is_same_v<T, bool>) {
      if (value.kind != Kind::boolean && number != 0 && number != 1) return "true or false";
      out = value.number() == 1;
    } else if constexpr (std::is_same_v<T, double>) {
      if (value.kind != Kind::number && value.kind != Kind::null) return "numbers";
      out = number;
    } else if constexpr (std::is_integral_v<T>) {
      using Range = std::numeric_limits<T>;
      if (number != std::floor(number) || number < static_cast<double>(Range::min()) ||
          number >= std::ldexp(1, Range::digits)) {
        return "whole numbers within range";
      }
      out = static_cast<T>(number);
    } else {
      if (value.kind != Kind::list) return "a list";
      out.reserve(value.size());
      for (auto i = value.first(); out.size() < value.size(); ++i) {
        typename T::value_type item{};
        if (const char* expected = convert(level + 1, document_->at(level + 1, i), item)) {
          return expected;
        }
        out.push_back(std::move(item));
      }
    }
    return nullptr;
  }

  const JsonDocument* document_;
  std::size_t level_;
  Value value_;
  std::string path_;
};

using Json = nlohmann::ordered_json;

/// Users' text, for a file of our own. JSON has no string for what is not UTF-8, and mending it
/// could make two names one, so it becomes a list of its bytes.
inline Json text_json(const std::string& text) {
  Json json = text;
  try {
    static_cast<void>(json.dump());
  } catch (const Json::type_error&) {
    json = std::vector<std::uint8_t>(text.begin(), text.end());
  }
  return json;
}

inline Json texts_json(const std::vector<std::string>& texts) {
  auto json = Json::array();
  for (const auto& text : texts) json.push_back(text_json(text));
  return json;
}

inline std::string read_text(const JsonView& json) {
  if (!json.is_list()) return json.as<std::string>();
  const auto bytes = json.as<std::vector<std::uint8_t>>();
  return {bytes.begin(), bytes.end()};
}

/// Refuses a file of our own that is of another format, or newer than `latest`.
inline void check_format(const JsonView& json, std::string_view format, std::string_view noun,
                         std::uint32_t latest) {
  json["format"].one_of(std::array{format});
  const auto version = json["version"].as<std::uint32_t>();
  if (version < 1 || version > latest) {
    fail("the ", noun, " has version ", version, ", and this innet reads up to ", latest);
  }
}

}  // namespace innet::detail
