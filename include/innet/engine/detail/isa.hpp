#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include <innet/core/isa.hpp>
#include <innet/engine/detail/plan.hpp>

/// What the engine alone needs of each instruction set.
namespace innet::detail::engine {

inline constexpr double largest_float = std::numeric_limits<float>::max();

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

  /// The same for one row.
  template <class Value>
  static bool row_keys(const KeyPattern& /*pattern*/, const Value* /*row*/,
                       std::uint32_t* /*keys*/) {
    return false;
  }

  /// True if each value is sure to be an f32. False if they need a look one by one.
  static bool are_floats(const float* /*values*/, std::size_t /*count*/) { return true; }
  static bool are_floats(const double* values, std::size_t count) {
    bool too_large = false;
    for (std::size_t i = 0; i < count; ++i) too_large |= std::abs(values[i]) > largest_float;
    return !too_large;
  }

  /// The sum of `sizes[f] * abs(row[f])`, in floats. A row of doubles is written to `narrowed`.
  template <class Value>
  static float size_of(const Value* row, const float* sizes, std::size_t count, float* narrowed) {
    float size = 0;
    for (std::size_t f = 0; f < count; ++f) {
      narrowed[f] = static_cast<float>(row[f]);
      size += sizes[f] * std::abs(narrowed[f]);
    }
    return size;
  }

