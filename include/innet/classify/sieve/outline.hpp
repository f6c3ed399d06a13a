#pragma once

#include <algorithm>
#include <numeric>
#include <optional>
#include <random>
#include <vector>

#include <innet/classify/image/layout.hpp>
#include <innet/classify/sieve/sieve.hpp>
#include <innet/classify/sieve/splitter.hpp>

namespace innet::detail::classify {

/// A sieve for all of a classifier's rules, which itself answers the headers that are near no
/// narrow rule. Each of the broadest boxes is a group of its own, if the probes alone show whether
/// it holds a header, and its rule is the verdict. The other groups' verdict is `undecided`.
class Outline {
 public:
  /// The one with the smallest tables that answers nearly all random headers, or else the largest.
  /// Nothing if that answers under half. The boxes come with their rules' numbers, ascending.
  static std::optional<Outline> of(const Boxes& boxes) {
    const auto words = telling_words(boxes);
    for (unsigned bits = 12;; bits += 2) {
      Probes probes{};  // Where the words are too few, a probe has just one bucket.
      for (std::size_t p = 0; p < words.size(); ++p)
        probes[p] = Probe::top_of(boxes, words[p], bits);
      Outline outline(Sieve(probes, boxes, groups_for(probes, boxes)));
      const double open = outline.undecided_share(boxes.widths.size());
      if (open < 0.04 || (bits == most_bits && open < 0.5)) return outline;
      if (bits == most_bits) return std::nullopt;
    }
  }

  const Sieve& sieve() const { return sieve_; }

  /// Whether changes have left so many more headers undecided that a new outline would be faster.
  bool is_worn() const { return worn_share_ > 0.02; }

  /// Leaves undecided the headers that these boxes may hold.
  void insert(const Boxes& boxes) {
    for (std::size_t box = 0; box < boxes.size(); ++box) {
      sieve_.add(boxes[box], kind_of(sieve_.probes(), boxes[box]));
      worn_share_ += volume(sieve_.probes(), boxes[box]);
    }
  }

  /// Leaves undecided the headers that it answered with this rule.
  void erase(std::int32_t number) {
    for (auto& verdict : sieve_.verdicts()) {
      if (verdict != static_cast<std::uint32_t>(number)) continue;
      verdict = undecided;
      worn_share_ = 1;
    }
  }

 private:
  static constexpr unsigned most_bits = 16;
  static constexpr std::size_t most_answers = 44;
  static_assert(most_answers + 2 * box_kinds <= Sieve::most_groups);

  explicit Outline(Sieve sieve) : sieve_(std::move(sieve)) {}

  /// The words to probe, so that the boxes seem small. It tries every other word in each place.
  static std::vector<std::uint32_t> telling_words(const Boxes& boxes) {
    std::vector<std::uint32_t> words(boxes.widths.size());
    std::iota(words.begin(), words.end(), 0U);
    if (words.size() <= 3) return words;
    std::vector<std::vector<float>> breadths(words.size(), std::vector<float>(boxes.size()));
    for (const auto word : words) {
      const Probe probe = Probe::top_of(boxes, word, most_bits);
      for (std::size_t box = 0; box < boxes.size(); ++box) {
        breadths[word][box] = static_cast<float>(probe.breadth(boxes[box]));
      }
    }
    const auto total_volume = [&] {
      double total = 0;
      for (std::size_t box = 0; box < boxes.size(); ++box) {
        total += breadths[words[0]][box] * breadths[words[1]][box] * breadths[words[2]][box];
      }
      return total;
    };
    double least = total_volume();
    for (std::size_t turn = 0; turn < 6; ++turn) {
      for (std::size_t other = 3; other < words.size(); ++other) {
        std::swap(words[turn % 3], words[other]);
        const double total = total_volume();
        if (total >= least) std::swap(words[turn % 3], words[other]);
        least = std::min(least, total);
      }
    }
    words.resize(3);
    return words;
  }

  /// Whether a box holds every header whose buckets it touches.
  static bool fills_buckets(const Probes& probes, const Boxes& boxes, std::uint32_t box) {
    for (std::uint32_t word = 0; word < boxes.widths.size(); ++word) {
      auto unseen_bits = boxes.widths[word];
      for (const Probe& probe : probes) {
        if (probe.word == word && probe.mask != 0) unseen_bits = probe.shift;
      }
      const auto [low, high] = boxes[box][word];
      if (((low | ~high) & low_bits(unseen_bits)) != 0) return false;
    }
    return true;
  }

  /// The first groups are empty, one for each kind of box that may be inserted.
  static std::vector<Sieve::Group> groups_for(const Probes& probes, const Boxes& boxes) {
    std::vector<std::pair<double, std::uint32_t>> broadest;
    std::vector<double> reaching;  // A guess, which takes the broad boxes to be independent.
    double left = 1;
    for (std::uint32_t box = 0; box < boxes.size(); ++box) {
      reaching.push_back(left);
      const double share = volume(probes, boxes[box]);
      if (share < 1e-4 || !fills_buckets(probes, boxes, box)) continue;
      broadest.emplace_back(-share * left, box);
      left *= 1 - share;
    }
    std::sort(broadest.begin(), broadest.end());
    broadest.resize(std::min(broadest.size(), most_answers));

    std::vector<std::uint32_t> rest(boxes.size());
    std::iota(rest.begin(), rest.end(), 0U);
    for (const auto& [share, box] : broadest) rest[box] = ~0U;
    std::erase(rest, ~0U);
    const auto most = Sieve::most_groups - box_kinds - broadest.size();
    std::vector<Sieve::Group> groups;
    for (auto& members : GroupSplitter(probes, boxes, reaching).split(rest, most)) {
      groups.push_back({std::move(members), undecided});
    }
    for (const auto& [share, box] : broadest) {
      groups.push_back({{box}, static_cast<std::uint32_t>(boxes.rule[box])});
    }
    sort_by_first_box(groups);
    groups.insert(groups.begin(), box_kinds, {{}, undecided});
    return groups;
  }

  double undecided_share(std::size_t words) const {
    constexpr int samples = 2'048;
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): builds must be repeatable.
    std::vector<std::uint32_t> header(words);
    const auto verdict_on = sieve_.reader();
    double open = 0;
    for (int i = 0; i < samples; ++i) {
      for (const Probe& probe : sieve_.probes()) header[probe.word] = to_index(random());
      open += verdict_on(header.data()) == undecided ? 1 : 0;
    }
    return open / samples;
  }

  Sieve sieve_;
  double worn_share_ = 0;
};

}  // namespace innet::detail::classify
