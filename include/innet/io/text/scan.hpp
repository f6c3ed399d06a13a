#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <vector>

#include <innet/core/text.hpp>

/// Looks at many bytes of a text at once.
///
/// A `test` is a generic function of a signed byte, made of comparisons, `&` and `|`. Where the
/// text and the processor allow, it is given 16 bytes as one vector.
namespace innet::detail {

inline constexpr std::size_t bytes_in_mask = 64;

/// Text with `margin` bytes on each side that may be loaded, whatever they hold, unless it is
/// empty. Any part of a LineReader's line is such.
struct PaddedText : std::string_view {
  static constexpr std::size_t margin = bytes_in_mask;
};

/// A bit for each of the 64 bytes from `first` on, set if the byte is in `text` and passes `test`.
template <class Text, class Test>
[[gnu::always_inline]] inline std::uint64_t byte_mask(Text text, std::size_t first,
                                                      const Test& test) {
  const auto size = std::min(text.size() - first, bytes_in_mask);
  if (size == 0) return 0;
#ifdef __SSE2__
  if constexpr (std::is_same_v<Text, PaddedText>) {
    const auto sixteen = [&](std::size_t at) {
      using Bytes [[gnu::vector_size(16)]] = signed char;
      Bytes bytes;
      std::memcpy(&bytes, text.data() + first + at, sizeof bytes);
      const auto bits = _mm_movemask_epi8(std::bit_cast<__m128i>(test(bytes)));
      return std::uint64_t{static_cast<unsigned>(bits)} << at;
    };
    const auto all = sixteen(0) | sixteen(16) | sixteen(32) | sixteen(48);
    return all & ~std::uint64_t{0} >> (bytes_in_mask - size);
  }
#endif
  std::uint64_t mask = 0;
  for (std::size_t i = 0; i < size; ++i)
    mask |= std::uint64_t{test(static_cast<signed char>(text[first + i])) != 0} << i;
  return mask;
}

/// The position of the first byte from `first` on that passes `test`, or else the text's size.
template <class Test>
[[gnu::always_inline]] inline std::size_t find_byte(PaddedText text, std::size_t first,
                                                    const Test& test) {
  for (; first < text.size(); first += bytes_in_mask) {
    if (const auto mask = byte_mask(text, first, test))
      return first + static_cast<unsigned>(std::countr_zero(mask));
  }
  return text.size();
}

template <class Test>
std::size_t count_bytes(PaddedText text, const Test& test) {
  std::size_t count = 0;
  for (std::size_t first = 0; first < text.size(); first += bytes_in_mask) {
    for (auto mask = byte_mask(text, first, test); mask != 0; mask &= mask - 1) ++count;
  }
  return count;
}

/// Replaces `pieces` with all that lies between the bytes that pass `test`, even where that is
/// nothing. It is quickest if there are as many as before.
template <class Text, class Test>
[[gnu::always_inline]] inline void split_at(Text text, const Test& test,
                                            std::vector<std::string_view>& pieces) {
  std::string_view* out = pieces.data();
  std::string_view* room_end = out + pieces.size();
  const char* first = text.data();
  const auto add = [&](const char* end) {
    if (out == room_end) [[unlikely]] {
      out = &pieces.emplace_back();
      room_end = out + 1;
    }
    *out++ = {first, static_cast<std::size_t>(end - first)};
  };
  for (std::size_t block = 0; block < text.size(); block += bytes_in_mask) {
    for (auto ends = byte_mask(text, block, test); ends != 0; ends &= ends - 1) {
      const char* const end = text.data() + block + static_cast<unsigned>(std::countr_zero(ends));
      add(end);
      first = end + 1;
    }
  }
  add(text.data() + text.size());
  if (out != room_end) pieces.resize(static_cast<std::size_t>(out - pieces.data()));
}

/// As `trim`, and quick for a text that needs none.
inline std::string_view trimmed(std::string_view text) {
  return !text.empty() && text.front() > ' ' && text.back() > ' ' ? text : trim(text);
}

}  // namespace innet::detail
