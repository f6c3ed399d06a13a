#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

namespace benchmark {

template <class Work>
double seconds_for(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

/// The median, over the rounds, of one's time divided by the other's.
inline double median_ratio(std::vector<double> above, const std::vector<double>& below) {
  for (std::size_t i = 0; i < above.size(); ++i) above[i] /= below[i];
  return median(above);
}

/// The mean seconds of the passes in 10 ms, and of at least one.
inline double mean_seconds(const std::function<void()>& pass) {
  double spent = 0;
  int passes = 0;
  for (; spent < 0.01; ++passes) spent += seconds_for(pass);
  return spent / passes;
}

/// The same, once as many passes have warmed the caches.
inline double warm_seconds(const std::function<void()>& pass) {
  mean_seconds(pass);
  return mean_seconds(pass);
}

/// For each of the passes, its seconds in each round. They take turns, so that all see the same
/// changes in the machine's speed.
inline std::vector<std::vector<double>> take_turns(const std::vector<std::function<void()>>& passes,
                                                   int rounds) {
  std::vector<std::vector<double>> seconds(passes.size());
  while (rounds-- > 0) {
    for (std::size_t p = 0; p < passes.size(); ++p) seconds[p].push_back(warm_seconds(passes[p]));
  }
  return seconds;
}

}  // namespace benchmark
