#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <innet/core/error.hpp>
#include <innet/io/models/draft.hpp>
#include <innet/io/text/cell.hpp>
#include <innet/models/tree.hpp>

namespace innet::detail {

/// A pandas column's categories, by the code that a library trains on.
///
/// If they are all different numbers, the splits are restated on those, so that a packet field can
/// be the feature. Otherwise they are words: the splits stay on codes, and rows are recoded.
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
      values_.push_back(*value);
      has_fraction_ = has_fraction_ || *value != std::floor(*value);
    }
    // A float32 column's 0.1 is saved as 0.10000000149 in a model, and as 0.1 in rows.
    for (double& value : values_) value = has_fraction_ ? static_cast<float>(value) : value;
    auto sorted = values_;
    std::sort(sorted.begin(), sorted.end());
    if (std::adjacent_find(sorted.begin(), sorted.end()) != sorted.end()) values_.clear();
  }

  std::size_t size() const { return names_.size(); }
  bool are_numbers() const { return !values_.empty(); }

  /// Whether a row could hold one of them as a number that is not its code.
  bool could_pass_for_codes() const {
    for (std::size_t code = 0; code < size(); ++code) {
      const auto value = parse_present(trim(names_[code]));
      if (value && *value != static_cast<double>(code)) return true;
    }
    return false;
  }

  /// Makes these the categories of a feature. `unseen` is what its library does with a new word.
  template <class Form>
  void give_to(Draft<Form>& draft, std::size_t feature, Unseen unseen) const {
    if (size() == 0) return;
    auto& steps = draft.model.input_steps[feature];
    steps.clear();
    if (!are_numbers() || has_fraction_) steps.push_back({InputStep::Op::round_to_f32});
    draft.categories[feature] = are_numbers() ? Words{} : Words{names_, unseen};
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

  /// Restates a split that orders codes as one on the numbers themselves.
  /// Any other number goes as a missing value does.
  void restate(Split& split) const {
    std::vector<std::uint32_t> others;
    for (std::uint32_t code = 0; code < size(); ++code) {
      if (split.goes_left(code) != split.missing_left) others.push_back(code);
    }
    if (!split.missing_left) split.swap_sides();
    split.thresholds = thresholds(others, 0);
  }

 private:
  std::vector<std::string> names_;
  std::vector<double> values_;
  bool has_fraction_ = false;
};

}  // namespace innet::detail
