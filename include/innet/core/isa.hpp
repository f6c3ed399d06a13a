#pragma once

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include <cstddef>
#include <cstdint>
#include <cstring>

/// Marks a lambda that Isa::run is to compile for its own instruction set.
#define INNET_DETAIL_INLINE __attribute__((always_inline))

/// Stands before a short loop. nvcc does not know GCC's pragma.
#if defined(__CUDACC__)
#define INNET_DETAIL_UNROLL
#define INNET_DETAIL_UNROLL_16
#else
#define INNET_DETAIL_UNROLL _Pragma("GCC unroll 4")
#define INNET_DETAIL_UNROLL_16 _Pragma("GCC unroll 16")
#endif

/// What differs between instruction sets. A kernel is written once, over these.
namespace innet::detail {

inline constexpr std::size_t chunk_bytes = 32;

/// One AVX2 register, or two of SSE2 or NEON. It may alias any memory.
template <class Word>
struct Chunk;
template <>
struct Chunk<std::uint32_t> {
  using Lanes = std::uint32_t __attribute__((vector_size(chunk_bytes), may_alias));
};
template <>
struct Chunk<std::uint64_t> {
  using Lanes = std::uint64_t __attribute__((vector_size(chunk_bytes), may_alias));
};

struct PortableIsa {
  /// Each loop gets a function, and so the registers, to itself.
  template <class Loop>
  [[gnu::noinline]] static auto run(Loop loop) {
    return loop();
  }

  /// How many of eight ascending keys are below `key`.
  static std::uint32_t count_below(const std::uint32_t* keys, std::uint32_t key) {
    std::uint32_t count = 0;
    for (std::uint32_t i = 0; i < 8; ++i) count += keys[i] < key ? 1U : 0U;
    return count;
  }

  /// A bit for each of eight values that is below the other in its place.
  static unsigned lanes_below(const std::uint32_t* values, const std::uint32_t* others) {
    unsigned bits = 0;
    for (unsigned i = 0; i < 8; ++i) bits |= (values[i] < others[i] ? 1U : 0U) << i;
    return bits;
  }

  /// A bit for each of eight values that equals `key`.
  static unsigned lanes_equal(const std::uint32_t* values, std::uint32_t key) {
    unsigned bits = 0;
    for (unsigned i = 0; i < 8; ++i) bits |= (values[i] == key ? 1U : 0U) << i;
    return bits;
  }

  /// The position of the lowest bit set. There is one.
  static std::uint32_t first_bit(const Chunk<std::uint32_t>::Lanes& chunk) {
    const auto pair = [&](unsigned i) {
      return chunk[2 * i] | std::uint64_t{chunk[2 * i + 1]} << 32U;
    };
    const unsigned filled =
        (pair(0) != 0 ? 1U : 0U) | (pair(1) != 0 ? 2U : 0U) | (pair(2) != 0 ? 4U : 0U) | 8U;
    const auto first = static_cast<unsigned>(__builtin_ctz(filled));
    return 64 * first + static_cast<unsigned>(__builtin_ctzll(pair(first)));
  }
};

#if defined(__x86_64__)
struct Avx2Isa {
  template <class Loop>
  [[gnu::target("avx2,bmi"), gnu::noinline, gnu::flatten]] static auto run(Loop loop) {
    return loop();
  }

  [[gnu::target("avx2,bmi")]] static std::uint32_t count_below(const std::uint32_t* keys,
                                                               std::uint32_t key) {
    using Lanes = Chunk<std::uint32_t>::Lanes;
    const auto not_below = Lanes(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(keys))) >= key;
    return _tzcnt_u32(static_cast<unsigned>(_mm256_movemask_ps(__m256(not_below))) | 256U);
  }

  [[gnu::target("avx2,bmi")]] static unsigned lanes_below(const std::uint32_t* values,
                                                          const std::uint32_t* others) {
    using Lanes = Chunk<std::uint32_t>::Lanes;
    const auto below = Lanes(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(values))) <
                       Lanes(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(others)));
    return static_cast<unsigned>(_mm256_movemask_ps(__m256(below)));
  }

  [[gnu::target("avx2,bmi")]] static unsigned lanes_equal(const std::uint32_t* values,
                                                          std::uint32_t key) {
    using Lanes = Chunk<std::uint32_t>::Lanes;
    const auto equal = Lanes(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(values))) == key;
    return static_cast<unsigned>(_mm256_movemask_ps(__m256(equal)));
  }

  [[gnu::target("avx2,bmi")]] static std::size_t first_bit(
      const Chunk<std::uint32_t>::Lanes& chunk) {
    const auto empty = static_cast<unsigned>(_mm256_movemask_epi8(__m256i(chunk == 0)));
    const std::size_t byte = _tzcnt_u32(~empty);
    std::uint32_t lane = 0;
    std::memcpy(&lane, reinterpret_cast<const std::byte*>(&chunk) + byte, sizeof lane);
    return 8 * byte + _tzcnt_u32(lane);
  }
};
#endif

}  // namespace innet::detail
