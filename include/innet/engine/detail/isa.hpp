#pragma once

#include <cstring>

#include <innet/core/isa.hpp>
#include <innet/engine/detail/plan.hpp>

/// What the engine alone needs of each instruction set.
namespace innet::detail::engine {

struct Portable : PortableIsa {
  /// The leading zeros of the 64 bits before `end`, which are not all 0.
  static std::size_t zeros_before(const std::uint8_t* end) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, end - 8, 8);
    return static_cast<unsigned>(__builtin_clzll(bits));
  }

  /// A bit for each byte that is not 0.
  static std::uint32_t nonzero_bytes(const Chunk<std::uint64_t>::Lanes& chunk) {
    constexpr std::uint64_t low_seven = 0x7f7f'7f7f'7f7f'7f7f;
    const auto tops = (((chunk & low_seven) + low_seven) | chunk) & ~low_seven;
    std::uint32_t bits = 0;
#pragma GCC unroll 4
    for (unsigned lane = 0; lane < 4; ++lane) {
      // The product gathers the top bit of each byte into its highest byte.
      bits |= static_cast<std::uint32_t>((tops[lane] * 0x0002'0408'1020'4081) >> 56U) << (8 * lane);
    }
    return bits;
  }

  /// Turns floats or doubles into keys at once, where there is a way. False if they need a look one
  /// by one.
  template <class Value>
  static bool keys_of(const KeyPattern& /*pattern*/, const Value* /*values*/, std::size_t /*count*/,
                      std::uint32_t* /*keys*/) {
    return false;
  }
};

#if defined(__x86_64__)
struct Avx2 : Avx2Isa {
  /// Every processor with AVX2 has lzcnt. From the intrinsic, compilers add an instruction that
  /// clears the result first, and that is a third of the scan.
  static std::size_t zeros_before(const std::uint8_t* end) {
    using Unaligned = std::uint64_t __attribute__((aligned(1), may_alias));
    std::size_t zeros = 0;
    asm("lzcnt {%1, %0|%0, %1}"
        : "=r"(zeros)
        : "m"(*reinterpret_cast<const Unaligned*>(end - 8))
        : "cc");
    return zeros;
  }

  [[gnu::target("avx2")]] static std::uint32_t nonzero_bytes(
      const Chunk<std::uint64_t>::Lanes& chunk) {
    const __m256i zeros = _mm256_cmpeq_epi8(__m256i(chunk), _mm256_setzero_si256());
    return ~static_cast<std::uint32_t>(_mm256_movemask_epi8(zeros));
  }

  template <class Value>
  static bool keys_of(const KeyPattern& pattern, const Value* values, std::size_t count,
                      std::uint32_t* keys) {
    return (pattern.only_whole ? convert<false, Value> : convert<true, Value>)(pattern, values,
                                                                               count, keys);
  }

 private:
  using Lanes = Chunk<std::uint32_t>::Lanes;
  using Ints = std::int32_t __attribute__((vector_size(chunk_bytes)));

  /// Eight values as floats. `rounded` is all ones for a double that is not that float, or is NaN.
  struct Eight {
    __m256 values;
    Lanes rounded;
  };

  [[gnu::target("avx2")]] static Eight load(const float* from) {
    return {_mm256_loadu_ps(from), Lanes{}};
  }

  [[gnu::target("avx2")]] static Eight load(const float* from, Ints present) {
    return {_mm256_maskload_ps(from, __m256i(present)), Lanes{}};
  }

  [[gnu::target("avx2")]] static Eight load(const double* from) {
    return narrow(_mm256_loadu_pd(from), _mm256_loadu_pd(from + 4));
  }

  [[gnu::target("avx2")]] static Eight load(const double* from, Ints present) {
    const __m256i low = _mm256_cvtepi32_epi64(_mm256_castsi256_si128(__m256i(present)));
    const __m256i high = _mm256_cvtepi32_epi64(_mm256_extracti128_si256(__m256i(present), 1));
    return narrow(_mm256_maskload_pd(from, low),
                  _mm256_maskload_pd(present[4] != 0 ? from + 4 : from, high));
  }

  [[gnu::target("avx2")]] static Eight narrow(__m256d low, __m256d high) {
    const __m128 first = _mm256_cvtpd_ps(low);
    const __m128 second = _mm256_cvtpd_ps(high);
    const auto first_rounded = __m256(_mm256_cmp_pd(_mm256_cvtps_pd(first), low, _CMP_NEQ_UQ));
    const auto second_rounded = __m256(_mm256_cmp_pd(_mm256_cvtps_pd(second), high, _CMP_NEQ_UQ));
    // One word of each result, first within each half of the register, and then in their order.
    const __m256 mixed = _mm256_shuffle_ps(first_rounded, second_rounded, 0b10'00'10'00);
    return {_mm256_set_m128(second, first),
            Lanes(_mm256_permute4x64_pd(__m256d(mixed), 0b11'01'10'00))};
  }

  /// Takes the rows as one flat list, against a pattern that repeats every eight of them.
  template <bool AnyNaN, class Value>
  [[gnu::target("avx2")]] static bool convert(const KeyPattern& pattern, const Value* values,
                                              std::size_t count, std::uint32_t* keys) {
    const auto* const bias = pattern.bias.data();
    const auto* const first = pattern.first.data();
    const auto* const span = pattern.span.data();
    const auto* const is_float = pattern.is_float.data();
    const auto* const missing = pattern.missing.data();
    const auto period = pattern.bias.size();
    Lanes wrong{};
    const auto convert_eight = [&](const Eight& eight, std::size_t at, const Ints& present)
        __attribute__((target("avx2"))) {
      const __m256 x = eight.values;
      const __m256i whole = _mm256_cvttps_epi32(x);
      Lanes key = Lanes(whole) + *reinterpret_cast<const Lanes*>(bias + at);
      Lanes outside =
          Lanes(_mm256_cmp_ps(_mm256_cvtepi32_ps(whole), x, _CMP_NEQ_UQ)) | eight.rounded;
      if constexpr (AnyNaN) {
        const Lanes floats = *reinterpret_cast<const Lanes*>(is_float + at);
        outside &= ~floats;
        // A double may round to an f32, but not to infinity.
        if constexpr (std::is_same_v<Value, double>)
          outside |= eight.rounded & Lanes((Lanes(x) & 0x7fff'ffffU) == 0x7f80'0000U);
        key ^= (key ^ Lanes(x) ^ (Lanes(Ints(x) >> 31) | 0x8000'0000U)) & floats;
      }
      // AVX2 has a maximum of unsigned numbers, but no comparison.
      const Lanes above = key - *reinterpret_cast<const Lanes*>(first + at);
      const Lanes most = *reinterpret_cast<const Lanes*>(span + at);
      outside |= (above > most ? above : most) ^ most;
      if constexpr (AnyNaN) {
        const Lanes own = *reinterpret_cast<const Lanes*>(missing + at);
        const Lanes is_missing = Lanes(_mm256_cmp_ps(x, x, _CMP_UNORD_Q)) & Lanes(own != 0);
        outside &= ~is_missing;
        key ^= (key ^ own) & is_missing;
      }
      wrong |= outside & Lanes(present);
      *reinterpret_cast<Lanes*>(keys + at) = key;
    };
    for (;; values += period, keys += period, count -= period) {
      const auto whole_chunks = std::min(period, count / 8 * 8);
#pragma GCC unroll 2
      for (std::size_t at = 0; at < whole_chunks; at += 8) {
        convert_eight(load(values + at), at, ~Ints{});
      }
      if (count > period) continue;
      if (count > whole_chunks) {
        const auto present = Ints{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<std::int32_t>(count % 8);
        convert_eight(load(values + whole_chunks, present), whole_chunks, present);
      }
      return _mm256_testz_si256(__m256i(wrong), __m256i(wrong)) != 0;
    }
  }
};
#endif

}  // namespace innet::detail::engine
