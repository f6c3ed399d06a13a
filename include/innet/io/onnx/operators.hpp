#pragma once

#include <array>
#include <string>
#include <variant>

#include <innet/io/onnx/columns.hpp>
#include <innet/io/onnx/linear.hpp>
#include <innet/io/onnx/trees.hpp>

/// The table of operators, and those that may stand on either side of the model.
namespace innet::detail::onnx {

inline Value cast_any(Node& node) {
  const auto to = static_cast<Type>(node.whole("to", 0));
  node.find("saturate");  // It is for floats of 8 bits.
  if (const auto* columns = node.input_if<Columns>(0)) return cast(*columns, to);
  if (const auto* label = node.input_if<Label>(0)) {
    check_cast(label->classes, to);
    return *label;
  }
  if (!is_real(to)) fail("a cast of scores to ", type_name(to), " is not supported");
  return node.scores();
}

inline Value arithmetic_any(Node& node) {
  const auto op = node.op();
  const bool is_constant_first = node.input_if<const Tensor*>(0) != nullptr;
  if (is_constant_first && op == "Sub") return subtracted_from(node.constant(0), node.scores(1));
  if (is_constant_first && op == "Div") fail("a constant may not be divided");
  const std::size_t own = is_constant_first ? 1 : 0;
  if (const auto* columns = node.input_if<Columns>(own)) {
    return arithmetic(op, *columns, node.constant(1 - own));
  }
  const Scores& scores = node.scores(own);
  const auto* total = node.input_if<Scores>(1);
  if (op == "Div" && total != nullptr && scores.are_sigmoids() &&
      *total == scores.as(Form::total)) {
    return scores.as(Form::normalised);
  }
  return arithmetic(op, scores, node.constant(1 - own));
}

inline Value concat_any(Node& node) {
  const auto* first = node.input_if<Scores>(0);
  if (first == nullptr) {
    node.require("axis", 0, {1, -1});
    return concatenate(node);
  }
  node.require("axis", 0, {1});
  const Scores& second = node.scores(1);
  if (node.inputs() != 2 || second.form != Form::each || *first != second.as(Form::opposite))
    refuse_on_these();
  return second.as(Form::pair);
}

inline Value array_feature_extractor(Node& node) {
  if (const auto* label = node.input_if<Label>(1)) return look_up(node.constant(0), *label);
  const Tensor& indices = node.constant(1);
  if (const auto* scores = node.input_if<Scores>(0)) return scores->as(Form::other);
  return select(node.columns(), indices);
}

inline Value gather(Node& node) {
  node.require("axis", 0, {1, -1});
  if (node.constant(1).dims.size() != 1) fail("its indices must be a list");
  return select(node.columns(), node.constant(1));
}

/// It must leave each row as it is.
inline Value reshape(Node& node) {
  node.require("allowzero", 0, {0});
  const auto& shape = node.constant(1).wholes;
  const auto* columns = node.input_if<Columns>(0);
  std::size_t width = columns != nullptr ? columns->all.size() : 1;
  if (columns == nullptr && node.input_if<Label>(0) == nullptr) {
    const Scores& scores = node.scores();
    width = scores.form == Form::pair ? 2 : scores.size();
    if (scores.form == Form::total) refuse_on_these();
  }
  if (shape != std::vector<std::int64_t>{-1, static_cast<std::int64_t>(width)} &&
      (shape != std::vector<std::int64_t>{-1} || width != 1 || columns != nullptr)) {
    fail("it is supported only where it leaves each row as it is");
  }
  return node.input(0);
}

inline Value constant(Node& node) {
  const Tensor* value = node.find("value");
  if (value == nullptr) fail("it is supported only with the attribute \"value\"");
  return value;
}

/// It only puts the name of its class beside each probability.
inline Value zip_map(Node& node) {
  node.wholes("classlabels_int64s");
  node.texts("classlabels_strings");
  return node.scores();
}

inline Value absolute(Node& node) {
  if (!node.scores().are_sigmoids()) refuse_on_these();
  return node.scores();
}

inline constexpr std::string_view ml_domain = "ai.onnx.ml";

struct Operator {
  std::string_view domain;
  std::string_view name;
  std::size_t most_inputs;
  Value (*evaluate)(Node&) = nullptr;
  Core (*read_model)(Node&) = nullptr;  ///< In place of `evaluate`.
};

inline const Operator& operator_of(const NodeProto& node) {
  static constexpr auto all = std::to_array<Operator>({
      {ml_domain, "TreeEnsemble", 1, nullptr, tree_ensemble},
      {ml_domain, "TreeEnsembleClassifier", 1, nullptr, tree_classifier},
      {ml_domain, "TreeEnsembleRegressor", 1, nullptr, tree_regressor},
      {ml_domain, "LinearClassifier", 1, nullptr, linear_classifier},
      {ml_domain, "LinearRegressor", 1, nullptr, linear_regressor},
      {"", "MatMul", 2, nullptr, mat_mul},
      {ml_domain, "ArrayFeatureExtractor", 2, array_feature_extractor},
      {ml_domain, "Binarizer", 1, [](Node& own) -> Value { return binarizer(own); }},
      {ml_domain, "Imputer", 1, [](Node& own) -> Value { return imputer(own); }},
      {ml_domain, "Normalizer", 1, [](Node& own) -> Value { return normalizer(own); }},
      {ml_domain, "Scaler", 1, [](Node& own) -> Value { return scaler(own); }},
      {ml_domain, "ZipMap", 1, zip_map},
      {"", "Abs", 1, absolute},
      {"", "Add", 2, arithmetic_any},
      {"", "ArgMax", 1, [](Node& own) -> Value { return arg_max(own); }},
      {"", "Cast", 1, cast_any},
      {"", "Clip", 3, [](Node& own) -> Value { return clip(own); }},
      {"", "Concat", limits::features.most, concat_any},
      {"", "Constant", 0, constant},
      {"", "Div", 2, arithmetic_any},
      {"", "Exp", 1, [](Node& own) -> Value { return with_link(own.scores(), Link::exp); }},
      {"", "Gather", 2, gather},
      {"", "Identity", 1, [](Node& own) { return own.input(0); }},
      {"", "Mul", 2, arithmetic_any},
      {"", "ReduceSum", 2, [](Node& own) -> Value { return reduce_sum(own); }},
      {"", "Reshape", 2, reshape},
      {"", "Sigmoid", 1, [](Node& own) -> Value { return with_link(own.scores(), Link::sigmoid); }},
      {"", "Softmax", 1, [](Node& own) -> Value { return softmax(own); }},
      {"", "Sub", 2, arithmetic_any},
  });
  for (const auto& known : all) {
    if (known.name == node.op && known.domain == node.domain) return known;
  }
  fail("the ONNX operator ", quote(concat(node.domain, node.domain.empty() ? "" : ".", node.op)),
       " is not supported; innet may read the model from the library that trained it");
}

}  // namespace innet::detail::onnx
