#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include <innet/core/limits.hpp>

namespace innet {

/// One operation that a library does to a feature's value before its model sees it.
/// None reverses the order of two values, and all leave NaN as NaN.
struct InputStep {
  enum class Op { add, multiply, divide, at_least, at_most, round_to_f32, zero_within, above };
  Op op;
  double operand = 0;
};

using InputSteps = std::vector<InputStep>;

namespace detail {

/// Each step rounds by itself, as in the library. Folding them by algebra would move thresholds.
inline double apply_steps(const InputSteps& steps, double x) {
  using Op = InputStep::Op;
  for (const auto& [op, operand] : steps) {
    switch (op) {
      case Op::add:
        x += operand;
        break;
      case Op::multiply:
        x *= operand;
        break;
      case Op::divide:
        x /= operand;
        break;
      case Op::at_least:
        x = std::max(x, operand);
        break;
      case Op::at_most:
        x = std::min(x, operand);
        break;
      case Op::round_to_f32:
        x = static_cast<float>(x);
        break;
      case Op::zero_within:
        x = std::abs(x) <= operand ? 0 : x;
        break;
      case Op::above:
        if (!std::isnan(x)) x = x > operand ? 1 : 0;
        break;
    }
  }
  return x;
}

inline void validate(const InputSteps& steps) {
  limits::input_steps.check(steps.size());
  for (const auto& [op, operand] : steps) {
    const bool scales = op == InputStep::Op::multiply || op == InputStep::Op::divide;
    if (!std::isfinite(operand)) fail("its scaler holds ", operand);
    if (scales && operand <= 0) fail("its scaler has the factor ", operand, ", not above 0");
  }
}

}  // namespace detail
}  // namespace innet
