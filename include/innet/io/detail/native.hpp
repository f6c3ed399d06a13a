#pragma once

#include <array>
#include <string>
#include <vector>

#include <innet/io/detail/draft.hpp>
#include <innet/io/detail/json.hpp>

/// innet's own model file. docs/model-file.md defines it.
namespace innet::detail::native {

inline constexpr std::uint32_t latest_version = 1;

inline InputSteps read_steps(const JsonView& json) {
  constexpr std::array<std::string_view, 7> op_names{
      "add", "multiply", "divide", "at_least", "at_most", "round_to_f32", "zero_within"};
  InputSteps steps;
  for (std::size_t i = 0; i < json.size(); ++i) {
    const auto op = static_cast<InputStep::Op>(json[i][0].one_of(op_names));
    steps.push_back({op, op == InputStep::Op::round_to_f32 ? 0 : json[i][1].as<double>()});
  }
  return steps;
}

inline Tree<double> read_tree(const JsonView& json) {
  json.allow_only(
      {"first_score", "feature", "thresholds", "missing_left", "left", "right", "values"});
  const auto size = json["values"].size();
  limits::tree_nodes.check(size);
  auto values = json["values"].list<std::vector<double>>(size);
  auto thresholds = json["thresholds"].list<std::vector<double>>(size);
  const auto feature = json["feature"].list<std::uint32_t>(size);
  const auto missing_left = json["missing_left"].list<bool>(size);
  const auto left = json["left"].list<std::uint32_t>(size);
  const auto right = json["right"].list<std::uint32_t>(size);

  Tree<double> tree{{}, json["first_score"].as<std::uint32_t>()};
  for (std::size_t i = 0; i < size; ++i) {
    tree.nodes.push_back(
        {{feature[i], std::move(thresholds[i]), missing_left[i], left[i], right[i]},
         std::move(values[i])});
  }
  return tree;
}

inline Draft<double> read(const JsonView& json) {
  json["format"].one_of(std::array{"innet-model"});
  if (const auto version = json["version"].as<std::uint32_t>();
      version < 1 || version > latest_version) {
    fail("the model file has version ", version, ", and this innet reads up to ", latest_version);
  }
  json["kind"].one_of(std::array{"trees"});
  json.allow_only({"format", "version", "kind", "source", "notes", "feature_names", "input_steps",
                   "rule", "threshold", "classes", "link", "bias", "divisor", "trees"});

  Draft<double> draft;
  auto& model = draft.ensemble;
  const auto steps = json["input_steps"];
  draft.set_features(steps.size(), {});
  for (std::size_t f = 0; f < steps.size(); ++f) model.input_steps[f] = read_steps(steps[f]);
  draft.names = json["feature_names"].as<std::vector<std::string>>();
  draft.notes = json["notes"].as<std::vector<std::string>>();
  model.rule =
      static_cast<Rule>(json["rule"].one_of(std::array{"argmax", "above", "at_least", "values"}));
  model.threshold = json["threshold"].as<double>();
  model.classes = json["classes"].as<std::vector<std::string>>();
  model.link = static_cast<Link>(json["link"].one_of(link_names));
  model.bias = json["bias"].as<std::vector<double>>();
  model.divisor = json["divisor"].as<double>();

  const auto trees = json["trees"];
  limits::trees.check(trees.size());
  for (std::size_t t = 0; t < trees.size(); ++t) model.trees.push_back(read_tree(trees[t]));
  return draft;
}

}  // namespace innet::detail::native
