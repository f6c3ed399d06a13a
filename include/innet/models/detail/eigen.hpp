#pragma once

// Distributions put Eigen under eigen3/, so a program that is built without CMake needs no flag.
#if __has_include(<Eigen/Core>)
#include <Eigen/Core>
#else
#include <eigen3/Eigen/Core>
#endif

#include <cmath>
#include <cstddef>
#include <span>
#include <string_view>

#include <innet/core/error.hpp>

namespace innet::detail {

using Vector = Eigen::VectorXd;
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Eigen counts in signed numbers, and the standard library in unsigned ones.
constexpr Eigen::Index signed_index(std::size_t n) { return static_cast<Eigen::Index>(n); }
constexpr std::size_t unsigned_index(Eigen::Index n) { return static_cast<std::size_t>(n); }

// Each new type of Eigen expression takes up to a tenth of a second to compile, in every file that
// includes a model. So models loop over spans, and leave to Eigen the sums, whose order decides
// their last bits.

/// All the values of a matrix or a vector, as they are stored.
template <class Scalar, int Columns, int Order>
std::span<const Scalar> values_of(
    const Eigen::Matrix<Scalar, Eigen::Dynamic, Columns, Order>& matrix) {
  return {matrix.data(), unsigned_index(matrix.size())};
}

inline std::span<const double> row_at(const Matrix& matrix, std::size_t row) {
  const auto columns = unsigned_index(matrix.cols());
  return {matrix.data() + row * columns, columns};
}

/// The vector of `value(0)` to `value(size - 1)`.
template <class Value>
Vector vector_of(std::size_t size, const Value& value) {
  Vector out(signed_index(size));
  for (std::size_t i = 0; i < size; ++i) out.data()[i] = value(i);
  return out;
}

inline Vector times(const Matrix& matrix, std::span<const double> column) {
  return matrix * vector_of(column.size(), [&](std::size_t i) { return column[i]; });
}

constexpr double squared(double x) { return x * x; }

/// Checks a model's parameters: their shape, and that sums of their products stay finite.
template <class Parameters>
void check_parameters(std::string_view what, const Parameters& values, std::size_t rows,
                      std::size_t columns) {
  if (unsigned_index(values.rows()) != rows || unsigned_index(values.cols()) != columns) {
    fail("the ", what, " are ", values.rows(), " by ", values.cols(), ", not ", rows, " by ",
         columns);
  }
  for (const double value : values_of(values)) {
    if (!(std::abs(value) < 1e100)) fail("the ", what, " hold NaN, or a number past 1e100");
  }
}

}  // namespace innet::detail
