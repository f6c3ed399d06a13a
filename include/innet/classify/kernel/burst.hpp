#pragma once

#include <algorithm>
#include <array>

#include <innet/classify/kernel/classes.hpp>
#include <innet/classify/kernel/layer.hpp>

namespace innet::detail::classify {

/// Takes a burst of headers through an index.
template <class Isa>
class Burst {
 public:
  Burst(ImageView image, const Index& index, const Headers& headers)
      : image_(image), index_(index), headers_(headers) {}

  /// The first rule of the index that matches each header, or all ones.
  void classify(std::uint32_t* answers) && {
    if (index_.gate == 0 || !classify_past_gate(answers)) classify_all(answers);
  }

 private:
  /// Classifies only the headers that pass the gate. False, with nothing done, if most do.
  bool classify_past_gate(std::uint32_t* answers) {
    Column passed;
    find_classes<Isa>(image_, index_, *image_.at<Axis>(index_.gate), headers_, passed.data());
    std::size_t count = 0;
    for (std::uint32_t i = 0; i < headers_.count; ++i) {
      const auto passes = passed[i];
      passed[count] = i;
      count += passes;
    }
    std::array<std::uint32_t, 8 * burst_size> words;
    if (count > headers_.count / 2 || count * headers_.words > words.size()) return false;

    for (std::size_t i = 0; i < count; ++i) {
      std::copy_n(headers_[passed[i]], headers_.words, words.data() + i * headers_.words);
    }
    std::fill_n(answers, headers_.count, ~0U);
    headers_ = {words.data(), headers_.words, count};
    Column found;
    classify_all(found.data());
    for (std::size_t i = 0; i < count; ++i) answers[passed[i]] = found[i];
    return true;
  }

  void classify_all(std::uint32_t* answers) {
    const auto* const axes = image_.at<Axis>(index_.axes);
    for (std::uint32_t a = 0; a < index_.axis_count; ++a) {
      find_classes<Isa>(image_, index_, axes[a], headers_, classes_[a].data());
    }
    if (index_.shortcut.rows != 0) return take_shortcut(index_.shortcut, answers);
    const auto* const layers = image_.at<Layer>(index_.layers);
    search(layers[0], AllHeaders{}, headers_.count, answers);
    for (std::uint32_t l = 1; l < index_.layer_count; ++l) lower_by(layers[l], answers);
  }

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
    Column list;
    const auto sample = std::min<std::size_t>(32, headers_.count);
    if (list_open(layer, answers, sample, list.data()) <= sample * 3 / 4) {
      const auto count = list_open(layer, answers, headers_.count, list.data());
      return search(layer, ListedHeaders{list.data()}, count, answers);
    }
    Column others;
    search(layer, AllHeaders{}, headers_.count, others.data());
    keep_lower<Isa>(answers, others.data(), headers_.count);
  }

  /// Lists those of the first `count` headers whose class on the layer's key has a rule before
  /// their answer, and returns how many they are.
  std::size_t list_open(const Layer& layer, const std::uint32_t* answers, std::size_t count,
                        std::uint32_t* list) const {
    const auto* const first_rules = image_.at<std::uint32_t>(layer.first_rules);
    const auto* const classes = classes_[layer.key].data();
    std::size_t open = 0;
    INNET_DETAIL_UNROLL
    for (std::size_t i = 0; i < count; ++i) {
      const bool is_open = first_rules[classes[i]] < answers[i];
      list[open] = static_cast<std::uint32_t>(i);
      open += static_cast<std::size_t>(is_open);
    }
    return open;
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
