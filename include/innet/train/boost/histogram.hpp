#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <innet/train/boost/bins.hpp>

namespace innet::detail::training {

/// A value for each of four classes. Its width is fixed, so sums are the same on every processor.
using Quad = float __attribute__((vector_size(16)));

inline float sum_of(Quad x) { return (x[0] + x[1]) + (x[2] + x[3]); }

/// It is added to a leaf's curvature, where an average row weighs 1.
inline constexpr float leaf_penalty = 1;

/// A leaf's values, from the sums over its rows. A rare class has so little curvature that its
/// step would overshoot, so steps are capped.
inline Quad newton_step(Quad gradient, Quad curvature) {
  const Quad most = Quad{} + 3;
  const Quad step = gradient / (curvature + leaf_penalty);
  const Quad capped = step < most ? step : most;
  return capped > -most ? capped : -most;
}

/// Twice the fall in the loss that the step would bring.
inline Quad newton_gain(Quad gradient, Quad curvature) {
  const Quad step = newton_step(gradient, curvature);
  return step * (gradient + gradient - step * (curvature + leaf_penalty));
}

/// The rows from which a tree is grown.
struct Gradients {
  std::size_t width = 0;  ///< The quads of a row: of gradients and of curvatures, in turn.
  std::vector<std::uint32_t> rows;
  std::vector<Quad> quads;
};

struct BinCut {
  float gain = 0;
  std::uint32_t feature = 0;
  std::size_t last_left = 0;
  bool missing_left = false;

  bool goes_left(const BinnedColumn& column, std::uint32_t row) const {
    const auto bin = column.bins[row];
    return bin == column.missing() ? missing_left : bin <= last_left;
  }
};

/// Finds the best split of a node on one feature.
class Histogram {
 public:
  Histogram(const Gradients& gradients, std::size_t min_leaf)
      : gradients_(gradients), min_leaf_(min_leaf), width_(gradients.width) {}

  /// `members` are the node's positions in the gradients. Only the first `edges` may be cut.
  BinCut best_cut(const BinnedColumn& column, std::size_t edges,
                  std::span<const std::uint32_t> members) {
    fill(column, members);
    const auto missing = column.missing();
    const bool has_missing = counts_[missing] > 0;
    BinCut best;
    if (filled_.size() > 1) {
      total_.assign(width_, Quad{});
      for (const auto bin : filled_) add(total_.data(), sums_of(bin));
      scan(column, edges, members.size(), false, best);
      if (has_missing) scan(column, edges, members.size(), true, best);
    }
    for (const auto bin : filled_) {
      std::fill_n(sums_of(bin), width_, Quad{});
      counts_[bin] = 0;
    }
    return best;
  }

 private:
  Quad* sums_of(std::size_t bin) { return sums_.data() + bin * width_; }

  void add(Quad* to, const Quad* from) const {
    for (std::size_t q = 0; q < width_; q += 2) {
      to[q] += from[q];
      to[q + 1] += from[q + 1];
    }
  }

  void fill(const BinnedColumn& column, std::span<const std::uint32_t> members) {
    counts_.resize(std::max(counts_.size(), column.missing() + 1));
    sums_.resize(counts_.size() * width_);
    for (const auto member : members) {
      const auto bin = column.bins[gradients_.rows[member]];
      ++counts_[bin];
      add(sums_of(bin), gradients_.quads.data() + member * width_);
    }
    filled_.clear();
    for (std::size_t bin = 0; bin <= column.missing(); ++bin) {
      if (counts_[bin] > 0) filled_.push_back(bin);
    }
  }

  /// Of splitting `left_` from the rest.
  float gain_of_parts() const {
    Quad gain{};
    const Quad* const left = left_.data();
    const Quad* const total = total_.data();
    for (std::size_t q = 0; q < width_; q += 2) {
      gain += newton_gain(left[q], left[q + 1]) +
              newton_gain(total[q] - left[q], total[q + 1] - left[q + 1]);
    }
    return sum_of(gain);
  }

  void scan(const BinnedColumn& column, std::size_t edges, std::size_t rows, bool missing_left,
            BinCut& best) {
    const auto missing = column.missing();
    left_.assign(width_, Quad{});
    const float unsplit = gain_of_parts();
    std::size_t on_left = missing_left ? counts_[missing] : 0;
    if (missing_left) add(left_.data(), sums_of(missing));
    for (std::size_t i = 0; i + 1 < filled_.size() && filled_[i] < edges; ++i) {
      add(left_.data(), sums_of(filled_[i]));
      on_left += counts_[filled_[i]];
      if (on_left < min_leaf_ || rows - on_left < min_leaf_) continue;
      const float gain = gain_of_parts() - unsplit;
      if (gain <= best.gain) continue;
      // The cut is halfway across the empty bins. Missing values that were not met follow the most.
      const auto next = filled_[i + 1];
      const auto last_left = next == missing ? missing - 1 : (filled_[i] + next - 1) / 2;
      best = {gain, 0, std::min(last_left, edges - 1),
              counts_[missing] > 0 ? missing_left : 2 * on_left > rows};
    }
  }

  const Gradients& gradients_;
  std::size_t min_leaf_;
  std::size_t width_;
  std::vector<Quad> sums_;           ///< For each bin. Between calls, all are 0.
  std::vector<std::size_t> counts_;  ///< The same.
  std::vector<std::size_t> filled_;  ///< The bins that have rows.
  std::vector<Quad> total_;
  std::vector<Quad> left_;
};

}  // namespace innet::detail::training
