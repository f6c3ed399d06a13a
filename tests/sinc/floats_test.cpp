// The right sums here are the processor's, whose one addition or multiplication is rounded once.
// tests/system/sinc_scenes.py has longer sums, against exact rationals.
#include <bit>
#include <cmath>
#include <limits>

#include <innet/sinc/reduce.hpp>

#include "network.hpp"
#include "support/catch.hpp"

namespace sinc_floats_test {

using namespace innet::sinc;
using sinc_support::Network;

template <class Float>
using Bits = typename detail::Digits<Float>::Mask;

template <class Float>
bool same(Float a, Float b) {
  return std::isnan(a) ? std::isnan(b)
                       : std::bit_cast<Bits<Float>>(a) == std::bit_cast<Bits<Float>>(b);
}

template <class Float>
std::vector<Float> edges() {
  using Limits = std::numeric_limits<Float>;
  std::vector<Float> all;
  for (const Float value : {Float{0}, Limits::denorm_min(), Limits::min() - Limits::denorm_min(),
                            Limits::min(), Limits::epsilon() / 2, Float{1}, 1 + Limits::epsilon(),
                            Limits::max(), std::ldexp(Limits::epsilon(), Limits::max_exponent - 2),
                            Limits::infinity(), Limits::quiet_NaN()}) {
    all.insert(all.end(), {value, -value});
  }
  return all;
}

template <class Float>
Float any_float(std::mt19937_64& random) {
  return std::bit_cast<Float>(static_cast<Bits<Float>>(random()));
}

template <class Float>
std::vector<Float> summed(std::vector<std::vector<Float>> vectors) {
  const Group group{.sources = static_cast<std::uint16_t>(vectors.size()), .bytes = 64};
  Network network(group, 5);
  network.run(group.sources, [&](std::uint16_t source, Link& link) {
    NetReduce(link, group, source, {.timeout = std::chrono::hours(1)})
        .all_reduce(std::span(vectors[source]));
  });
  for (const auto& vector : vectors) {
    REQUIRE(std::memcmp(vector.data(), vectors[0].data(), vector.size() * sizeof(Float)) == 0);
  }
  return vectors[0];
}

template <class Float>
void check_pairs() {
  std::vector<Float> a;
  std::vector<Float> b;
  for (const Float edge : edges<Float>()) {
    for (const Float other : edges<Float>()) {
      a.push_back(edge);
      b.push_back(other);
    }
  }
  std::mt19937_64 random(6);
  for (int i = 0; i < 10'000; ++i) {  // From far apart to nearly the same, with either sign.
    a.push_back(any_float<Float>(random));
    const auto change = static_cast<Bits<Float>>(random()) >> random() % (8 * sizeof(Float));
    const auto near = std::bit_cast<Float>(std::bit_cast<Bits<Float>>(a.back()) ^ change);
    b.push_back(i % 2 == 0 ? near : -near);
  }
  const auto sums = summed<Float>({a, b});
  for (std::size_t i = 0; i < sums.size(); ++i) {
    CAPTURE(a[i], b[i], sums[i]);
    REQUIRE(same(sums[i], a[i] + b[i]));
  }
}

TEST_CASE("Two sources' floats add as the processor adds them, whatever lies beside them") {
  check_pairs<float>();
  check_pairs<double>();
}

template <class Float>
void check_cancellation() {
  constexpr Float max = std::numeric_limits<Float>::max();
  constexpr Float least = std::numeric_limits<Float>::denorm_min();
  CHECK(summed<Float>({{max, least, max}, {-max, max, max}, {least, -max, -max}}) ==
        std::vector{least, least, max});
  CHECK(summed<Float>({{max, least}}) == std::vector{max, least});
  CHECK(summed<Float>({{0, 0}, {0, 0}}) == std::vector<Float>{0, 0});
}

TEST_CASE("The least float outlasts the greatest, where that cancels") {
  check_cancellation<float>();
  check_cancellation<double>();
}

template <class Float>
void check_many_sources() {
  using Digits = detail::Digits<Float>;
  std::mt19937_64 random(7);
  auto values = edges<Float>();
  while (values.size() < 1000) values.push_back(any_float<Float>(random));
  for (const int sources : {1, 2, 3, 255, 256, 32'767, 32'768, 65'535}) {
    const Digits digits(static_cast<std::uint16_t>(sources));
    for (const Float value : values) {
      const auto mask = digits.mask_of(value);
      std::vector<typename Digits::Digit> sums(Digits::count(mask));
      digits.write(value, mask, sums.data());
      for (auto& sum : sums) sum *= sources;
      CAPTURE(sources, value);
      REQUIRE(same(digits.read(mask, sums.data()), value * static_cast<Float>(sources)));
    }
  }
}

TEST_CASE("A float's digits do not overflow, up to the most sources") {
  check_many_sources<float>();
  check_many_sources<double>();
}

}  // namespace sinc_floats_test
