#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

#include <innet/classify/detail/layout.hpp>
#include <innet/core/isa.hpp>

namespace innet::detail::classify {

inline constexpr std::size_t burst_size = 256;

/// Headers that lie one after another.
struct Headers {
  const std::uint32_t* first;
  std::size_t words;
  std::size_t count;

  const std::uint32_t* operator[](std::size_t i) const { return first + i * words; }
};

/// Lowers each answer to the other, where that is lower.
template <class Isa>
void keep_lower(std::uint32_t* answers, const std::uint32_t* others, std::size_t count) {
  Isa::run([=]() INNET_DETAIL_INLINE {
    std::size_t i = 0;
    for (Chunk<std::uint32_t>::Lanes a, b; i + 8 <= count; i += 8) {
      std::memcpy(&a, answers + i, sizeof a);
      std::memcpy(&b, others + i, sizeof b);
      a = a < b ? a : b;
      std::memcpy(answers + i, &a, sizeof a);
    }
    for (; i < count; ++i) answers[i] = std::min(answers[i], others[i]);
  });
}

/// Takes a burst of headers through an index one short loop at a time, so that the processor has
/// the loads of many headers in flight, and no branch that depends on them. Longer loops are
/// slower.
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
  using Lanes = Chunk<std::uint32_t>::Lanes;
  using Column = std::array<std::uint32_t, burst_size>;

  template <class Step>
  void for_each(Step step) const {
    Isa::run([step, count = headers_.count]() INNET_DETAIL_INLINE {
      INNET_DETAIL_UNROLL
      for (std::size_t i = 0; i < count; ++i) step(i);
    });
  }

  /// For a large index, starts to load what the next loop will read. Without a use for each value
  /// to wait for, the processor keeps more loads in flight.
  template <class... Places>
  void warm(Places... places) const {
    if (index_.layer_bytes < std::uint32_t{4} << 20U) return;
    for_each([=](std::size_t i) INNET_DETAIL_INLINE {
      (__builtin_prefetch(places(i)), ...);
      asm volatile("" : : "r"(i));  // Or GCC drops the whole loop, as having no effect.
    });
  }

  /// Classifies only the headers that pass the gate. False, with nothing done, if most do.
  bool classify_past_gate(std::uint32_t* answers) {
    Column passed;
    find_classes(*image_.at<Axis>(index_.gate), passed.data());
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
    for (std::uint32_t a = 0; a < index_.axis_count; ++a) {
      find_classes(image_.at<Axis>(index_.axes)[a], classes_[a].data());
    }
    if (index_.shortcut.rows != 0) return take_shortcut(index_.shortcut, answers);
    const auto* const layers = image_.at<Layer>(index_.layers);
    first_in_layer(layers[0], answers);
    for (std::uint32_t l = 1; l < index_.layer_count; ++l) {
      Column others;
      first_in_layer(layers[l], others.data());
      keep_lower<Isa>(answers, others.data(), headers_.count);
    }
  }

  void find_classes(const Axis& axis, std::uint32_t* classes) const {
    // A known stride saves IPv4 five-tuples an addition for each word read.
    if (headers_.words != 5) return find_classes(axis, headers_.words, classes);
    find_classes(axis, std::integral_constant<std::size_t, 5>(), classes);
  }

  template <class Stride>
  void find_classes(const Axis& axis, Stride stride, std::uint32_t* classes) const {
    const auto narrow = [&](unsigned t) { return image_.at<std::uint16_t>(axis.tables[t]); };
    const auto wide = [&](unsigned t) { return image_.at<std::uint32_t>(axis.tables[t]); };
    const auto word = [&](unsigned w) {
      return [first = headers_.first + axis.words[w], stride](std::size_t i)
                 INNET_DETAIL_INLINE -> std::size_t { return first[i * stride]; };
    };
    const auto direct = [&](unsigned w) {
      return [table = narrow(w), value = word(w)](std::size_t i)
                 INNET_DETAIL_INLINE { return table[value(i) & 0xffffU]; };
    };
    switch (axis.kind) {
      case Axis::Kind::direct:
        return for_each([=, a = direct(0)](std::size_t i)
                            INNET_DETAIL_INLINE { classes[i] = a(i); });
      case Axis::Kind::joined:
        return for_each([=, a = direct(0), b = direct(1), c = direct(2),
                         cells = narrow(3)](std::size_t i) INNET_DETAIL_INLINE {
          classes[i] = cells[static_cast<std::uint16_t>(a(i) + b(i) + c(i))];
        });
      case Axis::Kind::strides:
        return for_each([=, read = word(0), first = wide(0), middle = wide(1),
                         last = narrow(2)](std::size_t i) INNET_DETAIL_INLINE {
          const auto value = static_cast<std::uint32_t>(read(i));
          classes[i] = last[middle[first[value >> 16U] + (value >> 8U & 255U)] + (value & 255U)];
        });
      case Axis::Kind::search:
        break;
    }
    const auto value = [read = word(0), mask = axis.mask](std::size_t i) INNET_DETAIL_INLINE {
      return static_cast<std::uint32_t>(read(i) & mask);
    };
    for_each([=, firsts = wide(0), shift = axis.shift](std::size_t i)
                 INNET_DETAIL_INLINE { classes[i] = firsts[value(i) >> shift]; });
    const auto in = [=](const std::uint32_t* table) {
      return [=](std::size_t i) INNET_DETAIL_INLINE { return table + classes[i]; };
    };
    const auto advance = [&](std::uint32_t level) {
      warm(in(wide(2 + level) + 1), in(wide(2 + level) + 8));
      return [=, after = wide(2 + level) + 1](std::size_t i) INNET_DETAIL_INLINE {
        return classes[i] + Isa::count_below(after + classes[i], value(i));
      };
    };
    for (auto level = axis.levels - 1; level > 0; --level) {
      for_each([=, run = advance(level)](std::size_t i)
                   INNET_DETAIL_INLINE { classes[i] = 8 * run(i); });
    }
    warm(in(wide(1)));
    for_each([=, run = advance(0), of_run = wide(1)](std::size_t i)
                 INNET_DETAIL_INLINE { classes[i] = of_run[run(i)]; });
  }

