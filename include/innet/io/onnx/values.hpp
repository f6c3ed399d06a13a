#pragma once

#include <numeric>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <innet/io/onnx/file.hpp>
#include <innet/models/base.hpp>

/// What each tensor of a graph is, in terms of a row's features or of the model's scores.
namespace innet::detail::onnx {

/// A feature, and what has been done to it.
struct Column {
  std::uint32_t feature = 0;
  InputSteps steps{};
  std::optional<double> filled{};  ///< What a missing value has become, after an Imputer.

  void apply(InputStep::Op op, double operand = 0) {
    using Op = InputStep::Op;
    const bool is_rounded = !steps.empty() && steps.back().op == Op::round_to_f32;
    if ((op == Op::round_to_f32 && is_rounded) || (op == Op::add && operand == 0) ||
        ((op == Op::multiply || op == Op::divide) && operand == 1)) {
      return;
    }
    steps.push_back({op, operand});
    limits::input_steps.check(steps.size());
    if (filled) filled = apply_steps({steps.back()}, filled.value());
  }
};

/// A tensor in front of the model.
struct Columns {
  Type type{};
  std::vector<Column> all{};

  void cast_to_f32() {
    type = Type::f32;
    for (auto& column : all) column.apply(InputStep::Op::round_to_f32);
  }
};

/// A tensor after the model, made of each `link((score + shift) / divisor)`.
struct Scores {
  enum class Form {
    each,        ///< A column for each.
    softmax,     ///< Their softmax.
    shares,      ///< They are known to be probabilities.
    total,       ///< Their sum.
    normalised,  ///< Each divided by their sum.
    opposite,    ///< For one score: what it would be if the score had the other sign.
    pair,        ///< That, and then the score's own column.
    other,       ///< What can only be an output that innet does not give.
  };

  std::vector<double> shift;  ///< For each score.
  Form form = Form::each;
  Link link = Link::identity;
  double divisor = 1;

  std::size_t size() const { return shift.size(); }
  bool are_raw() const { return form == Form::each && link == Link::identity; }
  bool are_sigmoids() const { return form == Form::each && link == Link::sigmoid; }
  bool operator==(const Scores&) const = default;

  Scores as(Form other) const { return {shift, other, link, divisor}; }
};

/// The class with the highest of `scores` or, if there is one score, whether it is above a
/// threshold.
struct Label {
  Scores scores;
  Tensor classes;
  double threshold = 0;
};

using Value = std::variant<const Tensor*, Columns, Scores, Label>;

/// The whole numbers from 0.
inline Tensor positions(std::size_t count) {
  Tensor out{Type::i64};
  out.wholes.resize(count);
  std::iota(out.wholes.begin(), out.wholes.end(), 0);
  return out;
}

}  // namespace innet::detail::onnx
