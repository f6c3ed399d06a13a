#pragma once

#include <algorithm>
#include <array>

#include <innet/classify/kernel/classes.hpp>
#include <innet/classify/kernel/layer.hpp>
#include <innet/classify/kernel/sift.hpp>

namespace innet::detail::classify {

/// Takes a burst of headers through an index.
template <class Isa>
class Burst {
 public:
  Burst(ImageView image, const Index& index, const Headers& headers)
      : image_(image), index_(index), headers_(headers) {}

  /// The first rule of the index that matches each header, or all ones.
  void classify(std::uint32_t* answers) && {
    const auto* const axes = image_.at<Axis>(index_.axes);
    for (std::uint32_t a = 0; a < index_.axis_count; ++a) {
      find_classes<Isa>(image_, index_, axes[a], headers_, classes_[a].data());
    }
    if (index_.shortcut.rows != 0) return take_shortcut(index_.shortcut, answers);
    const auto* const layers = image_.at<Layer>(index_.layers);
    search(layers[0], AllHeaders{}, headers_.count, answers);
    for (std::uint32_t l = 1; l < index_.layer_count; ++l) lower_by(layers[l], answers);
  }

 private:
  void take_shortcut(const Shortcut& shortcut, std::uint32_t* answers) const {
    Loops<Isa>(index_, headers_.count)
        .for_each(
            [=, x = classes_[shortcut.axes[0]].data(), y = classes_[shortcut.axes[1]].data(),
             z = classes_[shortcut.axes[2]].data(), width = shortcut.width,
             rows = image_.at<std::uint32_t>(shortcut.rows),
             rules = image_.at<std::int16_t>(shortcut.rules)](std::size_t i) INNET_DETAIL_INLINE {
              answers[i] = static_cast<std::uint32_t>(rules[rows[x[i] * width + y[i]] + z[i]]);
            });
  }

  /// Searches a later layer only for the headers that it could give an earlier rule, unless the
  /// first few show those to be nearly all.
  void lower_by(const Layer& layer, std::uint32_t* answers) const {
    const auto earliest =
        [first_rules = image_.at<std::uint32_t>(layer.first_rules),
         classes = classes_[layer.key].data()](const std::uint32_t*, std::size_t i)
            INNET_DETAIL_INLINE { return first_rules[classes[i]]; };
    if (OpenHeaders<Isa> open(headers_); open.try_below(earliest, answers)) {
      const auto list = open.list();
      if (!list.empty()) search(layer, ListedHeaders{list.data()}, list.size(), answers);
      return;
    }
    Column others;
    search(layer, AllHeaders{}, headers_.count, others.data());
    keep_lower<Isa>(answers, others.data(), headers_.count);
  }

  template <class Taken>
  void search(const Layer& layer, Taken taken, std::size_t count, std::uint32_t* answers) const {
    LayerSearch<Isa, Taken>(image_, index_, layer, classes_.data(), taken, count).run(answers);
  }

  ImageView image_;
  const Index& index_;
  Headers headers_;
  std::array<Column, most_axes> classes_;
};

/// The first rule that matches each of at most `burst_size` headers, or all ones.
template <class Isa>
void classify_burst(ImageView image, const Headers& headers, std::uint32_t* answers) {
  auto* const end = answers + headers.count;
  std::array<std::uint32_t, burst_size> others;
  Offset at = 0;
  do {
    const Index& index = *image.at<Index>(at);
    Burst<Isa>(image, index, headers).classify(at == 0 ? answers : others.data());
    if (at != 0) keep_lower<Isa>(answers, others.data(), headers.count);
    at = index.next;
  } while (at != 0 && std::find(answers, end, ~0U) != end);
}

}  // namespace innet::detail::classify
