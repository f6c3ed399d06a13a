#pragma once

#include <innet/classify/kernel/loops.hpp>

namespace innet::detail::classify {

/// A search takes every header of a burst, and sets its answer.
struct AllHeaders {
  [[gnu::always_inline]] std::size_t operator[](std::size_t i) const { return i; }

  [[gnu::always_inline]] void answer(std::uint32_t* answers, std::size_t i,
                                     std::uint32_t rule) const {
    answers[i] = rule;
  }
};

/// A search takes these headers, and can only lower their answers.
struct ListedHeaders {
  const std::uint8_t* list;

  [[gnu::always_inline]] std::size_t operator[](std::size_t i) const { return list[i]; }

  [[gnu::always_inline]] void answer(std::uint32_t* answers, std::size_t i,
                                     std::uint32_t rule) const {
    answers[list[i]] = std::min(answers[list[i]], rule);
  }
};

/// Finds the first rule of one layer, for the headers that `Taken` gives.
template <class Isa, class Taken>
class LayerSearch {
 public:
  /// `classes` has a column for each axis.
  LayerSearch(ImageView image, const Index& index, const Layer& layer, const Column* classes,
              Taken taken, std::size_t count)
      : image_(image),
        layer_(layer),
        others_(index.axis_count - 1),
        classes_(classes),
        taken_(taken),
        loops_(index, count) {}

  void run(std::uint32_t* answers) && {
    const auto key = key_vector();
    const auto left = [all = left_.data()](std::size_t i)
                          INNET_DETAIL_INLINE -> const Vector& { return all[i]; };
    loops_.warm([=](std::size_t i) INNET_DETAIL_INLINE { return &key(i); });
    std::uint32_t k = others_ % 2 == 1 ? 1 : std::min(others_, 2U);
    if (k == 0) intersect(key);
    if (k == 1) intersect(key, other_vector(0));
    if (k == 2) intersect(key, other_vector(0), other_vector(1));
    for (; k < others_; k += 2) intersect(left, other_vector(k), other_vector(k + 1));
    loops_.for_each([=, bytes = image_.bytes, taken = taken_](std::size_t i) INNET_DETAIL_INLINE {
      const auto* const rules = bytes + left(i).words[7] - rules_before_block;
      const auto bit = Isa::first_bit(reinterpret_cast<const Lanes&>(left(i)));
      taken.answer(answers, i, reinterpret_cast<const std::uint32_t*>(rules)[bit]);
    });
  }

 private:
  using Lanes = Chunk<std::uint32_t>::Lanes;

  auto key_vector() const {
    return [keys = image_.at<Vector>(layer_.key_vectors), classes = classes_[layer_.key].data(),
            taken = taken_](std::size_t i)
               INNET_DETAIL_INLINE -> const Vector& { return keys[classes[taken[i]]]; };
  }

  /// Where each header's class on an axis is in the row of its block. It may use `spare` for that.
  const std::uint32_t* places_in_row(std::uint32_t axis, Column& spare) const {
    const auto* const classes = classes_[axis].data();
    if (layer_.guides_before_block[axis] == 0) return classes;
    loops_.for_each([=, key = key_vector(),
                     guides = image_.bytes - layer_.guides_before_block[axis],
                     places = spare.data(), taken = taken_](std::size_t i) INNET_DETAIL_INLINE {
      const auto* const guide = reinterpret_cast<const std::uint16_t*>(guides + key(i).words[7]);
      const auto own = classes[taken[i]];
      places[taken[i]] = guide[own / fold_size] + own % fold_size;
    });
    return spare.data();
  }

  /// Gives a header's vector in a block, on the `k`th axis that is not the layer's key.
  auto other_vector(std::uint32_t k) {
    const auto axis = k < layer_.key ? k : k + 1;
    return [rows = image_.bytes - layer_.rows_before_block[axis], bytes = image_.bytes,
            places = places_in_row(axis, spares_[k % 2])](std::size_t block, std::size_t header)
               INNET_DETAIL_INLINE -> const Lanes& {
                 const std::size_t place =
                     reinterpret_cast<const std::uint16_t*>(rows + block)[places[header]];
                 return *reinterpret_cast<const Lanes*>(bytes + block + place * row_unit);
               };
  }

  template <class Start, class... Others>
  void intersect(Start start, Others... others) {
    const Taken taken = taken_;
    [[maybe_unused]] const auto place_of = [=](auto other) {
      return [=](std::size_t i) INNET_DETAIL_INLINE { return &other(start(i).words[7], taken[i]); };
    };
    if constexpr (sizeof...(others) > 0) loops_.warm(place_of(others)...);
    loops_.for_each([=, left = left_.data()](std::size_t i) INNET_DETAIL_INLINE {
      const Vector& from = start(i);
      reinterpret_cast<Lanes&>(left[i]) =
          (reinterpret_cast<const Lanes&>(from) & ... & others(from.words[7], taken[i]));
    });
  }

  std::array<Vector, burst_size> left_;
  std::array<Column, 2> spares_;
  ImageView image_;
  const Layer& layer_;
  std::uint32_t others_;  ///< How many axes are not the key.
  const Column* classes_;
  Taken taken_;
  Loops<Isa> loops_;
};

}  // namespace innet::detail::classify
