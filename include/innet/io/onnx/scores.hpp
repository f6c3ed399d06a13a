#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include <innet/io/onnx/node.hpp>

/// The nodes that turn a model's scores into values, probabilities and labels.
namespace innet::detail::onnx {

using Form = Scores::Form;

/// As ONNX Runtime numbers them for opset 5. The specification has 1 and 2 the other way round.
enum class Transform { none, logistic, softmax, softmax_zero, probit };

inline Transform transform_of(Node& node) {
  return static_cast<Transform>(
      position_of("post_transform", node.text("post_transform", "NONE"),
                  {"NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO", "PROBIT"}));
}

/// The output of a model with a score in each of its columns.
inline Scores transformed(std::size_t count, Transform transform) {
  Scores out{std::vector<double>(count)};
  if (transform == Transform::logistic) out.link = Link::sigmoid;
  if (transform == Transform::softmax) out.form = Form::softmax;
  if (transform > Transform::softmax) out.form = Form::other;
  return out;
}

inline Scores regressor_output(std::size_t count, Transform transform,
                               std::vector<std::string>& notes) {
  if (transform > Transform::softmax) {
    fail("post_transform ", transform == Transform::probit ? "PROBIT" : "SOFTMAX_ZERO",
         " is not supported in a regressor");
  }
  if (count > 1 || transform == Transform::none) return transformed(count, transform);
  notes.emplace_back(
      "ONNX Runtime ignores the post_transform of a regressor with one target, so the outputs are "
      "raw scores");
  return transformed(count, Transform::none);
}

/// A classifier's labels. The name of its list of numbers depends on the operator.
inline Tensor class_labels(Node& node, std::string_view numbers_name) {
  const auto numbers = node.wholes(numbers_name);
  const auto texts = node.texts("classlabels_strings");
  if (numbers.empty() == texts.empty())
    fail("it must have ", numbers_name, " or classlabels_strings");
  Tensor out{texts.empty() ? Type::i64 : Type::text,
             {},
             {},
             {numbers.begin(), numbers.end()},
             {texts.begin(), texts.end()}};
  limits::scores.check(out.size());
  if (out.size() < 2) fail("it has only one class");
  return out;
}

[[noreturn]] inline void refuse_on_these() {
  fail("it is not supported at its place after the model");
}

/// Add, Sub, Mul or Div, of scores and then a constant.
inline Scores arithmetic(std::string_view op, Scores scores, const Tensor& constant) {
  const auto operands = spread(constant, scores.size());
  const double first = operands[0];
  const bool is_uniform =
      std::count(operands.begin(), operands.end(), first) == std::ssize(operands);
  if (op == "Add" || op == "Sub") {
    if (!scores.are_raw()) refuse_on_these();
    for (std::size_t k = 0; k < operands.size(); ++k) {
      scores.shift[k] += (op == "Add" ? operands[k] : -operands[k]) * scores.divisor;
    }
    return scores;
  }
  if (is_uniform && first == 1) return scores;
  if (first == -1 && scores.are_raw() && scores.size() == 1) return scores.as(Form::opposite);
  if (!is_uniform || !(first > 0) || scores.form != Form::each) refuse_on_these();
  const double divisor = op == "Div" ? first : 1 / first;
  if (scores.link == Link::exp) {
    for (double& shift : scores.shift) shift -= std::log(divisor) * scores.divisor;
  } else if (scores.link == Link::identity) {
    scores.divisor *= divisor;
  } else {
    refuse_on_these();
  }
  return scores;
}

/// A constant less the scores.
inline Scores subtracted_from(const Tensor& constant, const Scores& scores) {
  if (!scores.are_sigmoids() || scores.size() != 1 || spread(constant, 1)[0] != 1)
    refuse_on_these();
  return scores.as(Form::opposite);
}

inline Scores with_link(Scores scores, Link link) {
  if (!scores.are_raw()) refuse_on_these();
  scores.link = link;
  return scores;
}

inline Scores softmax(Node& node) {
  node.require("axis", 1, {1, -1});
  if (!node.scores().are_raw() || node.scores().size() < 2) refuse_on_these();
  return node.scores().as(Form::softmax);
}

/// With L1, it leaves probabilities as they are, and makes sigmoids add up to 1.
inline Scores normalizer(Node& node) {
  const Scores& in = node.scores();
  if (position_of("norm", node.text("norm", "MAX"), {"L1", "L2", "MAX"}) == 0) {
    if (in.form == Form::softmax || in.form == Form::shares || in.form == Form::normalised ||
        (in.form == Form::pair && in.link == Link::sigmoid)) {
      return in;
    }
    if (in.are_sigmoids() && in.size() > 1) return in.as(Form::normalised);
  }
  return in.as(Form::other);
}

/// Up to opset 12 the axes are an attribute, and then they are an input.
inline Scores reduce_sum(Node& node) {
  const auto* axes = node.has_input(1) ? &node.constant(1) : node.find("axes");
  node.require("keepdims", 1, {1});
  if (axes == nullptr || axes->wholes != std::vector<std::int64_t>{1} ||
      !node.scores().are_sigmoids() || node.scores().size() < 2) {
    refuse_on_these();
  }
  return node.scores().as(Form::total);
}

inline Label arg_max(Node& node) {
  node.require("axis", 0, {1, -1});
  node.require("keepdims", 1, {0, 1});
  node.require("select_last_index", 0, {0});
  const Scores& in = node.scores();
  // Sigmoids are left out, since large scores all give 1, and the first of those would win.
  const bool keeps_order = in.are_raw() || in.form == Form::softmax;
  if (in.form != Form::pair && !(keeps_order && in.size() > 1)) refuse_on_these();
  return {in, positions(std::max<std::size_t>(2, in.size()))};
}

/// The labels, with each replaced by the element of `table` at that position.
inline Label look_up(const Tensor& table, Label label) {
  if (table.dims.size() != 1 || label.classes.type != Type::i64 || is_real(table.type))
    refuse_on_these();
  Tensor classes{table.type};
  for (const auto position : label.classes.wholes) {
    const auto i = index_in("the label", position, table.size());
    table.type == Type::text ? classes.texts.push_back(table.texts[i])
                             : classes.wholes.push_back(table.wholes[i]);
  }
  label.classes = std::move(classes);
  return label;
}

/// Refuses a cast that could change a label.
inline void check_cast(const Tensor& classes, Type to) {
  const int bits = to == Type::f32 ? 24 : to == Type::i32 ? 31 : to == Type::f64 ? 53 : 0;
  const auto fits = [&](std::int64_t label) {
    return to == Type::i64 ||
           (bits > 0 && std::abs(static_cast<double>(label)) < std::ldexp(1, bits));
  };
  if ((classes.type == Type::text) != (to == Type::text) ||
      !std::all_of(classes.wholes.begin(), classes.wholes.end(), fits)) {
    fail("a cast of these labels to ", type_name(to), " is not supported");
  }
}

}  // namespace innet::detail::onnx
