#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <iterator>
#include <vector>

namespace innet::detail {

/// A list of keys. Nearly all sets are one interval, whose two edges it holds with no allocation.
class Edges {
 public:
  std::size_t size() const { return many_.empty() ? in_few_ : many_.size(); }
  bool empty() const { return in_few_ == 0; }
  const std::uint64_t* begin() const { return many_.empty() ? few_.data() : many_.data(); }
  const std::uint64_t* end() const { return begin() + size(); }
  std::uint64_t operator[](std::size_t i) const { return begin()[i]; }
  std::uint64_t back() const { return end()[-1]; }
  std::uint64_t& back() { return many_.empty() ? few_[in_few_ - 1] : many_.back(); }

  void push_back(std::uint64_t key) {
    if (in_few_ < few_.size()) {
      few_[in_few_++] = key;
      return;
    }
    if (many_.empty()) {
      many_.reserve(8);
      many_.assign(few_.begin(), few_.end());
    }
    many_.push_back(key);
  }

  bool operator==(const Edges& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

 private:
  std::size_t in_few_ = 0;
  std::array<std::uint64_t, 2> few_{};
  std::vector<std::uint64_t> many_;  ///< All the keys, once there are more.
};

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
  const Edges& edges() const { return edges_; }

  /// Takes time by this set's size, and only by the logarithm of the other's.
  bool intersects(const IntervalSet& other) const {
    if (is_one() && other.is_one())
      return edges_[0] < other.edges_[1] && other.edges_[0] < edges_[1];
    for (std::size_t i = 0; i < edges_.size(); i += 2) {
      const auto* next = std::upper_bound(other.edges_.begin(), other.edges_.end(), edges_[i]);
      const bool starts_inside = (next - other.edges_.begin()) % 2 == 1;
      if (starts_inside || (next != other.edges_.end() && *next < edges_[i + 1])) return true;
    }
    return false;
  }

  friend IntervalSet operator&(const IntervalSet& a, const IntervalSet& b) {
    if (a.is_one() && b.is_one())
      return {std::max(a.edges_[0], b.edges_[0]), std::min(a.edges_[1], b.edges_[1])};
    return combine(a, b, [](bool in_a, bool in_b) { return in_a && in_b; });
  }
  friend IntervalSet operator|(const IntervalSet& a, const IntervalSet& b) {
    return combine(a, b, [](bool in_a, bool in_b) { return in_a || in_b; });
  }
  friend IntervalSet operator-(const IntervalSet& a, const IntervalSet& b) {
    return combine(a, b, [](bool in_a, bool in_b) { return in_a && !in_b; });
  }

 private:
  bool is_one() const { return edges_.size() == 2; }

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

  Edges edges_;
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
