#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <innet/core/limits.hpp>
#include <innet/models/dataset.hpp>

namespace innet::detail {

/// Gathers rows whose number is not known, in ten bytes a value at most.
class TrainingRows {
 public:
  explicit TrainingRows(std::size_t width) : width_(width) {}

  void add(std::span<const double> row) {
    limits::training_rows.check(size() + 1);
    for (const double value : row) values_.push_back(value);
  }

  void add(std::span<const double> row, const std::string& label) {
    add(row);
    const auto next = static_cast<std::uint16_t>(numbers_.size());
    labels_.push_back(numbers_.try_emplace(label, next).first->second);
    limits::scores.check(numbers_.size());
  }

  std::size_t size() const { return values_.size() / width_; }

  /// Moves the values out. The labels stay.
  Matrix take_values() {
    Matrix rows(static_cast<Eigen::Index>(size()), static_cast<Eigen::Index>(width_));
    std::copy(values_.begin(), values_.end(), rows.data());
    values_.clear();
    return rows;
  }

  /// For each row. They point into this object.
  std::vector<std::string_view> labels() const {
    std::vector<std::string_view> names(numbers_.size());
    for (const auto& [name, number] : numbers_) names[number] = name;
    std::vector<std::string_view> labels(labels_.size());
    std::transform(labels_.begin(), labels_.end(), labels.begin(),
                   [&](auto k) { return names[k]; });
    return labels;
  }

  /// Adds a note if two labels differ only in case or spacing, which may be a typing error.
  void add_notes(std::vector<std::string>& notes) const {
    std::map<std::string, std::string_view> spellings;
    for (const auto& [name, number] : numbers_) {
      const auto [known, added] = spellings.try_emplace(fold_name(name), name);
      if (added) continue;
      notes.push_back(concat("labels that differ only in letter case or spacing, such as ",
                             quote(known->second), " and ", quote(name),
                             ", are different classes"));
      return;
    }
  }

 private:
  static_assert(limits::scores.most <= UINT16_MAX);

  std::size_t width_;
  std::deque<double> values_;
  std::deque<std::uint16_t> labels_;
  std::map<std::string, std::uint16_t> numbers_;
};

}  // namespace innet::detail
