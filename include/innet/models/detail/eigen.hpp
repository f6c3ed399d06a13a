#pragma once

// Distributions put Eigen under eigen3/, so a program that is built without CMake needs no flag.
#if __has_include(<Eigen/Core>)
#include <Eigen/Core>
#else
#include <eigen3/Eigen/Core>
#endif

#include <cstddef>
#include <string_view>

#include <innet/core/error.hpp>

namespace innet::detail {

using Vector = Eigen::VectorXd;
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Eigen counts in signed numbers, and the standard library in unsigned ones.
constexpr Eigen::Index signed_index(std::size_t n) { return static_cast<Eigen::Index>(n); }
constexpr std::size_t unsigned_index(Eigen::Index n) { return static_cast<std::size_t>(n); }

/// Checks a model's parameters: their shape, and that sums of their products stay finite.
template <class Parameters>
void check_parameters(std::string_view what, const Parameters& values, std::size_t rows,
                      std::size_t columns) {
  if (unsigned_index(values.rows()) != rows || unsigned_index(values.cols()) != columns) {
    fail("the ", what, " are ", values.rows(), " by ", values.cols(), ", not ", rows, " by ",
         columns);
  }
  if (!(values.template cast<double>().array().abs() < 1e100).all()) {
    fail("the ", what, " hold NaN, or a number past 1e100");
  }
}

}  // namespace innet::detail
