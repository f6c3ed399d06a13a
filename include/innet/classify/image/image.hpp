#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <innet/classify/image/layout.hpp>
#include <innet/core/bits.hpp>
#include <innet/core/limits.hpp>

namespace innet::detail::classify {

/// Owns an image. It grows at the end, and everything in it starts on a cache line.
class Image {
 public:
  static constexpr std::size_t line_bytes = 64;

  std::size_t size() const { return lines_.size() * line_bytes; }
  const std::byte* data() const { return reinterpret_cast<const std::byte*>(lines_.data()); }

  /// Makes room at once for this many more bytes.
  void expect(std::size_t bytes) {
    limits::classifier_bytes.check(size() + bytes);
    const auto lines = round_up(size() + bytes, line_bytes) / line_bytes;
    if (lines > lines_.capacity()) lines_.reserve(std::max(lines, lines_.size() * 3 / 2));
  }

  /// Adds `count` values, all zeros.
  template <class T>
  Offset add(std::size_t count) {
    const auto offset = to_index(size());
    expect(count * sizeof(T));
    lines_.resize(lines_.size() + round_up(count * sizeof(T), line_bytes) / line_bytes);
    return offset;
  }

  template <class T>
  Offset add(const std::vector<T>& values) {
    const Offset offset = add<T>(values.size());
    std::copy(values.begin(), values.end(), at<T>(offset));
    return offset;
  }

  /// The pointer is valid until the image next grows.
  template <class T>
  T* at(Offset offset) {
    return reinterpret_cast<T*>(reinterpret_cast<std::byte*>(lines_.data()) + offset);
  }

 private:
  struct alignas(line_bytes) Line {
    std::byte bytes[line_bytes];
  };

  std::vector<Line> lines_;
};

/// Gives a classifier's `image`, and the `View` whose `classify` answers from a copy of it.
template <class Source>
struct Exported {
  using View = typename Source::View;
  static auto image(const Source& source) { return source.image(); }
};

}  // namespace innet::detail::classify
