#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <vector>

namespace innet::detail {

/// A set of keys below 2^64 - 1, held as the ascending keys at which membership changes.
/// The edges {2, 5, 9, 10} are the keys 2, 3, 4 and 9.
class IntervalSet {
 public:
  IntervalSet() = default;

  /// The keys from `first` up to, and not including, `end`.
  IntervalSet(std::uint64_t first, std::uint64_t end) { append(first, end); }

  /// Adds the keys in [first, end). No key of the set may lie above `first`.
  void append(std::uint64_t first, std::uint64_t end) {
    if (first >= end) return;
    if (!edges_.empty() && edges_.back() == first) {
      edges_.back() = end;
    } else {
      edges_.push_back(first);
      edges_.push_back(end);
    }
  }

  bool empty() const { return edges_.empty(); }
  const std::vector<std::uint64_t>& edges() const { return edges_; }

  /// Takes time by this set's size, and only by the logarithm of the other's.
  bool intersects(const IntervalSet& other) const {
    for (std::size_t i = 0; i < edges_.size(); i += 2) {
      const auto next = std::upper_bound(other.edges_.begin(), other.edges_.end(), edges_[i]);
      const bool starts_inside = (next - other.edges_.begin()) % 2 == 1;
      if (starts_inside || (next != other.edges_.end() && *next < edges_[i + 1])) return true;
    }
    return false;
  }

  friend IntervalSet operator&(const IntervalSet& a, const IntervalSet& b) {
    return combine(a, b, [](bool in_a, bool in_b) { return in_a && in_b; });
  }
  friend IntervalSet operator|(const IntervalSet& a, const IntervalSet& b) {
    return combine(a, b, [](bool in_a, bool in_b) { return in_a || in_b; });
  }
  friend IntervalSet operator-(const IntervalSet& a, const IntervalSet& b) {
    return combine(a, b, [](bool in_a, bool in_b) { return in_a && !in_b; });
  }

 private:
  template <class Keep>
  static IntervalSet combine(const IntervalSet& a, const IntervalSet& b, Keep keep) {
    constexpr auto none = ~std::uint64_t{0};
    IntervalSet out;
    std::size_t i = 0;
    std::size_t j = 0;
    while (i < a.edges_.size() || j < b.edges_.size()) {
      const auto next_a = i < a.edges_.size() ? a.edges_[i] : none;
      const auto next_b = j < b.edges_.size() ? b.edges_[j] : none;
      const auto edge = std::min(next_a, next_b);
      if (i < a.edges_.size() && next_a == edge) ++i;
      if (j < b.edges_.size() && next_b == edge) ++j;
      if (keep(i % 2 == 1, j % 2 == 1) != (out.edges_.size() % 2 == 1)) out.edges_.push_back(edge);
    }
    return out;
  }

  std::vector<std::uint64_t> edges_;
};

/// One step of a step function: `value` holds from `first` until the next run begins.
struct Run {
  std::uint64_t first;
  std::uint32_t value;
};

/// The run that holds `key`. The runs ascend, and the first begins at 0.
inline const Run& run_at(const std::vector<Run>& runs, std::uint64_t key) {
  return *std::prev(std::partition_point(runs.begin(), runs.end(),
                                         [&](const Run& run) { return run.first <= key; }));
}

}  // namespace innet::detail
