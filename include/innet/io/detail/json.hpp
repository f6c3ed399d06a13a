#pragma once

#include <cmath>
#include <limits>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <innet/core/limits.hpp>

namespace innet::detail {

/// Refuses a document that is malformed or past a limit, before any of it is held in memory.
class JsonGuard : public nlohmann::json::json_sax_t {
 public:
  explicit JsonGuard(std::size_t bytes) : bytes_(bytes) {}

  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(number_integer_t /*value*/) override { return count(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(); }
  bool string(string_t& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    if (!keys_.back().insert(name).second) fail("the key ", quote(name), " is given twice");
    return true;
  }

  bool parse_error(std::size_t byte, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    if (byte > bytes_) fail("the file is truncated: it ends inside a value, at byte ", bytes_);
    const std::string_view what = error.what();
    const auto cause = what.substr(what.find("] ") + 2);
    fail("not valid JSON: ",
         cause.substr(0, std::min(cause.find("; last read"), cause.find('\n'))));
  }

 private:
  bool count() {
    limits::json_values.check(++values_);
    return true;
  }
  bool open() {
    keys_.emplace_back();
    limits::json_depth.check(keys_.size());
    return count();
  }
  bool close() {
    keys_.pop_back();
    return true;
  }

  std::size_t bytes_;
  std::size_t values_ = 0;
  std::vector<std::set<std::string>> keys_;
};

inline nlohmann::json parse_json(const std::string& text) {
  JsonGuard guard(text.size());
  nlohmann::json::sax_parse(text, &guard);
  return nlohmann::json::parse(text);
}

inline nlohmann::json parse_ubjson(const std::string& bytes) {
  JsonGuard guard(bytes.size());
  nlohmann::json::sax_parse(bytes, &guard, nlohmann::json::input_format_t::ubjson);
  return nlohmann::json::from_ubjson(bytes);
}

/// A value in a document, with its path. Every accessor checks, and names the path if it fails.
class JsonView {
 public:
  explicit JsonView(const nlohmann::json& value, std::string path = {})
      : value_(&value), path_(std::move(path)) {}

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail(path_.empty() ? "the document" : path_, " ", parts...);
  }

  /// A member that is null counts as absent.
  std::optional<JsonView> find(const std::string& key) const {
    if (!value_->is_object()) refuse("must be an object");
    const auto member = value_->find(key);
    if (member == value_->end() || member->is_null()) return std::nullopt;
    return JsonView(*member, path_.empty() ? key : concat(path_, ".", key));
  }

  JsonView operator[](const std::string& key) const {
    auto member = find(key);
    if (!member) refuse("lacks \"", key, '"');
    return *std::move(member);
  }

  JsonView operator[](std::size_t index) const {
    if (index >= size()) refuse("has no element ", index);
    return JsonView((*value_)[index], concat(path_, "[", index, "]"));
  }

  bool is_list() const { return value_->is_array(); }

  std::size_t size() const {
    if (!value_->is_array()) refuse("must be a list");
    return value_->size();
  }

  /// T is a string, bool, double (for which null is NaN), an integer, or a vector of these.
  template <class T>
  T as() const {
    T out{};
    if (const char* expected = convert(*value_, out)) refuse("must hold ", expected);
    return out;
  }

  /// A list that must have `count` elements.
  template <class T>
  std::vector<T> list(std::size_t count) const {
    if (size() != count) refuse("has ", size(), " elements, not ", count);
    return as<std::vector<T>>();
  }

  /// For our own formats, where a member that is misspelt or newer must not pass unnoticed.
  void allow_only(const std::vector<std::string_view>& known) const {
    if (!value_->is_object()) refuse("must be an object");
    for (const auto& member : value_->items()) {
      if (std::find(known.begin(), known.end(), member.key()) == known.end()) {
        refuse("has the unknown member ", quote(member.key()), "; it takes ", join(known, ", "));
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
  /// Returns what was expected if `value` is something else, and otherwise null.
  template <class T>
  static const char* convert(const nlohmann::json& value, T& out) {
    if constexpr (std::is_same_v<T, std::string>) {
      if (!value.is_string()) return "text";
      value.get_to(out);
    } else if constexpr (std::is_same_v<T, bool>) {
      if (!value.is_boolean() && value != 0 && value != 1) return "true or false";
      out = value.is_boolean() ? value.get<bool>() : value == 1;
    } else if constexpr (std::is_same_v<T, double>) {
      if (!value.is_number() && !value.is_null()) return "numbers";
      out = value.is_null() ? std::nan("") : value.get<double>();
    } else if constexpr (std::is_integral_v<T>) {
      const double number = value.is_number() ? value.get<double>() : 0.5;
      if (number != std::floor(number) || number < std::numeric_limits<T>::min() ||
          number > std::numeric_limits<T>::max()) {
        return "whole numbers within range";
      }
      out = static_cast<T>(number);
    } else {
      if (!value.is_array()) return "a list";
      out.reserve(value.size());
      for (const auto& element : value) {
        typename T::value_type item{};
        if (const char* expected = convert(element, item)) return expected;
        out.push_back(std::move(item));
      }
    }
    return nullptr;
  }

  const nlohmann::json* value_;
  std::string path_;
};

/// Users' text, for a file of our own. JSON has no string for what is not UTF-8, and mending it
/// could make two names one, so it becomes a list of its bytes.
inline nlohmann::ordered_json text_json(const std::string& text) {
  nlohmann::ordered_json json = text;
  try {
    static_cast<void>(json.dump());
  } catch (const nlohmann::json::type_error&) {
    json = std::vector<std::uint8_t>(text.begin(), text.end());
  }
  return json;
}

inline std::string read_text(const JsonView& json) {
  if (!json.is_list()) return json.as<std::string>();
  const auto bytes = json.as<std::vector<std::uint8_t>>();
  return {bytes.begin(), bytes.end()};
}

}  // namespace innet::detail