  /// A bit for each of up to 64 scores, in whole chunks, that is within `margin` of the greatest.
  static std::uint64_t near_top(const float* scores, std::size_t count, float margin) {
    float top = scores[0];
    for (std::size_t k = 1; k < count; ++k) top = std::max(top, scores[k]);
    std::uint64_t near = 0;
    for (std::size_t k = 0; k < count; ++k) near |= std::uint64_t{scores[k] >= top - margin} << k;
    return near;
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

  /// The position of the greatest of a chunk of sums; of several, the first.
  [[gnu::target("avx2,bmi")]] static std::uint32_t first_greatest(const std::uint32_t* sums) {
    const __m256i own = _mm256_load_si256(reinterpret_cast<const __m256i*>(sums));
    __m256i most = greater(own, _mm256_permute2x128_si256(own, own, 1));
    most = greater(most, _mm256_shuffle_epi32(most, 0b01'00'11'10));
    most = greater(most, _mm256_shuffle_epi32(most, 0b10'11'00'01));
    return _tzcnt_u32(static_cast<unsigned>(_mm256_movemask_ps(__m256(Lanes(most) == Lanes(own)))));
  }

  template <class Value>
  static bool keys_of(const KeyPattern& pattern, const Value* values, std::size_t count,
                      std::uint32_t* keys) {
    if (pattern.kinds == Kinds::whole) return convert<Kinds::whole>(pattern, values, count, keys);
    if (pattern.kinds == Kinds::floats) return convert<Kinds::floats>(pattern, values, count, keys);
    return convert<Kinds::mixed>(pattern, values, count, keys);
  }

  template <class Value>
  [[gnu::target("avx2")]] static bool row_keys(const KeyPattern& pattern, const Value* row,
                                               std::uint32_t* keys) {
    const auto count = pattern.features;
    if (pattern.kinds == Kinds::whole)
      return is_zero(convert_some<Kinds::whole>(pattern, row, count, keys));
    if (pattern.kinds == Kinds::floats)
      return is_zero(convert_some<Kinds::floats>(pattern, row, count, keys));
    return is_zero(convert_some<Kinds::mixed>(pattern, row, count, keys));
  }

  static bool are_floats(const float* /*values*/, std::size_t /*count*/) { return true; }
  [[gnu::target("avx2")]] static bool are_floats(const double* values, std::size_t count) {
    if (count < 4) return Portable::are_floats(values, count);
    const auto too_large = [values](std::size_t at) __attribute__((target("avx2"))) {
      const __m256d size = _mm256_andnot_pd(_mm256_set1_pd(-0.0), _mm256_loadu_pd(values + at));
      return Lanes(_mm256_cmp_pd(size, _mm256_set1_pd(largest_float), _CMP_GT_OQ));
    };
    Lanes any = too_large(count - 4);
#pragma GCC unroll 4
    for (std::size_t at = 0; at + 4 < count; at += 4) any |= too_large(at);
    return is_zero(any);
  }

  template <class Value>
  [[gnu::target("avx2")]] static float size_of(const Value* row, const float* sizes,
                                               std::size_t count, float* narrowed) {
    Floats all{};
    const auto add = [&](const Eight& eight, std::size_t at)
        __attribute__((target("avx2"), always_inline)) {
      if constexpr (std::is_same_v<Value, double>) _mm256_store_ps(narrowed + at, eight.floats);
      all += Floats(Lanes(eight.floats) & 0x7fff'ffffU) * Floats(_mm256_load_ps(sizes + at));
    };
    const auto whole_chunks = count / 8 * 8;
    for (std::size_t at = 0; at < whole_chunks; at += 8) add(load(row + at), at);
    if (count != whole_chunks) add(load(row + whole_chunks, first_lanes(count % 8)), whole_chunks);
    __m128 half = _mm256_castps256_ps128(all) + _mm256_extractf128_ps(all, 1);
    half += _mm_movehl_ps(half, half);
    return half[0] + half[1];
  }

  [[gnu::target("avx2")]] static std::uint64_t near_top(const float* scores, std::size_t count,
                                                        float margin) {
    __m256 top = _mm256_load_ps(scores);
    for (std::size_t k = 8; k < count; k += 8) top = greater(top, _mm256_load_ps(scores + k));
    top = greater(top, _mm256_permute2f128_ps(top, top, 1));
    top = greater(top, _mm256_permute_ps(top, 0b01'00'11'10));
    const __m256 least = greater(top, _mm256_permute_ps(top, 0b10'11'00'01)) - margin;
    std::uint64_t near = 0;
    for (std::size_t k = 0; k < count; k += 8) {
      const __m256 is_near = _mm256_cmp_ps(_mm256_load_ps(scores + k), least, _CMP_GE_OQ);
      near |= static_cast<std::uint64_t>(_mm256_movemask_ps(is_near)) << k;
    }
    return near;
  }

 private:
  using Lanes = Chunk<std::uint32_t>::Lanes;
  using Ints = std::int32_t __attribute__((vector_size(chunk_bytes)));

  [[gnu::target("avx2")]] static bool is_zero(const Lanes& bits) {
    return _mm256_testz_si256(__m256i(bits), __m256i(bits)) != 0;
  }

  [[gnu::target("avx2")]] static __m256i greater(__m256i a, __m256i b) {
    return __m256i(Lanes(a) > Lanes(b) ? Lanes(a) : Lanes(b));
  }

  [[gnu::target("avx2")]] static __m256 greater(__m256 a, __m256 b) { return a > b ? a : b; }

  [[gnu::target("avx2")]] static Ints first_lanes(std::size_t count) {
    return Ints{0, 1, 2, 3, 4, 5, 6, 7} < static_cast<std::int32_t>(count);
  }

  /// Eight values, read both as integers and as floats. What goes unused is not computed.
  struct Eight {
    Lanes whole;
    Lanes not_whole;  ///< All ones where the value is not that integer.
    __m256 floats;
    Lanes overflowed;  ///< Not 0 where a finite value became infinite as a float.
  };

  [[gnu::target("avx2")]] static Eight load(const float* from) {
    return read(_mm256_loadu_ps(from));
  }

  [[gnu::target("avx2")]] static Eight load(const float* from, Ints present) {
    return read(_mm256_maskload_ps(from, __m256i(present)));
  }

  [[gnu::target("avx2")]] static Eight load(const double* from) {
    return read(_mm256_loadu_pd(from), _mm256_loadu_pd(from + 4));
  }

  [[gnu::target("avx2")]] static Eight load(const double* from, Ints present) {
    const __m256i low = _mm256_cvtepi32_epi64(_mm256_castsi256_si128(__m256i(present)));
    const __m256i high = _mm256_cvtepi32_epi64(_mm256_extracti128_si256(__m256i(present), 1));
    return read(_mm256_maskload_pd(from, low),
                _mm256_maskload_pd(present[4] != 0 ? from + 4 : from, high));
  }

  [[gnu::target("avx2")]] static Eight read(__m256 x) {
    const __m256i whole = _mm256_cvttps_epi32(x);
    return {Lanes(whole), Lanes(_mm256_cmp_ps(_mm256_cvtepi32_ps(whole), x, _CMP_NEQ_UQ)), x,
            Lanes{}};
  }

  [[gnu::target("avx2")]] static Eight read(__m256d low, __m256d high) {
    const __m128i first = _mm256_cvttpd_epi32(low);
    const __m128i second = _mm256_cvttpd_epi32(high);
    const __m256 floats = _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
    const auto is_infinite = Lanes((Lanes(floats) << 1U) == 0xff00'0000U);
    return {Lanes(_mm256_set_m128i(second, first)),
            high_words(_mm256_cmp_pd(_mm256_cvtepi32_pd(first), low, _CMP_NEQ_UQ),
                       _mm256_cmp_pd(_mm256_cvtepi32_pd(second), high, _CMP_NEQ_UQ)),
            floats, is_infinite & ((high_words(low, high) << 1U) ^ 0xffe0'0000U)};
  }

  [[gnu::target("avx2")]] static Lanes high_words(__m256d low, __m256d high) {
    // First within each half of the register, and then in their order.
    const __m256 mixed = _mm256_shuffle_ps(__m256(low), __m256(high), 0b11'01'11'01);
    return Lanes(_mm256_permute4x64_pd(__m256d(mixed), 0b11'01'10'00));
  }

  /// Converts up to eight rows. The result is 0 unless a value needs a closer look.
  template <Kinds Own, class Value>
  [[gnu::target("avx2"), gnu::always_inline]] static Lanes convert_some(const KeyPattern& pattern,
                                                                        const Value* values,
                                                                        std::size_t count,
                                                                        std::uint32_t* keys) {
    const auto* const bias = pattern.bias.data();
    const auto* const first = pattern.first.data();
    const auto* const span = pattern.span.data();
    const auto* const is_float = pattern.is_float.data();
    const auto* const missing = pattern.missing.data();
    const auto convert_eight = [&](const Eight& eight, std::size_t at)
        __attribute__((target("avx2"), always_inline)) {
      const __m256 x = eight.floats;
      const Lanes as_float = Lanes(x) ^ (Lanes(Ints(x) >> 31) | 0x8000'0000U);
      if constexpr (Own == Kinds::floats) {
        *reinterpret_cast<Lanes*>(keys + at) = as_float;
        return eight.overflowed;
      }
      Lanes key = eight.whole + *reinterpret_cast<const Lanes*>(bias + at);
      Lanes outside = eight.not_whole;
      if constexpr (Own == Kinds::mixed) {
        const Lanes floats = *reinterpret_cast<const Lanes*>(is_float + at);
        outside = (outside & ~floats) | eight.overflowed;
        key ^= (key ^ as_float) & floats;
      }
      // AVX2 has a maximum of unsigned numbers, but no comparison.
      const Lanes above = key - *reinterpret_cast<const Lanes*>(first + at);
      const Lanes most = *reinterpret_cast<const Lanes*>(span + at);
      outside |= (above > most ? above : most) ^ most;
      if constexpr (Own == Kinds::mixed) {
        const Lanes own = *reinterpret_cast<const Lanes*>(missing + at);
        const Lanes is_missing = Lanes(_mm256_cmp_ps(x, x, _CMP_UNORD_Q)) & Lanes(own != 0);
        outside &= ~is_missing;
        key ^= (key ^ own) & is_missing;
      }
      *reinterpret_cast<Lanes*>(keys + at) = key;
      return outside;
    };
    Lanes wrong{};
    const auto whole_chunks = count / 8 * 8;
#pragma GCC unroll 2
    for (std::size_t at = 0; at < whole_chunks; at += 8)
      wrong |= convert_eight(load(values + at), at);
    if (count == whole_chunks) return wrong;
    const auto present = first_lanes(count % 8);
    return wrong |
           (convert_eight(load(values + whole_chunks, present), whole_chunks) & Lanes(present));
  }

  /// Takes the rows as one flat list, against a pattern that repeats every eight of them.
  template <Kinds Own, class Value>
  [[gnu::target("avx2"), gnu::flatten]] static bool convert(const KeyPattern& pattern,
                                                            const Value* values, std::size_t count,
                                                            std::uint32_t* keys) {
    const auto period = pattern.bias.size();
    Lanes wrong{};
    for (std::size_t at = 0; at < count; at += period)
      wrong |= convert_some<Own>(pattern, values + at, std::min(period, count - at), keys + at);
    return is_zero(wrong);
  }
};
#endif

}  // namespace innet::detail::engine
