#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <innet/io/onnx/graph.hpp>

/// Makes a model of an ONNX graph.
namespace innet::detail::onnx {

/// What a graph's outputs make of the scores.
struct Answer {
  Scores scores;                       ///< Those that give the label or the values.
  std::vector<std::string> classes{};  ///< Empty for a regressor.
  double threshold = 0;
  Probability probability = Probability::none;
  double steepness = 1;
};

inline Probability probability_of(const Scores& scores) {
  if (scores.form == Form::softmax) return Probability::softmax;
  if (scores.form == Form::shares) return Probability::shares;
  if (scores.form == Form::normalised) return Probability::one_vs_rest;
  const bool is_pair = scores.form == Form::pair && scores.link == Link::sigmoid;
  return is_pair || scores.are_sigmoids() ? Probability::sigmoid : Probability::none;
}

inline Answer classifier_answer(const Label& label, const std::vector<const Scores*>& outputs) {
  for (const auto text : label.classes.texts) limits::label_bytes.check(text.size());
  Answer answer{
      label.scores, {label.classes.texts.begin(), label.classes.texts.end()}, label.threshold};
  for (const auto number : label.classes.wholes) answer.classes.push_back(concat(number));
  for (const Scores* output : outputs) {
    if (answer.probability != Probability::none || output->shift != label.scores.shift) continue;
    answer.probability = probability_of(*output);
    answer.steepness = label.scores.divisor / output->divisor;
  }
  return answer;
}

inline Answer answer_of(const File& file, const Graph& graph, std::vector<std::string>& notes) {
  const Label* label = nullptr;
  std::vector<const Scores*> scores;
  for (const auto& output : file.outputs) {
    const Value& value = graph.value(output.name);
    if (const auto* own = std::get_if<Scores>(&value)) {
      scores.push_back(own);
    } else if (label == nullptr && std::holds_alternative<Label>(value)) {
      label = &std::get<Label>(value);
    } else {
      fail("the output ", quote(output.name), " is neither the model's scores nor its one label");
    }
  }
  if (label != nullptr) return classifier_answer(*label, scores);
  if (scores.size() != 1) fail("a graph with no label must have one output, not ", scores.size());
  const Scores& only = *scores[0];
  if (only.form == Form::each) return {only};
  if (only.form != Form::softmax) {
    fail("the output ", quote(file.outputs[0].name), " is supported only beside a label");
  }
  notes.emplace_back(
      "the output is a softmax, so the model is a classifier whose classes are its columns");
  return classifier_answer({only, positions(only.size())}, scores);
}

/// What trees and linear models have in common.
template <class Kind>
Draft<Kind> start_draft(const DraftBase& features, const Core& core, const Answer& answer) {
  Draft<Kind> draft{features, {}};
  draft.notes = core.notes;
  auto& model = draft.model;
  model.input_steps = input_steps_of(core.columns, features);
  model.classes = answer.classes;
  using Rule = decltype(model.rule);
  if (model.classes.empty()) {
    model.rule = Rule::values;
    model.link = answer.scores.link;
  } else {
    model.rule = core.bias.size() == 1 ? Rule::above : Rule::argmax;
    model.probability = answer.probability;
    model.steepness = answer.steepness;
  }
  return draft;
}

template <class Scalar>
TreeDraft<Scalar> tree_draft(const DraftBase& features, Core core, const Answer& answer) {
  auto draft = start_draft<TreeEnsemble<Scalar>>(features, core, answer);
  auto& model = draft.model;
  if (answer.scores.divisor < 1 && answer.classes.empty())
    fail("a factor above 1 on the scores of trees is not supported");
  model.divisor = static_cast<Scalar>(core.divisor * std::max(1.0, answer.scores.divisor));
  model.steepness /= std::min(1.0, answer.scores.divisor);
  model.threshold = static_cast<Scalar>(answer.threshold);
  model.bias.resize(core.bias.size());
  for (std::size_t k = 0; k < core.bias.size(); ++k) {
    model.bias[k] = static_cast<Scalar>(core.bias[k] + answer.scores.shift[k] * core.divisor);
  }
  model.trees.resize(core.trees.size());
  for (std::size_t t = 0; t < core.trees.size(); ++t) {
    Tree<double> wide = std::move(core.trees[t]);
    auto& tree =
        model.trees[t] = {std::vector<TreeNode<Scalar>>(wide.nodes.size()), wide.first_score};
    for (std::size_t id = 0; id < wide.nodes.size(); ++id) {
      auto& [split, values] = wide.nodes[id];
      tree.nodes[id] = {std::move(split), std::vector<Scalar>(values.size())};
      for (std::size_t k = 0; k < values.size(); ++k)
        tree.nodes[id].values[k] = static_cast<Scalar>(values[k]);
    }
  }
  return draft;
}

/// Converters give two classes the scores -s and s, and one of those is enough.
inline void drop_opposite_score(Core& core, Answer& answer) {
  const auto middle = core.weights.begin() + std::ssize(core.columns.all);
  if (answer.classes.empty() || core.bias.size() != 2 || core.bias[0] != -core.bias[1] ||
      !std::equal(core.weights.begin(), middle, middle,
                  [](double a, double b) { return a == -b; })) {
    return;
  }
  core.weights.erase(core.weights.begin(), middle);
  core.bias.erase(core.bias.begin());
  if (answer.probability == Probability::softmax) answer.steepness *= 2;
  if (answer.probability != Probability::none) answer.probability = Probability::sigmoid;
}

/// What Imputers come to in a linear model. Empty if there are none.
inline std::vector<Stairs> stairs_of(const std::vector<Column>& columns, const DraftBase& features,
                                     std::size_t scores) {
  std::vector<Stairs> stairs;
  const std::vector<double> zeros(scores);
  for (const auto& [feature, steps, filled] : columns) {
    if (!filled) continue;
    stairs.resize(features.features);
    stairs[feature] = {{}, {zeros}, zeros, filled.value()};
  }
  for (const auto& [feature, steps, filled] : columns) {
    if (stairs.empty() || stairs[feature].missing.empty() ||
        filled == stairs[feature].missing_input)
      continue;
    fail(features.describe_feature(feature), " is imputed in two ways, which is not supported");
  }
  return stairs;
}

inline Draft<LinearModel> linear_draft(const DraftBase& features, Core core, Answer answer) {
  for (std::size_t k = 0; k < core.bias.size(); ++k) core.bias[k] += answer.scores.shift[k];
  drop_opposite_score(core, answer);
  auto draft = start_draft<LinearModel>(features, core, answer);
  const auto scores = core.bias.size();
  const auto& columns = core.columns.all;
  const double divisor = answer.scores.divisor;
  limits::onnx_values.check(scores * features.features);
  auto& weights = draft.model.weights;
  weights.setZero(signed_index(scores), signed_index(features.features));
  for (std::size_t i = 0; i < core.weights.size(); ++i) {
    const auto& column = columns[i % columns.size()];
    weights(signed_index(i / columns.size()), column.feature) += core.weights[i] / divisor;
  }
  draft.model.bias = vector_of(scores, [&](std::size_t k) { return core.bias[k] / divisor; });
  draft.model.source_adds_floats = core.columns.type == Type::f32;
  draft.model.stairs = stairs_of(columns, features, scores);
  return draft;
}

/// onnxmltools divides the sum of a LightGBM random forest by 100, however many trees it has.
inline void note_wrong_average(const File& file, const Answer& answer, Core& core) {
  if (file.producer != "OnnxMLTools" || answer.scores.divisor != 100 || core.trees.size() == 100)
    return;
  core.notes.push_back(
      concat("the graph divides the sum of ", core.trees.size(), " trees by 100, as onnxmltools ",
             "wrongly does for LightGBM's random forests; load LightGBM's own file instead"));
}

inline Model read(std::string_view bytes, const std::optional<Schema>& given) {
  const File file = FileReader().read(bytes);
  Graph graph(file);
  Core core = graph.take_core();
  const Answer answer = answer_of(file, graph, core.notes);
  const auto& features = graph.features();
  if (core.trees.empty()) return finish(linear_draft(features, std::move(core), answer), given);
  note_wrong_average(file, answer, core);
  if (core.columns.type == Type::f64)
    return finish(tree_draft<double>(features, std::move(core), answer), given);
  return finish(tree_draft<float>(features, std::move(core), answer), given);
}

}  // namespace innet::detail::onnx
