#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include <innet/core/limits.hpp>

namespace innet {

/// The classes of each group of a cascade, by the group's name.
using ClassGroups = std::map<std::string, std::vector<std::string>>;

namespace detail {

/// What tells one class from another: a label's value if it is a number, and otherwise its text.
/// So "1" and "1.0" are one class, however a spreadsheet has rewritten them.
using LabelKey = std::variant<double, std::string>;

inline LabelKey label_key(std::string_view label) {
  const auto number = parse_number<double>(label);
  // From 2^53 on, different integers are the same double.
  if (number && std::abs(*number) < 0x1p53) return *number;
  return std::string(label);
}

/// Classes in scikit-learn's order: by value if all are numbers, and otherwise by text.
struct NumberedLabels {
  std::vector<std::string> classes;
  std::vector<std::uint32_t> labels;
  std::vector<std::string> notes;
};

/// A class is named by the shortest of its spellings.
inline NumberedLabels number_labels(const std::vector<std::string>& texts) {
  NumberedLabels out;
  std::map<LabelKey, std::string> names;
  for (const auto& text : texts) {
    auto& name = names.try_emplace(label_key(text), text).first->second;
    limits::scores.check(names.size());
    if (name == text) continue;
    if (out.notes.empty()) {
      out.notes.push_back(concat("labels that are the same number, such as ", quote(name), " and ",
                                 quote(text), ", are one class"));
    }
    if (std::pair(text.size(), text) < std::pair(name.size(), name)) name = text;
  }
  for (const auto& [key, name] : names) out.classes.push_back(name);
  if (!names.empty() && std::holds_alternative<std::string>(names.rbegin()->first)) {
    std::sort(out.classes.begin(), out.classes.end());
  }

  std::map<LabelKey, std::uint32_t> positions;
  for (const auto& name : out.classes) positions.emplace(label_key(name), positions.size());
  for (const auto& text : texts) out.labels.push_back(positions[label_key(text)]);
  return out;
}

}  // namespace detail
}  // namespace innet
