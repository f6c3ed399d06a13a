#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

#include <innet/classify/image/layout.hpp>
#include <innet/core/isa.hpp>

/// A burst of headers goes through an index one short loop at a time, so that the processor has the
/// loads of many headers in flight, and no branch that depends on them. Longer loops are slower.
namespace innet::detail::classify {

inline constexpr std::size_t burst_size = 256;

/// A value for each header of a burst.
using Column = std::array<std::uint32_t, burst_size>;

/// Headers that lie one after another.
struct Headers {
  const std::uint32_t* first;
  std::size_t words;
  std::size_t count;

  const std::uint32_t* operator[](std::size_t i) const { return first + i * words; }
};

/// Calls `work` with the words of a header. As a constant, it saves IPv4 five-tuples an addition
/// for each word read.
template <class Work>
void with_stride(const Headers& headers, const Work& work) {
  headers.words == 5 ? work(std::integral_constant<std::size_t, 5>()) : work(headers.words);
}

/// Runs loops from 0 to before a count, each compiled for `Isa`.
template <class Isa>
class Loops {
 public:
  Loops(const Index& index, std::size_t count)
      : count_(count), is_large_(index.layer_bytes >= std::uint32_t{4} << 20U) {}

  /// A step is only a few instructions, so counting and branching are done once for 16 of them.
  template <class Step>
  void for_each(Step step) const {
    Isa::run([step, count = count_]() INNET_DETAIL_INLINE {
      std::size_t i = 0;
      for (; i + 16 <= count; i += 16) {
        INNET_DETAIL_UNROLL_16
        for (std::size_t j = 0; j < 16; ++j) step(i + j);
      }
      for (; i < count; ++i) step(i);
    });
  }

  /// For a large index, starts to load what the next loop will read. Without a use for each value
  /// to wait for, the processor keeps more loads in flight.
  template <class... Places>
  void warm(Places... places) const {
    if (!is_large_) return;
    for_each([=](std::size_t i) INNET_DETAIL_INLINE {
      (__builtin_prefetch(places(i)), ...);
      asm volatile("" : : "r"(i));  // Or GCC drops the whole loop, as having no effect.
    });
  }

 private:
  std::size_t count_;
  bool is_large_;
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

}  // namespace innet::detail::classify
