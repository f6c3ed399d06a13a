#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>

#include <innet/classify/kernel/loops.hpp>

namespace innet::detail::classify {

/// For each byte, how many bits are set, and their positions, a byte each.
struct BitPositions {
  std::array<std::uint8_t, 256> counts{};
  std::array<std::array<std::uint8_t, 8>, 256> positions{};

  constexpr BitPositions() {
    for (unsigned byte = 0; byte < 256; ++byte) {
      for (std::uint8_t bit = 0; bit < 8; ++bit) {
        if ((byte >> bit & 1U) != 0) positions[byte][counts[byte]++] = bit;
      }
    }
  }
};
inline constexpr BitPositions bit_positions;

/// Lists those of a burst's headers that are still open after a quick test, to search only those.
///
/// The test fills a column, and the list is made from that. One loop for both is three times as
/// slow where a load may not pass a store whose address is unknown, as in many virtual machines.
template <class Isa>
class OpenHeaders {
 public:
  explicit OpenHeaders(const Headers& headers) : headers_(headers) {}

  /// Sets `values[i]` to `test(header, i)`, and lists the headers whose value is `undecided`.
  template <class Test>
  void list_undecided(const Test& test, std::uint32_t* values) {
    fill(test, values, 0, headers_.count);
    list(headers_.count, undecided_in(values));
  }

  /// The same, but it gives up, with false, if the first few headers show that most are open.
  template <class Test>
  bool try_undecided(const Test& test, std::uint32_t* values) {
    // Three open headers in a row are sign enough, and cost much less than the whole trial.
    const auto is_open = [&](std::size_t i) { return test(headers_[i], i) == undecided; };
    if (headers_.count >= 3 && is_open(0) && is_open(1) && is_open(2)) return false;
    return try_to_list({8, 4}, test, values, undecided_in(values));
  }

  /// Likewise, for the headers whose value is below their answer.
  template <class Test>
  bool try_below(const Test& test, const std::uint32_t* answers) {
    Column column;
    return try_to_list({16, 12}, test, column.data(),
                       [answers, values = column.data()](std::size_t i, auto lanes)
                           INNET_DETAIL_INLINE {
                             if constexpr (lanes() == 8)
                               return Isa::lanes_below(values + i, answers + i);
                             return values[i] < answers[i] ? 1U : 0U;
                           });
  }

  std::span<const std::uint8_t> list() const { return {list_.data(), count_}; }

  /// Calls `search(headers, found)` on copies of the listed headers, and then `take(i, found)`.
  template <class Search, class Take>
  void search(const Search& search, const Take& take) const {
    std::array<std::uint32_t, 5 * burst_size> words;
    Column found;
    const auto most = std::min(burst_size, words.size() / headers_.words);
    for (std::size_t first = 0; first < count_; first += most) {
      const auto some = list().subspan(first, std::min(most, count_ - first));
      with_stride(headers_, [&](auto stride) {
        for (std::size_t i = 0; i < some.size(); ++i) {
          std::memcpy(&words[i * stride], headers_.first + some[i] * stride,
                      stride * sizeof words[0]);
        }
      });
      search(Headers{words.data(), headers_.words, some.size()}, found.data());
      for (std::size_t i = 0; i < some.size(); ++i) take(some[i], found[i]);
    }
  }

 private:
  /// How many headers are tested first, and how many of those may be open.
  struct Trial {
    std::size_t headers;
    std::size_t most_open;
  };

  static auto undecided_in(const std::uint32_t* values) {
    return [values](std::size_t i, auto lanes) INNET_DETAIL_INLINE {
      if constexpr (lanes() == 8) return Isa::lanes_equal(values + i, undecided);
      return values[i] == undecided ? 1U : 0U;
    };
  }

  template <class Test, class OpenBits>
  bool try_to_list(Trial trial, const Test& test, std::uint32_t* values,
                   const OpenBits& open_bits) {
    const auto sample = std::min(trial.headers, headers_.count);
    fill(test, values, 0, sample);
    list(sample, open_bits);
    if (count_ * trial.headers > sample * trial.most_open) return false;
    if (sample == headers_.count) return true;
    fill(test, values, sample, headers_.count);
    list(headers_.count, open_bits);
    return true;
  }

  template <class Test>
  void fill(const Test& test, std::uint32_t* values, std::size_t first, std::size_t end) const {
    with_stride(headers_, [&](auto stride) {
      Isa::run([=, headers = headers_.first]() INNET_DETAIL_INLINE {
        INNET_DETAIL_UNROLL
        for (auto i = first; i < end; ++i) values[i] = test(headers + i * stride, i);
      });
    });
  }

  /// `open_bits(i, lanes)` has a bit for each open one of the 8 headers, or the 1, from `i` on.
  template <class OpenBits>
  void list(std::size_t end, const OpenBits& open_bits) {
    Isa::run([=, this]() INNET_DETAIL_INLINE {
      std::array<std::uint8_t, burst_size / 8> bytes;
      const auto whole = end / 8;
      INNET_DETAIL_UNROLL
      for (std::size_t b = 0; b < whole; ++b) {
        bytes[b] = static_cast<std::uint8_t>(open_bits(8 * b, std::integral_constant<int, 8>()));
      }
      std::size_t count = 0;
      INNET_DETAIL_UNROLL
      for (std::size_t b = 0; b < whole; ++b) {
        const auto byte = bytes[b];
        const auto eight =
            std::bit_cast<std::uint64_t>(bit_positions.positions[byte]) + b * 0x0808'0808'0808'0808;
        std::memcpy(&list_[count], &eight, sizeof eight);
        count += bit_positions.counts[byte];
      }
      for (auto i = 8 * whole; i < end; ++i) {
        list_[count] = static_cast<std::uint8_t>(i);
        count += open_bits(i, std::integral_constant<int, 1>());
      }
      count_ = count;
    });
  }

  static_assert(burst_size <= 256, "a byte holds a header's position");
  Headers headers_;
  std::array<std::uint8_t, burst_size> list_;
  std::size_t count_ = 0;
};

}  // namespace innet::detail::classify
