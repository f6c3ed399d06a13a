#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include <innet/engine/detail/plan.hpp>

/// Labels most rows of a linear classifier with a product in floats. Its error has a bound, so a
/// class that leads by more than that is the exact winner too. Other rows are left to exact sums.
namespace innet::detail::engine {

/// A score as a straight line in a row's values.
struct Line {
  std::uint32_t label;
  double bias;
  std::vector<double> weights;
};

/// Each exact score is within `error` of its line, and within `roundings` more roundings to f32 of
/// the line's terms. Nothing if the row or the numbers are too large.
inline std::optional<Screen> make_screen(std::span<const Line> lines, double error,
                                         std::size_t roundings = 0) {
  const auto width = lines[0].weights.size();
  if (width > Screen::most_features || lines.size() > Screen::most_scores) return std::nullopt;
  constexpr auto lanes = lanes_of<float>;
  Screen screen{.features = width};
  screen.weights.resize(round_up(lines.size(), lanes) * width);
  screen.biases.resize(round_up(lines.size(), lanes), -HUGE_VALF);
  // The floor covers numbers that are too small for a float, and so does the end of `margin`.
  std::vector<double> sizes(width, 1e-20);
  double bias_size = 0;
  const auto is_tame = [](double x) { return std::abs(x) < 1e20; };
  for (std::size_t k = 0; k < lines.size(); ++k) {
    const auto& [label, bias, weights] = lines[k];
    if (!is_tame(bias) || !is_tame(error) || !std::all_of(weights.begin(), weights.end(), is_tame))
      return std::nullopt;
    screen.labels.push_back(label);
    screen.biases[k] = static_cast<float>(bias);
    bias_size = std::max(bias_size, std::abs(bias));
    for (std::size_t f = 0; f < width; ++f) {
      screen.weights[(k / lanes * width + f) * lanes + k % lanes] = static_cast<float>(weights[f]);
      sizes[f] = std::max(sizes[f], std::abs(weights[f]));
    }
  }
  // Two scores may err in opposite ways, and the size overflows before any score does.
  for (const double size : sizes) screen.sizes.push_back(static_cast<float>(2 * size));
  screen.sizes.resize(round_up(width, lanes));
  // A term is rounded as a value, a weight and a product, in each addition, and in the comparison.
  const double share = 1.01 * static_cast<double>(width + roundings + 8) * 0x1p-24;
  screen.share = static_cast<float>(share);
  screen.margin = static_cast<float>(2.01 * (error + share * bias_size) + 1e-14);
  return screen;
}

/// `no_label` unless one class surely wins, as for any row with a value that is not finite.
template <class Isa, class Value>
[[gnu::always_inline]] inline std::uint32_t screen_row(const Screen& screen, const Value* row) {
  constexpr auto lanes = lanes_of<float>;
  const auto width = screen.features;
  alignas(chunk_bytes) std::array<float, Screen::most_features> narrowed;
  const float size = Isa::size_of(row, screen.sizes.data(), width, narrowed.data());
  const float* values = narrowed.data();
  if constexpr (std::is_same_v<Value, float>) values = row;

  alignas(chunk_bytes) std::array<float, Screen::most_scores> scores;
  const auto* weights = reinterpret_cast<const Floats*>(screen.weights.data());
  const auto count = screen.biases.size();
  // There is always a first chunk. Saying so spares a warning from GCC.
  for (std::size_t k = 0; k == 0 || k < count; k += lanes, weights += width) {
    // Four sums, so that no addition waits for the one before.
    Floats sums[4] = {*reinterpret_cast<const Floats*>(&screen.biases[k])};
    std::size_t f = 0;
    for (; f + 4 <= width; f += 4) {
#pragma GCC unroll 4
      for (std::size_t i = 0; i < 4; ++i) sums[i] += weights[f + i] * values[f + i];
    }
#pragma GCC unroll 3
    for (std::size_t i = 0; i < 3; ++i) {
      if (f + i < width) sums[i] += weights[f + i] * values[f + i];
    }
    *reinterpret_cast<Floats*>(&scores[k]) = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
  const std::uint64_t near =
      Isa::near_top(scores.data(), count, size * screen.share + screen.margin);
  const bool is_sure = size < HUGE_VALF && near != 0 && (near & (near - 1)) == 0;
  return is_sure ? screen.labels[lowest_bit(near)] : no_label;
}

/// The same for `count` rows. False if some row has no label.
template <class Isa, class Value>
bool screen_rows(const Screen& screen, const Value* rows, std::size_t count,
                 std::uint32_t* labels) {
  return Isa::run([&screen, rows, count, labels]() INNET_DETAIL_INLINE {
    bool has_all = true;
    for (std::size_t r = 0; r < count; ++r) {
      labels[r] = screen_row<Isa>(screen, rows + r * screen.features);
      has_all &= labels[r] != no_label;
    }
    return has_all;
  });
}

}  // namespace innet::detail::engine
