#pragma once

#include <algorithm>
#include <cmath>
#include <set>
#include <string>
#include <vector>

#include <innet/core/error.hpp>
#include <innet/io/detail/cell.hpp>
#include <innet/models/tree.hpp>

namespace innet::detail {

/// A pandas column's categories, by the code that a library trains on.
/// Rows hold the categories themselves if all of them read as numbers, and otherwise their codes.
class Categories {
 public:
  /// Of a feature that was not such a column.
  Categories() = default;

  explicit Categories(std::vector<std::string> names) : names_(std::move(names)) {
    for (const auto& name : names_) {
      const auto value = parse_cell(trim(name));
      if (!value || !std::isfinite(*value)) {
        values_.clear();
        return;
      }
      // Only an f32 can hold a fraction.
      values_.push_back(*value == std::floor(*value) ? *value : static_cast<float>(*value));
    }
    if (std::set(values_.begin(), values_.end()).size() != values_.size()) {
      fail("two of a feature's categories are the same number, at the precision of an f32");
    }
  }

  std::size_t size() const { return names_.size(); }

  /// Whether the categories are numbers, which rows then hold.
  bool are_numbers() const { return !values_.empty(); }

  bool rows_hold_codes() const {
    for (std::size_t code = 0; code < values_.size(); ++code) {
      if (values_[code] != static_cast<double>(code)) return false;
    }
    return true;
  }

  /// The thresholds of a split that sends `codes` right. A code is also any value up to the next,
  /// and code 0 any from `least` on.
  std::vector<double> thresholds(const std::vector<std::uint32_t>& codes, double least) const {
    std::vector<double> edges;
    edges.reserve(2 * codes.size());
    for (const auto code : codes) {
      if (values_.empty()) {
        edges.push_back(Split::just_below(code == 0 ? least : code));
        edges.push_back(Split::just_below(code + 1.0));
      } else if (code < values_.size()) {
        edges.insert(edges.end(), {Split::just_below(values_[code]), values_[code]});
      }
    }
    std::sort(edges.begin(), edges.end());
    return edges;
  }

  /// To follow the feature's name.
  std::string note() const {
    if (!values_.empty()) return " takes its categories' own values, not their pandas codes";
    std::vector<std::string> pairs;
    for (std::size_t code = 0; code < size() && code <= 20; ++code) {
      pairs.push_back(code < 20 ? concat(code, "=", quote(names_[code])) : "...");
    }
    return concat(" takes its categories by code: ", join(pairs, ", "));
  }

 private:
  std::vector<std::string> names_;
  std::vector<double> values_;
};

}  // namespace innet::detail
