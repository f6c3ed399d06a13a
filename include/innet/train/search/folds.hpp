#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include <innet/train/trees/splitter.hpp>

namespace innet::detail::training {

/// The validation splits of a search. Each fold is one unbroken block of every class's rows, since
/// neighbours in a capture are often of one connection.
///
/// Equal rows are one Sample, whose label is the data's class. Packets repeat a great deal.
class Folds {
 public:
  /// `fold_of` may give each row's fold instead. A row of a fold above `count` is never held out.
  Folds(const Dataset& data, std::size_t count, std::vector<std::uint32_t> fold_of = {})
      : data_(data),
        columns_(rank_columns(data)),
        sizes_(class_sizes(data)),
        count_(count),
        fold_of_(std::move(fold_of)) {
    std::vector<std::size_t> seen(sizes_.size());
    for (auto row = fold_of_.size(); row < data.size(); ++row) {
      const auto label = data.labels()[row];
      fold_of_.push_back(to_index(seen[label]++ * count / static_cast<std::size_t>(sizes_[label])));
    }
    find_twins();
    for (std::size_t fold = 0; fold < count; ++fold) {
      validation_.push_back(merged(rows_where([&](auto row) { return fold_of_[row] == fold; })));
    }
  }

  const Dataset& data() const { return data_; }
  const std::vector<RankedColumn>& columns() const { return columns_; }
  const std::vector<double>& sizes() const { return sizes_; }  ///< Of the classes.
  std::size_t count() const { return count_; }
  const std::vector<Sample>& validation(std::size_t fold) const { return validation_[fold]; }

  /// The rows outside `fold` whose class is wanted. The fold `count()` leaves none out.
  template <class Wanted>
  std::vector<std::uint32_t> training(std::size_t fold, const Wanted& wanted) const {
    return rows_where(
        [&](auto row) { return fold_of_[row] != fold && wanted(data_.labels()[row]); });
  }

  std::vector<Sample> merged(const std::vector<std::uint32_t>& rows) const {
    std::vector<std::uint32_t> counts(data_.size());
    for (const auto row : rows) ++counts[twin_[row]];
    return samples_of(data_, counts);
  }

 private:
  template <class Test>
  std::vector<std::uint32_t> rows_where(const Test& test) const {
    std::vector<std::uint32_t> rows;
    for (std::uint32_t row = 0; row < data_.size(); ++row) {
      if (test(row)) rows.push_back(row);
    }
    return rows;
  }

  void find_twins() {
    const auto before = [&](std::uint32_t a, std::uint32_t b) {
      for (const auto& column : columns_) {
        if (column.ranks[a] != column.ranks[b]) return column.ranks[a] < column.ranks[b];
      }
      return data_.labels()[a] < data_.labels()[b];
    };
    std::vector<std::uint32_t> order(data_.size());
    std::iota(order.begin(), order.end(), 0);
    twin_ = order;
    std::stable_sort(order.begin(), order.end(), before);
    for (std::size_t i = 1; i < order.size(); ++i) {
      if (!before(order[i - 1], order[i])) twin_[order[i]] = twin_[order[i - 1]];
    }
  }

  const Dataset& data_;
  std::vector<RankedColumn> columns_;
  std::vector<double> sizes_;
  std::size_t count_;
  std::vector<std::uint32_t> fold_of_;
  std::vector<std::uint32_t> twin_;  ///< For each row, the first with its values and class.
  std::vector<std::vector<Sample>> validation_;
};

/// For each class, how often it has been the answer, and how often that was right.
struct F1Counts {
  std::vector<double> hits;
  std::vector<double> answers;

  explicit F1Counts(std::size_t classes) : hits(classes), answers(classes) {}

  void add(const Sample& sample, std::uint32_t answer) {
    answers[answer] += sample.count;
    if (answer == sample.label) hits[answer] += sample.count;
  }

  void operator+=(const F1Counts& other) {
    for (std::size_t k = 0; k < hits.size(); ++k) {
      hits[k] += other.hits[k];
      answers[k] += other.answers[k];
    }
  }

  /// A class that was never answered counts as 0, so the scores of separate groups add up.
  double macro_f1(const std::vector<double>& sizes) const {
    double sum = 0;
    for (std::size_t k = 0; k < hits.size(); ++k) sum += 2 * hits[k] / (sizes[k] + answers[k]);
    return share(sum, hits.size());
  }
};

}  // namespace innet::detail::training
