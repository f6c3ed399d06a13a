#pragma once

#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include <innet/train/common/common.hpp>
#include <innet/train/trees/ranks.hpp>

namespace innet::detail::training {

/// A row in a tree, and how often the bootstrap drew it.
struct Sample {
  std::uint32_t row;
  std::uint32_t label;
  std::uint32_t count;
};

/// A Sample for each row whose count is not 0.
inline std::vector<Sample> samples_of(const Dataset& data, std::span<const std::uint32_t> counts) {
  std::vector<Sample> samples;
  samples.reserve(counts.size());
  for (std::uint32_t row = 0; row < counts.size(); ++row) {
    if (counts[row] > 0) samples.push_back({row, data.labels()[row], counts[row]});
  }
  return samples;
}

/// What all the trees on one dataset share.
struct CartProblem {
  std::vector<RankedColumn> columns;
  std::vector<double> class_weights;
  std::vector<double> n_log_n;  ///< For each count, if the impurity is entropy. Empty for Gini.
  std::size_t min_leaf = 1;
  std::size_t max_features = 0;
};

struct Cut {
  std::uint32_t feature = 0;
  std::uint32_t last_left = 0;    ///< The greatest rank that goes left.
  std::uint32_t first_right = 0;  ///< It is `missing()` if only missing values go right.
  bool missing_left = false;
  double gain = 0;  ///< The decrease in impurity, times the node's weight.
};

/// Finds the best cut of a node. Counts stay whole numbers, so no sum depends on the rows' order.
class Splitter {
 public:
  explicit Splitter(const CartProblem& problem)
      : problem_(problem), order_(problem.columns.size()), places_(problem.class_weights.size()) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  /// Nothing if the node is pure, or if no cut leaves enough rows on both sides.
  std::optional<Cut> best_cut(std::span<const Sample> samples, Random& random) {
    samples_ = samples;
    total_.assign(problem_.class_weights.size(), 0);
    for (const Sample& sample : samples) total_[sample.label] += sample.count;
    present_.clear();
    for (std::uint32_t label = 0; label < total_.size(); ++label) {
      places_[label] = to_index(present_.size());
      if (total_[label] > 0) present_.push_back(label);
    }
    if (present_.size() < 2 || samples.size() / 2 < problem_.min_leaf) return std::nullopt;

    best_.reset();
    // As in scikit-learn, a constant feature counts as tried, but one that varies is always sought.
    bool varied = false;
    for (std::size_t i = 0; i < order_.size() && (i < problem_.max_features || !varied); ++i) {
      std::swap(order_[i], order_[i + random.below(order_.size() - i)]);
      if (try_feature(order_[i])) varied = true;
    }
    if (best_) {
      const double whole = purity([&](auto label) { return total_[label]; });
      best_->gain = std::max(0.0, best_->gain - whole);
    }
    return best_;
  }

 private:
  /// Samples of one class and one value.
  struct Group {
    std::uint32_t rank;
    std::uint32_t label;
    std::uint32_t count;
    std::uint32_t rows;
  };

  /// -(weight * impurity) of one side of a cut, less a term whose total is the same for all cuts.
  template <class Count>
  double purity(const Count& count_of) const {
    const bool gini = problem_.n_log_n.empty();
    double weight = 0;
    double sum = 0;
    for (const auto label : present_) {
      const std::uint32_t count = count_of(label);
      const double own = problem_.class_weights[label] * count;
      weight += own;
      sum += gini ? own * own : problem_.class_weights[label] * problem_.n_log_n[count];
    }
    return gini ? sum / weight : sum - weight * portable_log(weight);
  }

  /// Returns whether the feature varies within the node.
  bool try_feature(std::uint32_t feature) {
    const RankedColumn& column = problem_.columns[feature];
    groups_.clear();
    if ((column.values.size() + 1) * present_.size() <= 2 * samples_.size()) {
      group_by_counting(column);
    } else {
      group_by_sorting(column);
    }
    if (groups_.empty() || groups_.front().rank == groups_.back().rank) return false;

    auto known = groups_.size();
    while (groups_[known - 1].rank == column.missing()) --known;
    scan(feature, known, false);
    if (known < groups_.size()) scan(feature, known, true);
    return true;
  }

  void group_by_counting(const RankedColumn& column) {
    const auto classes = present_.size();
    cells_.assign((column.values.size() + 1) * classes, 0);
    for (const auto& [row, label, count] : samples_) {
      cells_[column.ranks[row] * classes + places_[label]] += keyed(count, 1);
    }
    const Keyed* cell = cells_.data();
    for (std::uint32_t rank = 0; rank <= column.missing(); ++rank) {
      for (const auto label : present_) {
        if (*cell != 0) groups_.push_back({rank, label, key_of(*cell), position_of(*cell)});
        ++cell;
      }
    }
  }

  /// Leaves no groups if the feature is constant.
  void group_by_sorting(const RankedColumn& column) {
    items_.resize(samples_.size());
    for (std::size_t i = 0; i < items_.size(); ++i) {
      items_[i] = keyed(column.ranks[samples_[i].row], i);
    }
    if (!sort_keyed(items_, cells_)) return;
    groups_.resize(items_.size());
    for (std::size_t i = 0; i < items_.size(); ++i) {
      const Sample& sample = samples_[position_of(items_[i])];
      groups_[i] = {key_of(items_[i]), sample.label, sample.count, 1};
    }
  }

  /// Tries a cut after each value. The groups from `known` on are missing.
  void scan(std::uint32_t feature, std::size_t known, bool missing_left) {
    const auto size = samples_.size();
    left_.assign(total_.size(), 0);
    std::size_t rows = 0;
    const auto move_left = [&](const Group& group) {
      left_[group.label] += group.count;
      rows += group.rows;
    };
    for (auto i = known; missing_left && i < groups_.size(); ++i) move_left(groups_[i]);

    for (std::size_t i = 0; i < known; ++i) {
      move_left(groups_[i]);
      if (size - rows < problem_.min_leaf) return;
      if (groups_[i].rank == groups_[i + 1].rank || rows < problem_.min_leaf) continue;
      const double score = purity([&](auto label) { return left_[label]; }) +
                           purity([&](auto label) { return total_[label] - left_[label]; });
      if (best_ && score <= best_->gain) continue;
      // Where no value was missing in training, a missing one follows most of the rows.
      best_ = Cut{feature, groups_[i].rank, groups_[i + 1].rank,
                  known == groups_.size() ? 2 * rows > size : missing_left, score};
    }
  }

  const CartProblem& problem_;
  std::vector<std::uint32_t> order_;  ///< Of the features.
  std::span<const Sample> samples_;
  std::vector<std::uint32_t> present_;  ///< The classes in the node.
  std::vector<std::uint32_t> places_;   ///< Of each class, in `present_`.
  std::vector<std::uint32_t> total_;
  std::vector<std::uint32_t> left_;
  std::vector<Keyed> items_;
  std::vector<Keyed> cells_;   ///< Pairs of weight and row count, or scratch for the sort.
  std::vector<Group> groups_;  ///< By rank.
  std::optional<Cut> best_;    ///< Until the search ends, its gain includes the node's own purity.
};

}  // namespace innet::detail::training
