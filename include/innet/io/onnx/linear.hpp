#pragma once

#include <vector>

#include <innet/io/onnx/core.hpp>
#include <innet/io/onnx/scores.hpp>

/// The operators for linear models.
namespace innet::detail::onnx {

/// LinearClassifier and LinearRegressor compute in floats, whatever they are given.
inline Core linear_core(Node& node, std::size_t scores) {
  limits::scores.check(scores);
  Core core{node.columns()};
  core.columns.cast_to_f32();
  const auto weights =
      sized("coefficients", node.reals("coefficients"), scores * core.columns.all.size());
  const auto bias = node.reals("intercepts");
  if (!bias.empty()) sized("intercepts", bias, scores);
  core.weights.assign(weights.begin(), weights.end());
  core.bias.assign(bias.begin(), bias.end());
  core.bias.resize(scores);
  return core;
}

inline Core linear_regressor(Node& node) {
  const auto targets = node.whole("targets", 1);
  if (targets < 1) fail("targets is ", targets);
  Core core = linear_core(node, static_cast<std::size_t>(targets));
  core.outputs = {regressor_output(core.bias.size(), transform_of(node), core.notes)};
  return core;
}

/// It has a score for each class, or one for two classes.
inline Core linear_classifier(Node& node) {
  auto classes = class_labels(node, "classlabels_ints");
  const auto scores = node.reals("intercepts").size();
  if (scores != classes.size() && !(scores == 1 && classes.size() == 2)) {
    fail("it has ", scores, " intercepts for ", classes.size(), " classes");
  }
  node.require("multi_class", 0, {0, 1});  // It only describes the training.
  Core core = linear_core(node, scores);
  auto output = transformed(scores, transform_of(node));
  if (scores == 1) output.form = output.link == Link::sigmoid ? Form::pair : Form::other;
  core.outputs = {Label{{output.shift}, std::move(classes)}, output};
  return core;
}

/// Its constant has a row for each column, or is one score's vector.
inline Core mat_mul(Node& node) {
  Core core{node.columns()};
  const Tensor& matrix = node.constant(1);
  const auto width = core.columns.all.size();
  if (!is_real(matrix.type) || matrix.type != core.columns.type || matrix.size() == 0 ||
      matrix.dims.empty() || matrix.dims.size() > 2 ||
      matrix.dims[0] != std::ssize(core.columns.all)) {
    fail("its constant must have a row for each of ", width,
         " columns, of their type, which is float or double");
  }
  const auto scores = matrix.size() / width;
  limits::scores.check(scores);
  core.weights.resize(matrix.size());
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    core.weights[i % scores * width + i / scores] = matrix.reals[i];
  }
  core.bias.resize(scores);
  core.outputs = {transformed(scores, Transform::none)};
  return core;
}

}  // namespace innet::detail::onnx
