#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <innet/classify/image/boxes.hpp>
#include <innet/core/covers.hpp>
#include <innet/pipeline/table.hpp>

namespace innet::detail::classify {

/// A code for the values of one word, from which one mask tells whether a value is in a range.
///
/// The code has a few bits for each *layer* of ranges that do not overlap. Those bits number the
/// layer's range that holds the value, from 1, and are 0 if none does.
class RangeCode {
 public:
  static constexpr unsigned most_bits = 16;
  static constexpr std::size_t most_ranges = 1'024;

  /// Does nothing if the code has no room for it.
  void add(Span range) {
    if (places_.size() == most_ranges) return;
    const auto is_apart = [&](Span other) {
      return other.high < range.low || range.high < other.low;
    };
    std::optional<std::size_t> chosen;
    for (std::size_t l = 0; l < layers_.size(); ++l) {
      if (!std::all_of(layers_[l].begin(), layers_[l].end(), is_apart)) continue;
      if (!chosen || (is_full(*chosen) && !is_full(l))) chosen = l;
    }
    if ((!chosen || is_full(*chosen)) && width() == most_bits) return;
    if (!chosen) layers_.emplace_back();
    const auto layer = chosen.value_or(layers_.size() - 1);
    layers_[layer].push_back(range);
    places_[{range.low, range.high}] = {layer, layers_[layer].size()};
  }

  /// 0 if it has no ranges.
  unsigned width() const { return first_bit(layers_.size()); }

  /// What a table's `key`, which holds the code, must match. Nothing if the range was not added.
  std::optional<Match> match(std::uint32_t key, Span range) const {
    const auto place = places_.find({range.low, range.high});
    if (place == places_.end()) return std::nullopt;
    const auto [layer, number] = place->second;
    const auto shift = first_bit(layer);
    return Match{key, low_bits(width_for(layers_[layer].size())) << shift, number << shift,
                 number << shift};
  }

  /// The fewest prefixes that give each value of `word_width` bits its code.
  Cover cover(unsigned word_width) const {
    std::map<std::uint64_t, std::uint32_t> flips{{0, 0}};  // The bits that change at a value.
    for (const auto& [ends, place] : places_) {
      const auto bits = to_index(place.second << first_bit(place.first));
      flips[ends.first] ^= bits;
      if (ends.second < low_bits(word_width)) flips[ends.second + std::uint64_t{1}] ^= bits;
    }
    std::vector<Run> runs;
    runs.reserve(flips.size());
    std::uint32_t code = 0;
    for (const auto& [first, bits] : flips) runs.push_back({first, code ^= bits});
    return prefix_cover(runs, word_width);
  }

 private:
  /// Whether one more range would cost the layer a bit.
  bool is_full(std::size_t layer) const { return std::has_single_bit(layers_[layer].size() + 1); }

  unsigned first_bit(std::size_t layer) const {
    unsigned bits = 0;
    for (std::size_t l = 0; l < layer; ++l) bits += width_for(layers_[l].size());
    return bits;
  }

  std::vector<std::vector<Span>> layers_;
  /// For the ends of each range: its layer, and its number there.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::pair<std::size_t, std::uint64_t>> places_;
};

inline std::size_t count_prefixes(Span span, unsigned width) {
  std::size_t count = 0;
  for_each_prefix({span.low, span.high}, width, [&](Uint128, unsigned) { ++count; });
  return count;
}

/// The code for `word` that saves the most entries, as far as a greedy choice finds. It has no
/// ranges unless it saves more than its own table takes. `entries` has what each box takes with
/// this word spelled out as prefixes, and is brought up to date.
inline RangeCode choose_code(const Boxes& boxes, std::size_t word, std::vector<double>& entries) {
  const unsigned width = boxes.widths[word];
  std::vector<double> saved(boxes.size());
  std::map<std::pair<std::uint32_t, std::uint32_t>, double> by_range;
  for (std::size_t b = 0; b < boxes.size(); ++b) {
    const Span span = boxes[b][word];
    saved[b] = entries[b] - entries[b] / static_cast<double>(count_prefixes(span, width));
    if (saved[b] > 0) by_range[{span.low, span.high}] += saved[b];
  }
  std::vector<std::pair<double, Span>> gains;
  for (const auto& [ends, saving] : by_range) {
    RangeCode alone;
    alone.add({ends.first, ends.second});
    const double gain = saving - static_cast<double>(alone.cover(width).ranges.size());
    if (gain > 0) gains.emplace_back(gain, Span{ends.first, ends.second});
  }
  std::stable_sort(gains.begin(), gains.end(), [](auto& a, auto& b) { return a.first > b.first; });
  RangeCode code;
  for (const auto& [gain, range] : gains) code.add(range);

  double total = 0;
  for (std::size_t b = 0; b < boxes.size(); ++b) {
    if (!code.match(0, boxes[b][word])) saved[b] = 0;
    total += saved[b];
  }
  if (total <= static_cast<double>(code.cover(width).ranges.size())) return {};
  for (std::size_t b = 0; b < boxes.size(); ++b) entries[b] -= saved[b];
  return code;
}

}  // namespace innet::detail::classify