  void take_shortcut(const Shortcut& shortcut, std::uint32_t* answers) const {
    for_each([=, x = classes_[shortcut.axes[0]].data(), y = classes_[shortcut.axes[1]].data(),
              z = classes_[shortcut.axes[2]].data(), width = shortcut.width,
              rows = image_.at<std::uint32_t>(shortcut.rows),
              rules = image_.at<std::int16_t>(shortcut.rules)](std::size_t i) INNET_DETAIL_INLINE {
      answers[i] = static_cast<std::uint32_t>(rules[rows[x[i] * width + y[i]] + z[i]]);
    });
  }

  auto key_vector(const Layer& layer) const {
    return [keys = image_.at<Vector>(layer.key_vectors), classes = classes_[layer.key].data()](
               std::size_t i) INNET_DETAIL_INLINE -> const Vector& { return keys[classes[i]]; };
  }

  /// Where each header's class on an axis is in the row of its block. It may use `spare` for that.
  const std::uint32_t* places_in_row(const Layer& layer, std::uint32_t axis, Column& spare) const {
    const auto* const classes = classes_[axis].data();
    if (layer.guides_before_block[axis] == 0) return classes;
    for_each([=, key = key_vector(layer), guides = image_.bytes - layer.guides_before_block[axis],
              places = spare.data()](std::size_t i) INNET_DETAIL_INLINE {
      const auto* const guide = reinterpret_cast<const std::uint16_t*>(guides + key(i).words[7]);
      places[i] = guide[classes[i] / fold_size] + classes[i] % fold_size;
    });
    return spare.data();
  }

  /// Gives the vector of header `i` in a block, on the `k`th axis that is not the layer's key.
  auto other_vector(const Layer& layer, std::uint32_t k) {
    const auto axis = k < layer.key ? k : k + 1;
    return [rows = image_.bytes - layer.rows_before_block[axis], bytes = image_.bytes,
            places = places_in_row(layer, axis, spares_[k % 2])](
               std::size_t block, std::size_t i) INNET_DETAIL_INLINE -> const Lanes& {
      const std::size_t place = reinterpret_cast<const std::uint16_t*>(rows + block)[places[i]];
      return *reinterpret_cast<const Lanes*>(bytes + block + place * row_unit);
    };
  }

  template <class Start, class... Others>
  void intersect(Start start, Others... others) {
    [[maybe_unused]] const auto place_of = [=](auto other) {
      return [=](std::size_t i) INNET_DETAIL_INLINE { return &other(start(i).words[7], i); };
    };
    if constexpr (sizeof...(others) > 0) warm(place_of(others)...);
    for_each([=, left = left_.data()](std::size_t i) INNET_DETAIL_INLINE {
      const Vector& from = start(i);
      reinterpret_cast<Lanes&>(left[i]) =
          (reinterpret_cast<const Lanes&>(from) & ... & others(from.words[7], i));
    });
  }

  void first_in_layer(const Layer& layer, std::uint32_t* answers) {
    const auto key = key_vector(layer);
    const auto left = [all = left_.data()](std::size_t i)
                          INNET_DETAIL_INLINE -> const Vector& { return all[i]; };
    warm([=](std::size_t i) INNET_DETAIL_INLINE { return &key(i); });
    const auto others = index_.axis_count - 1;
    std::uint32_t k = others % 2 == 1 ? 1 : std::min(others, 2U);
    if (k == 0) intersect(key);
    if (k == 1) intersect(key, other_vector(layer, 0));
    if (k == 2) intersect(key, other_vector(layer, 0), other_vector(layer, 1));
    for (; k < others; k += 2) intersect(left, other_vector(layer, k), other_vector(layer, k + 1));
    for_each([=, bytes = image_.bytes](std::size_t i) INNET_DETAIL_INLINE {
      const auto* const rules = bytes + left(i).words[7] - rules_before_block;
      const auto bit = Isa::first_bit(reinterpret_cast<const Lanes&>(left(i)));
      answers[i] = reinterpret_cast<const std::uint32_t*>(rules)[bit];
    });
  }

  ImageView image_;
  const Index& index_;
  Headers headers_;
  std::array<Vector, burst_size> left_;
  std::array<Column, 2> spares_;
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
