#include <cmath>
#include <iomanip>
#include <random>
#include <sstream>

#include <boost/multiprecision/cpp_int.hpp>

#include <innet/fixedpoint/eigen.hpp>
#include <innet/fixedpoint/fixed.hpp>

#include "support/catch.hpp"

using innet::Fixed;
using innet::Q3_13;

namespace fixed_test {

using Limits = std::numeric_limits<Q3_13>;

static_assert(sizeof(Q3_13) == 2 && std::is_trivial_v<Q3_13>);
static_assert(!std::is_convertible_v<double, Q3_13> && !std::is_convertible_v<Q3_13, double>);
static_assert(!std::is_convertible_v<Fixed<4, 4>, Q3_13>);
static_assert(Q3_13(1.5) * Q3_13(-2) / Q3_13(0.75F) + Q3_13(1U) == -abs(Q3_13(-3)));
static_assert(Limits::lowest() == Q3_13(-4) && Limits::max().raw() == 32'767);
static_assert(Limits::epsilon() == Q3_13(1.0 / 8192) && Limits::round_error() == Q3_13(0.5));
static_assert(Limits::digits == 15 && !Limits::is_integer && !Limits::has_infinity);
static_assert(Q3_13::saturate(~std::uint64_t{0}) == Limits::max());
static_assert(Q3_13::saturate(-HUGE_VAL) == Limits::lowest());
static_assert(Q3_13::saturate(1e308) == Limits::max());
static_assert(Q3_13(0.5L / 8192 * (1 + std::numeric_limits<long double>::epsilon())).raw() == 1);
static_assert(Fixed<4, 1>(Q3_13(0.75)) == Fixed<4, 1>(1) && Fixed<4, 1>(Q3_13(0.25)).raw() == 0);

/// What does not fit fails an assertion, and so is no constant.
template <int Whole>
concept Doubles = requires {
  typename std::integral_constant<int, (Q3_13(Whole) * Q3_13(2)).raw()>;
};
static_assert(Doubles<-2>);
#if !defined(NDEBUG)
static_assert(!Doubles<2> && !Doubles<4>);
#endif

namespace mp = boost::multiprecision;
using Whole = mp::number<mp::cpp_int_backend<>, mp::et_off>;
using Ratio = mp::number<mp::cpp_rational_backend, mp::et_off>;

/// Whether the results are `exact`, in steps, rounded to even and then saturated and wrapped.
template <class Number>
bool are_right(const Ratio& exact, Number saturated, Number wrapped) {
  const Whole end = Whole(1) << std::numeric_limits<Number>::digits;
  Whole best = numerator(exact) / denominator(exact);
  const Whole other = best + exact.sign();
  const int order = abs(exact - Ratio(other)).compare(abs(exact - Ratio(best)));
  if (order < 0 || (order == 0 && other % 2 == 0)) best = other;
  return Whole{int{saturated.raw()}} == std::clamp<Whole>(best, -end, end - 1) &&
         (Whole{int{wrapped.raw()}} - best) % (2 * end) == 0 &&
         wrapped >= std::numeric_limits<Number>::lowest() &&
         wrapped <= std::numeric_limits<Number>::max();
}

template <int I, int F>
void check_pair(std::int64_t x, std::int64_t y) {
  using Number = Fixed<I, F>;
  const auto a = Number::from_raw(static_cast<typename Number::Raw>(x));
  const auto b = Number::from_raw(static_cast<typename Number::Raw>(y));
  const Ratio one(std::int64_t{1} << F);
  const bool right =
      are_right(Ratio(x + y), saturating_add(a, b), wrapping_add(a, b)) &&
      are_right(Ratio(x - y), saturating_sub(a, b), wrapping_sub(a, b)) &&
      are_right(Ratio(x) * Ratio(y) / one, saturating_mul(a, b), wrapping_mul(a, b)) &&
      (y == 0 || are_right(Ratio(x) / Ratio(y) * one, saturating_div(a, b), wrapping_div(a, b))) &&
      (a == b) == (x == y) && (a < b) == (x < y) && (a > b) == (x > y) && (a <= b) == (x <= y) &&
      (a >= b) == (x >= y);
  if (!right) FAIL("Fixed<" << I << ", " << F << "> with the raw values " << x << " and " << y);
}

/// Pairs of ends, of the values that make ties, and of random ones of every size.
template <int I, int F>
void check_arithmetic(int random_pairs) {
  const auto end = std::int64_t{1} << (I + F - 1);
  const auto half = (std::int64_t{1} << F) / 2;
  std::vector<std::int64_t> edges{-end};
  for (const auto x : std::vector<std::int64_t>{0, 1, 2, 3, half, 3 * half, 4 * half, end - 1}) {
    if (x < end) edges.insert(edges.end(), {x, -x});
  }
  for (const auto x : edges) {
    for (const auto y : edges) check_pair<I, F>(x, y);
  }
  std::mt19937_64 random(I);
  const auto draw = [&] {
    const auto bits = static_cast<std::int64_t>(random());
    return bits >> (63 - random() % (I + F));
  };
  for (int i = 0; i < random_pairs; ++i) check_pair<I, F>(draw(), draw());
}

}  // namespace fixed_test

TEST_CASE("every Q3.13 value converts exactly, rounds to even and prints as itself") {
  std::stringstream text;
  text << std::setprecision(fixed_test::Limits::max_digits10);
  int wrong = 0;
  for (int raw = -32'768; raw < 32'768; ++raw) {
    const auto x = Q3_13::from_raw(static_cast<std::int16_t>(raw));
    const double value = std::ldexp(raw, -13);
    const double tie = value + std::ldexp(1, -14);
    const int next = std::min(raw + 1, 32'767);
    double printed = 0;
    text << x << ' ';
    text >> printed;
    wrong += static_cast<double>(x) != value || static_cast<float>(x) != value ||
             Q3_13(value) != x || Q3_13(static_cast<float>(value)) != x ||
             Q3_13(Fixed<12, 20>(x)) != x || Q3_13::saturate(printed) != x ||
             Q3_13::saturate(tie).raw() != (raw % 2 == 0 ? raw : next) ||
             Q3_13::saturate(std::nextafter(tie, -5)).raw() != raw ||
             Q3_13::saturate(std::nextafter(tie, 5)).raw() != next;
  }
  REQUIRE(wrong == 0);
}

TEST_CASE("fixed-point arithmetic is that of exact rationals, rounded once") {
  using namespace fixed_test;
  for (int x = -16; x < 16; ++x) {
    for (int y = -16; y < 16; ++y) check_pair<3, 2>(x, y);
  }
  check_arithmetic<3, 13>(2000);
  check_arithmetic<4, 4>(200);
  check_arithmetic<16, 16>(200);
  check_arithmetic<1, 31>(200);
  check_arithmetic<32, 0>(200);

  auto x = Q3_13(1.25);
  REQUIRE((x += Q3_13(1)) == Q3_13(2.25));
  REQUIRE((x -= Q3_13(3)) == Q3_13(-0.75));
  REQUIRE((x *= Q3_13(0.5)) == Q3_13(-0.375));
  REQUIRE((x /= Q3_13(-3)) == Q3_13(0.125));
}

TEST_CASE("Fixed is a scalar for Eigen") {
  using Matrix = Eigen::Matrix<Q3_13, Eigen::Dynamic, Eigen::Dynamic>;
  // Large enough for the blocked product. Multiples of 1/64 have exact products.
  std::mt19937 random(1);
  const Eigen::MatrixXd real = Eigen::MatrixXd::NullaryExpr(
      24, 24, [&] { return (static_cast<double>(random() % 41) - 20) / 64; });
  const Matrix fixed = real.cast<Q3_13>();
  const Matrix product = fixed * fixed.transpose() - Matrix::Identity(24, 24);
  REQUIRE(product.cast<double>() == real * real.transpose() - Eigen::MatrixXd::Identity(24, 24));
  REQUIRE(fixed.cwiseAbs().maxCoeff() == Q3_13(real.cwiseAbs().maxCoeff()));
  REQUIRE(Eigen::NumTraits<Q3_13>::lowest() == Q3_13(-4));

  const Eigen::Matrix<Q3_13, 1, 2> row(Q3_13(0.5), Q3_13(-1.25));
  REQUIRE(row.isApprox(row * Q3_13(1.001)));
  REQUIRE(!row.isApprox(row * Q3_13(1.1)));
  std::ostringstream text;
  text << row;
  REQUIRE(text.str() == "  0.5 -1.25");
}
