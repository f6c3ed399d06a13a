#pragma once

#include <Eigen/Core>

#include <innet/fixedpoint/fixed.hpp>

/// Makes Fixed a scalar of Eigen's matrices and arrays. Each product is rounded before it is added,
/// and every partial sum must fit.
template <int I, int F>
struct Eigen::NumTraits<innet::Fixed<I, F>> : Eigen::GenericNumTraits<innet::Fixed<I, F>> {
  using Fixed = innet::Fixed<I, F>;

  enum { RequireInitialization = 0, MulCost = 4 };

  // Eigen's own takes the lowest value of all but an integer to be -max.
  EIGEN_DEVICE_FUNC static constexpr Fixed lowest() { return std::numeric_limits<Fixed>::lowest(); }

  /// The tolerance of `isApprox`: about half of the fraction's bits, so that its square is not 0.
  EIGEN_DEVICE_FUNC static constexpr Fixed dummy_precision() {
    return Fixed::from_raw(static_cast<typename Fixed::Raw>(1 << ((F + 1) / 2)));
  }
};
