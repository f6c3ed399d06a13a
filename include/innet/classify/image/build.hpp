#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include <innet/classify/image/axes.hpp>
#include <innet/classify/image/layer_builder.hpp>
#include <innet/classify/image/shortcut.hpp>
#include <innet/core/watch.hpp>

namespace innet::detail::classify {

/// Plans one Index, and then writes it.
class IndexBuilder {
 public:
  IndexBuilder(const Boxes& boxes, Effort effort) : boxes_(boxes), effort_(effort) {}

  /// False if the boxes need too many layers or too much memory for one index.
  bool plan() {
    if (boxes_.size() > most_boxes) return false;
    find_dimensions();
    const auto shares = Dealer(dimensions_).run();
    if (!shares) return false;
    layers_.reserve(shares->size());
    for (const Share& share : *shares) {
      Watch::poll();
      const LayerBuilder& layer = layers_.emplace_back(boxes_, dimensions_, share);
      layer_bytes_ += layer.bytes();
      const auto most_bytes = free_bytes + bytes_a_span * boxes_.spans.size();
      if (!layer.is_writable() || layer_bytes_ > most_bytes) return false;
    }
    return true;
  }

  Offset write(Image& image) {
    const Offset start = image.add<Index>(1);
    std::vector<Axis> axes;
    AxisWriter writer(image, effort_);
    for (const CutWord& cut : lone_cuts()) axes.push_back(writer.write(cut));
    if (joined_) axes.push_back(writer.write(std::span(cuts_).last(joined_count_), *joined_));
    const Index index{
        0,
        to_index(axes.size()),
        to_index(layers_.size()),
        to_index(layer_bytes_),
        image.add(axes),
        image.add<Layer>(layers_.size()),
        effort_ == Effort::most ? ShortcutWriter::write(image, boxes_, dimensions_) : Shortcut{}};
    *image.at<Index>(start) = index;

    image.expect(layer_bytes_);
    for (std::size_t l = 0; l < layers_.size(); ++l) {
      const Layer layer = std::move(layers_[l]).write(image);
      image.at<Layer>(index.layers)[l] = layer;
    }
    return start;
  }

 private:
  /// A box adds at most two runs to a word, and a search handles 8^most_levels runs.
  static constexpr std::size_t most_boxes = (std::size_t{1} << (3 * Axis::most_levels)) / 2;
  static constexpr std::size_t free_bytes = std::size_t{16} << 20U;
  static constexpr std::size_t bytes_a_span = 200;

  /// The words that are dimensions of their own.
  std::span<const CutWord> lone_cuts() const {
    return {cuts_.data(), cuts_.size() - joined_count_};
  }

  void find_dimensions() {
    for (std::uint32_t word = 0; word < boxes_.widths.size(); ++word) {
      CutWord cut = cut_word(boxes_, word);
      const bool is_last_chance = cuts_.empty() && word + 1 == boxes_.widths.size();
      if (cut.dimension.classes > 1 || is_last_chance) cuts_.push_back(std::move(cut));
    }
    join_narrow_words();
    for (const CutWord& cut : lone_cuts()) dimensions_.push_back(cut.dimension);
    if (joined_) dimensions_.push_back(joined_->dimension);
  }

  /// Joins the three narrow words with the fewest classes, or else two.
  void join_narrow_words() {
    const auto narrow = std::stable_partition(cuts_.begin(), cuts_.end(), [&](const CutWord& cut) {
      return boxes_.widths[cut.word] > 16;
    });
    std::stable_sort(narrow, cuts_.end(), [](const CutWord& a, const CutWord& b) {
      return a.dimension.classes < b.dimension.classes;
    });
    for (auto count = std::min<std::ptrdiff_t>(3, cuts_.end() - narrow); count > 1; --count) {
      joined_ = WordJoiner({narrow, narrow + count}).run();
      if (!joined_) continue;
      std::rotate(narrow, narrow + count, cuts_.end());
      joined_count_ = static_cast<std::size_t>(count);
      return;
    }
  }

  const Boxes& boxes_;
  Effort effort_;
  std::vector<CutWord> cuts_;  ///< The last `joined_count_` of them make up `joined_`.
  std::size_t joined_count_ = 0;
  std::optional<JoinedWords> joined_;
  std::vector<Dimension> dimensions_;  ///< Those of `lone_cuts`, then that of `joined_`.
  std::vector<LayerBuilder> layers_;
  std::size_t layer_bytes_ = 0;
};

/// Chains indexes for `boxes` after the one at `last`: one if it can hold them, else some for each
/// half.
inline void add_indexes(Image& image, const Boxes& boxes, Effort effort, Offset& last) {
  if (IndexBuilder builder(boxes, effort); builder.plan()) {
    const Offset index = builder.write(image);
    image.at<Index>(last)->next = index;
    last = index;
    return;
  }
  const auto half = to_index(boxes.size() / 2);
  // Strides for each of many small indexes would take more memory than all their layers.
  const Effort for_half = half < 16'384 ? Effort::least : std::min(effort, Effort::usual);
  for (const auto [first, end] : {Stretch{0, half}, Stretch{half, to_index(boxes.size())}}) {
    Boxes some{boxes.widths};
    for (auto box = first; box < end; ++box) some.add(boxes[box], boxes.rule[box]);
    add_indexes(image, some, for_half, last);
  }
}

inline Image build_image(const Boxes& boxes, Effort effort) {
  Image image;
  Offset last = 0;
  add_indexes(image, boxes, effort, last);
  return image;
}

}  // namespace innet::detail::classify
