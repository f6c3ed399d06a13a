#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <memory>
#include <span>
#include <vector>

#include <innet/classify/image/boxes.hpp>

namespace innet::detail::classify {

/// Some adjacent bits of one word of a header. Their value is the header's bucket.
struct Probe {
  std::uint32_t word;
  std::uint32_t shift;
  std::uint32_t mask;

  /// The highest `bits` of a word, or all if it has fewer.
  static Probe top_of(const Boxes& boxes, std::uint32_t word, unsigned bits) {
    bits = std::min(bits, boxes.widths[word]);
    return {word, boxes.widths[word] - bits, to_index(low_bits(bits))};
  }

  [[gnu::always_inline]] std::uint32_t bucket(const std::uint32_t* header) const {
    return header[word] >> shift & mask;
  }

  /// A box touches `count` buckets, from `first` on. Bucket 0 follows the last.
  struct Touched {
    std::uint32_t first;
    std::uint32_t count;
  };

  Touched touched(std::span<const Span> box) const {
    const auto low = box[word].low >> shift;
    return {low & mask, std::min((box[word].high >> shift) - low, mask) + 1};
  }

  /// The share of the buckets that a box touches.
  double breadth(std::span<const Span> box) const { return touched(box).count / (mask + 1.0); }
};

using Probes = std::array<Probe, 3>;

/// The share of all headers that have, in every probe, a bucket that the box touches.
inline double volume(const Probes& probes, std::span<const Span> box) {
  double share = 1;
  for (const Probe& probe : probes) share *= probe.breadth(box);
  return share;
}

/// Rules out most boxes for a header in three table reads. The boxes are in groups, and each probe
/// has a table of the groups that touch each bucket. A header gets the verdict of the first group
/// that is in all three, so no box of an earlier group holds it. Copies share the tables.
class Sieve {
 public:
  /// One more group follows these. It touches every bucket, and its verdict is all ones.
  static constexpr std::size_t most_groups = 63;

  struct Group {
    std::vector<std::uint32_t> boxes;
    std::uint32_t verdict;
  };

  Sieve(const Probes& probes, const Boxes& boxes, const std::vector<Group>& groups)
      : probes_(probes) {
    verdicts_.fill(~0U);
    for (std::size_t g = 0; g < groups.size(); ++g) verdicts_[g] = groups[g].verdict;
    for (std::size_t p = 0; p < probes.size(); ++p) {
      tables_[p] = std::make_shared<const Table>(make_table(probes[p], boxes, groups));
    }
  }

  const Probes& probes() const { return probes_; }
  std::span<std::uint32_t> verdicts() { return verdicts_; }

  std::size_t memory() const {
    std::size_t buckets = 0;
    for (const auto& table : tables_) buckets += table->size();
    return buckets * sizeof(std::uint64_t);
  }

  /// Puts one more box in a group. It copies the tables that this changes.
  void add(std::span<const Span> box, std::size_t group) {
    const auto bit = std::uint64_t{1} << group;
    for (std::size_t p = 0; p < probes_.size(); ++p) {
      const auto [first, count] = probes_[p].touched(box);
      std::shared_ptr<Table> copy;
      for (auto i = first; i < first + count; ++i) {
        const auto bucket = i & probes_[p].mask;
        if (!copy && ((*tables_[p])[bucket] & bit) == 0)
          copy = std::make_shared<Table>(*tables_[p]);
        if (copy) (*copy)[bucket] |= bit;
      }
      if (copy) tables_[p] = std::move(copy);
    }
  }

  /// A function from a header to its verdict, for as long as this sieve is unchanged.
  auto reader() const {
    return [
      a = probes_[0], b = probes_[1], c = probes_[2], in_a = tables_[0]->data(),
      in_b = tables_[1]->data(), in_c = tables_[2]->data(), verdicts = verdicts_.data()
    ](const std::uint32_t* header) __attribute__((always_inline)) {
      const auto groups = in_a[a.bucket(header)] & in_b[b.bucket(header)] & in_c[c.bucket(header)];
      return verdicts[static_cast<unsigned>(__builtin_ctzll(groups))];
    };
  }

 private:
  using Table = std::vector<std::uint64_t>;  ///< For each bucket, a bit for each group.

  static Table make_table(const Probe& probe, const Boxes& boxes,
                          const std::vector<Group>& groups) {
    // A binary tree with the buckets as leaves, so that a broad box marks only a few nodes.
    const std::size_t size = probe.mask + std::size_t{1};
    Table tree(2 * size);
    const auto mark = [&](std::size_t first, std::size_t end, std::uint64_t bit) {
      if (end - first == size) return void(tree[1] |= bit);
      for (first += size, end += size; first < end; first /= 2, end /= 2) {
        if (first % 2 == 1) tree[first++] |= bit;
        if (end % 2 == 1) tree[--end] |= bit;
      }
    };
    mark(0, size, std::uint64_t{1} << most_groups);
    for (std::size_t g = 0; g < groups.size(); ++g) {
      for (const auto box : groups[g].boxes) {
        const auto [first, count] = probe.touched(boxes[box]);
        const std::size_t end = first + count;
        mark(first, std::min(end, size), std::uint64_t{1} << g);
        if (end > size) mark(0, end - size, std::uint64_t{1} << g);
      }
    }
    for (std::size_t node = 1; node < size; ++node) {
      tree[2 * node] |= tree[node];
      tree[2 * node + 1] |= tree[node];
    }
    return {tree.begin() + static_cast<std::ptrdiff_t>(size), tree.end()};
  }

  Probes probes_;
  std::array<std::shared_ptr<const Table>, 3> tables_;
  std::array<std::uint32_t, most_groups + 1> verdicts_{};
};

/// Boxes are of one kind if they are broad in the same probes. A group must not mix kinds: a box
/// for any source and one for any destination would together touch every bucket of both.
inline constexpr std::size_t box_kinds = 8;

inline std::size_t kind_of(const Probes& probes, std::span<const Span> box) {
  std::size_t kind = 0;
  for (const Probe& probe : probes) {
    kind = 2 * kind + (probe.touched(box).count > probe.mask / 32 ? 1 : 0);
  }
  return kind;
}

/// For each kind, those of `some` boxes that are of it.
inline auto by_kind(const Probes& probes, const Boxes& boxes, std::span<const std::uint32_t> some) {
  std::array<std::vector<std::uint32_t>, box_kinds> kinds;
  for (const auto box : some) kinds[kind_of(probes, boxes[box])].push_back(box);
  return kinds;
}

inline void sort_by_first_box(std::vector<Sieve::Group>& groups) {
  std::sort(groups.begin(), groups.end(), [](auto& a, auto& b) { return a.boxes[0] < b.boxes[0]; });
}

}  // namespace innet::detail::classify
