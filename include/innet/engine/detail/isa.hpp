#pragma once

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include <innet/core/cpu.hpp>
#include <innet/engine/detail/kernel.hpp>

namespace innet::detail::engine {

/// The entry points for one instruction set.
struct EntryPoints {
  void (*run)(const Plan& plan, Scratch& scratch, std::size_t rows);
  /// Turns floats into keys. False if one needs a closer look; null if there is no such shortcut.
  bool (*float_keys)(const KeyPattern& pattern, const float* values, std::size_t count,
                     std::uint32_t* keys);
};

struct Portable {
  static std::uint32_t nonzero_bytes(const Chunk& chunk) {
    constexpr std::uint64_t low_seven = 0x7f7f'7f7f'7f7f'7f7f;
    const Chunk tops = (((chunk & low_seven) + low_seven) | chunk) & ~low_seven;
    std::uint32_t bits = 0;
#pragma GCC unroll 4
    for (unsigned lane = 0; lane < chunk_lanes; ++lane) {
      // The product gathers the top bit of each byte into its highest byte.
      bits |= static_cast<std::uint32_t>((tops[lane] * 0x0002'0408'1020'4081) >> 56U) << (8 * lane);
    }
    return bits;
  }

  static void run(const Plan& plan, Scratch& scratch, std::size_t rows) {
    BlockRunner<Portable>(plan, scratch, rows).run();
  }
};

#if defined(__x86_64__)
struct Avx2 {
  [[gnu::target("avx2,bmi")]] static std::uint32_t nonzero_bytes(const Chunk& chunk) {
    const __m256i zeros = _mm256_cmpeq_epi8(__m256i(chunk), _mm256_setzero_si256());
    return ~static_cast<std::uint32_t>(_mm256_movemask_epi8(zeros));
  }

  [[gnu::target("avx2,bmi"), gnu::flatten]] static void run(const Plan& plan, Scratch& scratch,
                                                            std::size_t rows) {
    BlockRunner<Avx2>(plan, scratch, rows).run();
  }

  /// Takes the rows as one flat list, against a pattern that repeats every eight of them.
  template <bool AnyFloat>
  [[gnu::target("avx2,bmi")]] static bool float_keys(const KeyPattern& pattern, const float* values,
                                                     std::size_t count, std::uint32_t* keys) {
    using Words = std::uint32_t __attribute__((vector_size(32), may_alias));
    using Ints = std::int32_t __attribute__((vector_size(32)));
    const auto* const bias = reinterpret_cast<const Words*>(pattern.bias.data());
    const auto* const last = reinterpret_cast<const Words*>(pattern.last.data());
    const auto* const is_float = reinterpret_cast<const Words*>(pattern.is_float.data());
    const std::size_t period = pattern.bias.size() / 8;
    Words wrong{};
    for (std::size_t i = 0, at = 0; i < count; i += 8, at = at + 1 == period ? 0 : at + 1) {
      const __m256 x =
          i + 8 <= count
              ? _mm256_loadu_ps(values + i)
              : _mm256_maskload_ps(values + i, __m256i(Ints{0, 1, 2, 3, 4, 5, 6, 7} <
                                                       static_cast<std::int32_t>(count - i)));
      const __m256i whole = _mm256_cvttps_epi32(x);
      Words key = Words(whole) + bias[at];
      Words inexact =
          Words(_mm256_cmp_ps(_mm256_cvtepi32_ps(whole), x, _CMP_NEQ_UQ)) | (key & ~last[at]);
      if constexpr (AnyFloat) {
        inexact &= ~is_float[at];
        key ^= (key ^ Words(x) ^ (Words(Ints(x) >> 31) | 0x8000'0000U)) & is_float[at];
      }
      wrong |= inexact;
      *reinterpret_cast<Words*>(keys + i) = key;
    }
    return _mm256_testz_si256(__m256i(wrong), __m256i(wrong)) != 0;
  }
};
#endif

inline EntryPoints entry_points([[maybe_unused]] Kernel kernel, [[maybe_unused]] const Plan& plan) {
#if defined(__x86_64__)
  if (kernel == Kernel::avx2) {
    return {Avx2::run, plan.pattern.any_float ? Avx2::float_keys<true> : Avx2::float_keys<false>};
  }
#endif
  return {Portable::run, nullptr};
}

}  // namespace innet::detail::engine
