#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>

#include <innet/core/isa.hpp>
#include <innet/io/text/scan.hpp>

/// Short cuts for the numbers that most cells hold, 16 characters at a time. Each gives just what
/// `parse_cell` would, or else declines, so it has no say in what a number may look like. On a
/// processor without SSE2 they always decline.
namespace innet::detail::digits {

inline constexpr std::uint64_t declined = ~std::uint64_t{0};
inline constexpr double no_number = std::numeric_limits<double>::quiet_NaN();

#if defined(__SSE2__) && defined(__x86_64__)

/// Up to 16 characters, each less '0'. The last is in the highest byte, and zeros are below them.
class Window {
 public:
  static constexpr std::size_t most = 16;

  Window(const char* end, std::size_t size)
      : bytes_((load(end - most) ^ _mm_set1_epi8('0')) & last(size)) {}

  /// A bit for each character that is no digit, and for each that is a point.
  unsigned others() const { return mask(_mm_adds_epu8(bytes_, _mm_set1_epi8(128 - 10))); }
  unsigned points() const { return mask(_mm_cmpeq_epi8(bytes_, _mm_set1_epi8('.' ^ '0'))); }

  /// Drops the character that has `after` others after it. With 16, it drops none.
  void drop(std::size_t after) {
    bytes_ = (bytes_ & last(after)) | (_mm_slli_si128(bytes_, 1) & ~last(after));
  }

  /// Of digits alone. It joins neighbours into pairs, fours and then eights.
  std::uint64_t value() const {
    const auto pairs = _mm_srli_epi16(_mm_mullo_epi16(bytes_, _mm_set1_epi16(10 << 8U | 1)), 8);
    const auto fours = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16U | 100));
    const auto eights =
        _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16U | 10'000));
    const auto both = static_cast<std::uint64_t>(_mm_cvtsi128_si64(eights));
    return (both & UINT32_MAX) * 100'000'000 + (both >> 32U);
  }

 private:
  static __m128i load(const void* at) { return _mm_loadu_si128(static_cast<const __m128i*>(at)); }
  static unsigned mask(__m128i bytes) { return static_cast<unsigned>(_mm_movemask_epi8(bytes)); }

  /// Ones in the highest `size` bytes.
  static __m128i last(std::size_t size) {
    static constexpr std::array<std::int64_t, 4> zeros_then_ones{0, 0, -1, -1};
    return load(reinterpret_cast<const char*>(zeros_then_ones.data()) + size);
  }

  __m128i bytes_;
};

/// The value of a text of digits alone, or `declined`.
[[gnu::always_inline]] inline std::uint64_t whole(PaddedText text) {
  if (text.size() - 1 >= Window::most) return declined;
  const Window window(text.data() + text.size(), text.size());
  return window.others() == 0 ? window.value() : declined;
}

/// The value of a dotted IPv4 address, or `declined`.
inline std::uint64_t dotted(PaddedText text) {
  if (text.size() - 1 >= Window::most) return declined;
  const Window window(text.data() + text.size(), text.size());
  if (window.others() != window.points()) return declined;
  unsigned ends = (window.points() | 1U << Window::most) >> (Window::most - text.size());
  std::uint64_t address = 0;
  INNET_DETAIL_UNROLL
  for (unsigned part = 0, first = 0; part < 4; ++part, ends &= ends - 1) {
    const auto end = static_cast<unsigned>(std::countr_zero(ends));
    const auto size = end - first;
    if (ends == 0 || size - 1 >= 3) return declined;
    static constexpr std::array<std::uint32_t, 4> own_bits{0, 0x0f000000, 0x0f0f0000, 0x0f0f0f00};
    static constexpr std::array<std::uint32_t, 4> least{0, 0, 0x0100, 0x010000};
    std::uint32_t four = 0;
    std::memcpy(&four, text.data() + end - sizeof four, sizeof four);
    four &= own_bits[size];
    const auto in_order = __builtin_bswap32(four);  // A digit in each byte, so 255 is 0x020505.
    if (in_order < least[size] || in_order > 0x020505) return declined;
    // The product's top byte is the sum of each digit times its place.
    address = address << 8U | four * (100U << 16U | 10U << 8U | 1U) >> 24U;
    first = end + 1;
  }
  return ends == 0 ? address : declined;
}

