#pragma once

#include <cmath>
#include <vector>

#include <innet/io/models/draft.hpp>
#include <innet/io/onnx/node.hpp>

/// The nodes that stand in front of a model. Each rounds as ONNX Runtime does.
namespace innet::detail::onnx {

/// A sum, product or quotient of floats that is rounded to a double and then to a float is exactly
/// what float arithmetic gives.
inline void apply(Columns& columns, InputStep::Op op, const std::vector<double>& operands) {
  if (!is_real(columns.type)) fail("it is not supported on ", type_name(columns.type));
  for (std::size_t c = 0; c < operands.size(); ++c) columns.all[c].apply(op, operands[c]);
  if (columns.type == Type::f32) columns.cast_to_f32();
}

inline std::vector<double> negated(std::vector<double> values) {
  for (double& value : values) value = -value;
  return values;
}

inline Columns cast(Columns columns, Type to) {
  const bool keeps_values =
      to == columns.type || to == Type::f64 || (to == Type::i64 && is_whole(columns.type));
  if (to == Type::f32) {
    columns.cast_to_f32();
  } else if (!keeps_values) {
    fail("a cast of features from ", type_name(columns.type), " to ", type_name(to),
         " is not supported");
  }
  columns.type = to;
  return columns;
}

/// It computes in doubles if it is given doubles, and always gives floats.
inline Columns scaler(Node& node) {
  Columns out = node.columns();
  const auto width = out.all.size();
  if (out.type != Type::f64) out.cast_to_f32();
  apply(out, InputStep::Op::add, negated(spread("offset", node.reals("offset"), width)));
  apply(out, InputStep::Op::multiply, spread("scale", node.reals("scale"), width));
  out.cast_to_f32();
  return out;
}

inline Columns binarizer(Node& node) {
  Columns out = node.columns();
  apply(out, InputStep::Op::above, std::vector(out.all.size(), node.real("threshold", 0)));
  return out;
}

/// Up to opset 10 the bounds are attributes, and then they are inputs.
inline Columns clip(Node& node) {
  Columns out = node.columns();
  const auto bound = [&](InputStep::Op op, std::string_view name, std::size_t input) {
    const auto* stated = node.has_input(input) ? &node.constant(input) : node.find(name);
    if (stated != nullptr) apply(out, op, spread(*stated, out.all.size()));
  };
  bound(InputStep::Op::at_least, "min", 1);
  bound(InputStep::Op::at_most, "max", 2);
  return out;
}

inline Columns imputer(Node& node) {
  Columns out = node.columns();
  if (!is_real(out.type) || !std::isnan(node.real("replaced_value_float", 0))) {
    fail("it is supported only where it replaces NaN");
  }
  const auto fills =
      spread("imputed_value_floats", node.reals("imputed_value_floats"), out.all.size());
  for (std::size_t c = 0; c < fills.size(); ++c) {
    if (!out.all[c].filled && !std::isnan(fills[c])) out.all[c].filled = fills[c];
  }
  return out;
}

/// Add, Sub, Mul or Div, of columns and then a constant.
inline Columns arithmetic(std::string_view op, Columns columns, const Tensor& constant) {
  using Op = InputStep::Op;
  if (constant.type != columns.type) fail("its inputs are of different types");
  const auto operands = spread(constant, columns.all.size());
  apply(columns,
        op == "Mul"   ? Op::multiply
        : op == "Div" ? Op::divide
                      : Op::add,
        op == "Sub" ? negated(operands) : operands);
  return columns;
}

inline Columns select(const Columns& columns, const Tensor& indices) {
  if (indices.wholes.empty()) fail("it takes no columns");
  limits::features.check(indices.size());
  Columns out{columns.type};
  out.all.reserve(indices.size());
  for (const auto index : indices.wholes) {
    out.all.push_back(columns.all[index_in("its list of columns", index, columns.all.size())]);
  }
  return out;
}

inline Columns concatenate(const Node& node) {
  Columns out{node.columns().type};
  for (std::size_t i = 0; i < node.inputs(); ++i) {
    const Columns& part = node.columns(i);
    if (part.type != out.type) fail("its inputs are of different types");
    limits::features.check(out.all.size() + part.all.size());
    out.all.insert(out.all.end(), part.all.begin(), part.all.end());
  }
  return out;
}

/// The steps of each of the model's features. One that does not reach the model is a float.
inline std::vector<InputSteps> input_steps_of(const Columns& columns, const DraftBase& draft) {
  std::vector<InputSteps> steps(draft.features, {{InputStep::Op::round_to_f32}});
  std::vector<bool> is_set(draft.features);
  const auto same = [](const InputStep& a, const InputStep& b) {
    return a.op == b.op && a.operand == b.operand;
  };
  for (const auto& column : columns.all) {
    auto& own = steps[column.feature];
    if (is_set[column.feature] &&
        !std::equal(own.begin(), own.end(), column.steps.begin(), column.steps.end(), same)) {
      fail(draft.describe_feature(column.feature),
           " reaches the model in two forms, which is not supported");
    }
    is_set[column.feature] = true;
    own = column.steps;
  }
  return steps;
}

}  // namespace innet::detail::onnx
