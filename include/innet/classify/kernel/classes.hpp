#pragma once

#include <innet/classify/kernel/loops.hpp>

namespace innet::detail::classify {

/// Finds each header's class on an axis, as ImageView::class_of does.
template <class Isa, class Stride>
class ClassFinder {
 public:
  ClassFinder(ImageView image, const Axis& axis, Loops<Isa> loops, const std::uint32_t* headers,
              Stride stride)
      : image_(image), axis_(axis), loops_(loops), headers_(headers), stride_(stride) {}

  void run(std::uint32_t* classes) const {
    switch (axis_.kind) {
      case Axis::Kind::direct:
        return loops_.for_each([=, a = direct(0)](std::size_t i)
                                   INNET_DETAIL_INLINE { classes[i] = a(i); });
      case Axis::Kind::joined:
        if (axis_.words[2] == axis_.words[1]) return join(classes, direct(0), direct(1));
        return join(classes, direct(0), direct(1), direct(2));
      case Axis::Kind::strides:
        return loops_.for_each([=, read = word(0), first = wide(0), middle = wide(1),
                                last = narrow(2)](std::size_t i) INNET_DETAIL_INLINE {
          const auto value = static_cast<std::uint32_t>(read(i));
          classes[i] = last[middle[first[value >> 16U] + (value >> 8U & 255U)] + (value & 255U)];
        });
      case Axis::Kind::search:
        return search(classes);
    }
  }

 private:
  const std::uint16_t* narrow(unsigned t) const {
    return image_.at<std::uint16_t>(axis_.tables[t]);
  }
  const std::uint32_t* wide(unsigned t) const { return image_.at<std::uint32_t>(axis_.tables[t]); }

  auto word(unsigned w) const {
    return [first = headers_ + axis_.words[w], stride = stride_](std::size_t i)
               INNET_DETAIL_INLINE -> std::size_t { return first[i * stride]; };
  }

  auto direct(unsigned w) const {
    return [table = narrow(w), value = word(w)](std::size_t i)
               INNET_DETAIL_INLINE { return table[value(i) & 0xffffU]; };
  }

  template <class... Terms>
  void join(std::uint32_t* classes, Terms... terms) const {
    loops_.for_each([=, cells = narrow(3)](std::size_t i) INNET_DETAIL_INLINE {
      classes[i] = cells[static_cast<std::uint16_t>((terms(i) + ...))];
    });
  }

  void search(std::uint32_t* classes) const {
    const auto value = [read = word(0), mask = axis_.mask](std::size_t i) INNET_DETAIL_INLINE {
      return static_cast<std::uint32_t>(read(i) & mask);
    };
    loops_.for_each([=, firsts = wide(0), shift = axis_.shift](std::size_t i)
                        INNET_DETAIL_INLINE { classes[i] = firsts[value(i) >> shift]; });
    const auto in = [=](const std::uint32_t* table) {
      return [=](std::size_t i) INNET_DETAIL_INLINE { return table + classes[i]; };
    };
    const auto advance = [&](std::uint32_t level) {
      loops_.warm(in(wide(2 + level) + 1), in(wide(2 + level) + 8));
      return [=, after = wide(2 + level) + 1](std::size_t i) INNET_DETAIL_INLINE {
        return classes[i] + Isa::count_below(after + classes[i], value(i));
      };
    };
    for (auto level = axis_.levels - 1; level > 0; --level) {
      loops_.for_each([=, run = advance(level)](std::size_t i)
                          INNET_DETAIL_INLINE { classes[i] = 8 * run(i); });
    }
    loops_.warm(in(wide(1)));
    loops_.for_each([=, run = advance(0), of_run = wide(1)](std::size_t i)
                        INNET_DETAIL_INLINE { classes[i] = of_run[run(i)]; });
  }

  ImageView image_;
  const Axis& axis_;
  Loops<Isa> loops_;
  const std::uint32_t* headers_;
  Stride stride_;
};

template <class Isa>
void find_classes(ImageView image, const Index& index, const Axis& axis, const Headers& headers,
                  std::uint32_t* classes) {
  with_stride(headers, [&](auto stride) {
    ClassFinder(image, axis, Loops<Isa>(index, headers.count), headers.first, stride).run(classes);
  });
}

}  // namespace innet::detail::classify