/// Digits with at most one point among them.
struct Pointed {
  [[gnu::always_inline]] explicit Pointed(Window window) {
    const unsigned others = window.others();
    is_valid = others == window.points() && (others & (others - 1)) == 0;
    has_point = others != 0;
    places = static_cast<unsigned>(std::countl_zero(others << 16U | 1U << 15U));
    window.drop(places);
    number = window.value();
  }

  bool is_valid;
  bool has_point;
  std::size_t places;    ///< After the point, or 16 if there is none.
  std::uint64_t number;  ///< Without the point.
};

inline constexpr auto powers_of_ten = [] {
  std::array<double, Window::most> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

__extension__ using Product = unsigned __int128;

/// 10^-k is `bits` * 2^`exponent` or a little over, by less than 1.001 of the last bit.
struct Reciprocal {
  std::uint64_t bits;
  int exponent;
};

inline constexpr auto reciprocals = [] {
  std::array<Reciprocal, 64> all{};
  Product bits = Product{1} << 127U;
  int exponent = -63;
  for (Reciprocal& own : all) {
    own = {static_cast<std::uint64_t>(bits >> 64U), exponent};
    for (bits /= 10; bits >> 127U == 0; bits <<= 1U) --exponent;
  }
  return all;
}();

/// The double nearest to `number` / 10^`places`, or NaN in the rare case that 64 bits cannot tell.
inline double scaled_down(std::uint64_t number, std::size_t places) {
  if (number == 0) return 0;
  const int shift = std::countl_zero(number);
  const auto [bits, exponent] = reciprocals[places];
  // The exact product is from `low` to `low + 2`. If both round alike, so does all between them.
  const auto low = static_cast<std::int64_t>(Product{number << shift} * bits >> 66U);
  const auto rounded = static_cast<double>(low);
  if (rounded != static_cast<double>(low + 2)) return no_number;
  const auto biased = static_cast<std::uint64_t>(1023 + 66 + exponent - shift);
  return rounded * std::bit_cast<double>(biased << 52U);
}

/// For a text of over 16 characters and no sign, as a double is written in full.
[[gnu::noinline]] inline double long_decimal(PaddedText text) {
  const char* end = text.data() + text.size();
  std::size_t places = 0;
  if (end[-4] == 'e' && (end[-3] == '-' || end[-3] == '+')) {
    const auto exponent = whole({{end - 2, 2}});
    if (exponent == declined) return no_number;
    places = end[-3] == '-' ? exponent : -exponent;
    end -= 4;
  }
  const auto size = static_cast<std::size_t>(end - text.data());
  if (size > 2 * Window::most) return no_number;
  const auto tail_size = std::min(size, Window::most);
  const Pointed tail({end, tail_size});
  const Pointed head({end - tail_size, size - tail_size});
  const std::uint64_t shift = tail.has_point ? 1'000'000'000'000'000 : 10'000'000'000'000'000;
  const Product number = Product{head.number} * shift + tail.number;
  places += tail.places + (tail.has_point ? 0 : head.places);
  const bool is_valid = head.is_valid && tail.is_valid && head.has_point != tail.has_point;
  if (!is_valid || number > UINT64_MAX || places >= reciprocals.size()) return no_number;
  return scaled_down(static_cast<std::uint64_t>(number), places);
}

/// The value of a text such as -80, 1.5 or 1.250000000000000000e-03. NaN if it declines.
[[gnu::always_inline]] inline double decimal(PaddedText text) {
  if (text.size() < 2) return no_number;
  const std::uint64_t minus = text[0] == '-' ? 1 : 0;
  text.remove_prefix(minus);
  double size = no_number;
  if (text.size() > Window::most) {
    size = long_decimal(text);
  } else if (const Pointed own({text.data() + text.size(), text.size()});
             own.is_valid && (text.size() > 1 || !own.has_point)) {
    // With a point there are under 16 digits. Both are then exact, so the quotient rounds rightly.
    size = static_cast<double>(static_cast<std::int64_t>(own.number)) /
           powers_of_ten[own.places % Window::most];
  }
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(size) | minus << 63U);
}

#else

inline std::uint64_t whole(PaddedText /*text*/) { return declined; }
inline std::uint64_t dotted(PaddedText /*text*/) { return declined; }
inline double decimal(PaddedText /*text*/) { return no_number; }

#endif

}  // namespace innet::detail::digits
