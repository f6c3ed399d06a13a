#pragma once

#include <optional>
#include <set>
#include <string>
#include <type_traits>
#include <vector>

#include "python.hpp"

namespace innet::python {

/// A call's keyword arguments. One that is None is left out.
class Keywords {
 public:
  explicit Keywords(nb::dict given) : given_(std::move(given)) {}

  bool has(const std::string& name) const {
    return given_.contains(name.c_str()) && !given_[name.c_str()].is_none();
  }

  /// Nothing if it was left out.
  std::optional<nb::object> take(const char* name) {
    taken_.insert(name);
    return has(name) ? std::optional<nb::object>(given_[name]) : std::nullopt;
  }

  /// Leaves `value` as it is if the argument was left out.
  template <class Value>
  void read(const char* name, Value& value) {
    if (const auto given = take(name)) convert(name, *given, value);
  }

  /// The same for one of `words`, each of which is paired with its value.
  void choose(const char* name, auto& value, const auto& words) {
    std::optional<std::string> given;
    read(name, given);
    std::string known;
    for (const auto& [word, own] : words) {
      if (given == word) return void(value = own);
      known += (known.empty() ? "" : ", ") + printable_name(word);
    }
    if (given) throw Error(name + (" must be one of " + known + ", not ") + printable_name(*given));
  }

  /// Raises TypeError for an argument that nothing has read.
  void finish() const {
    for (const auto [name, value] : given_) {
      if (taken_.contains(text_of(name))) continue;
      throw nb::type_error(("there is no option " + printable_name(text_of(name))).c_str());
    }
  }

 private:
  [[noreturn]] static void refuse(const char* name, const char* wanted, nb::handle given) {
    throw nb::type_error(nb::str("{} must be {}, not {!r}").format(name, wanted, given).c_str());
  }

  template <class Value>
  static void convert(const char* name, nb::handle given, Value& value) {
    if constexpr (std::is_same_v<Value, std::string>) {
      if (!nb::isinstance<nb::str>(given)) refuse(name, "a string", given);
      value = text_of(given);
    } else if (!nb::try_cast(given, value)) {
      refuse(name,
             std::is_same_v<Value, bool> ? "True or False"
             : std::is_integral_v<Value> ? "a whole number that is not negative"
                                         : "a number",
             given);
    }
  }

  template <class Value>
  static void convert(const char* name, nb::handle given, std::optional<Value>& value) {
    convert(name, given, value.emplace());
  }

  template <class Value>
  static void convert(const char* name, nb::handle given, std::vector<Value>& values) {
    if (nb::isinstance<nb::str>(given) || !nb::isinstance<nb::iterable>(given))
      refuse(name, "a list", given);
    for (const nb::handle each : given) convert(name, each, values.emplace_back());
  }

  nb::dict given_;
  std::set<std::string> taken_;
};

}  // namespace innet::python
