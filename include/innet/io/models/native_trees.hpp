#pragma once

#include <array>
#include <limits>
#include <vector>

#include <innet/io/models/draft.hpp>
#include <innet/io/models/native_parts.hpp>
#include <innet/models/ensemble.hpp>

/// The members of innet's model file for trees.
namespace innet::detail::native {

inline constexpr std::array tree_rule_names{"argmax", "above", "at_least", "values"};

template <class Scalar>
std::vector<Scalar> narrowed(const std::vector<double>& values) {
  std::vector<Scalar> out;
  out.reserve(values.size());
  for (const double value : values) out.push_back(static_cast<Scalar>(value));
  return out;
}

template <class Scalar>
Tree<Scalar> read_tree(const JsonView& json) {
  json.allow_only(
      {"first_score", "feature", "thresholds", "missing_left", "left", "right", "values"});
  const auto size = json["values"].size();
  const auto values = json["values"].list<std::vector<double>>(size);
  auto thresholds = json["thresholds"].list<std::vector<double>>(size);
  const auto feature = json["feature"].list<std::uint32_t>(size);
  const auto missing_left = json["missing_left"].list<bool>(size);
  const auto left = json["left"].list<std::uint32_t>(size);
  const auto right = json["right"].list<std::uint32_t>(size);

  Tree<Scalar> tree{{}, json["first_score"].as<std::uint32_t>()};
  tree.nodes.reserve(size);
  for (std::size_t i = 0; i < size; ++i) {
    tree.nodes.push_back(
        {{feature[i], std::move(thresholds[i]), missing_left[i], left[i], right[i]},
         narrowed<Scalar>(values[i])});
  }
  return tree;
}

/// JSON has no infinity. Nothing passes a threshold of plus infinity, so it is left out, and the
/// least double parts minus infinity from the other inputs as well as it does itself.
inline Json thresholds_json(const std::vector<double>& thresholds) {
  using Double = std::numeric_limits<double>;
  auto json = Json::array();
  for (const double threshold : thresholds) {
    if (threshold < Double::infinity()) json.push_back(std::max(threshold, Double::lowest()));
  }
  return json;
}

/// A pruned node is written as a split that nothing leads to.
template <class Scalar>
Json tree_json(const Tree<Scalar>& tree) {
  Json json{{"first_score", tree.first_score}};
  for (const auto& [split, values] : tree.nodes) {
    json["feature"].push_back(split.feature);
    json["thresholds"].push_back(thresholds_json(split.thresholds));
    json["missing_left"].push_back(split.missing_left);
    json["left"].push_back(split.left);
    json["right"].push_back(split.right);
    json["values"].push_back(vector_json(values));
  }
  return json;
}

template <class Scalar>
void read_members(const JsonView& json, TreeEnsemble<Scalar>& model) {
  allow_members(json, {"sums", "rule", "threshold", "link", "bias", "divisor", "trees"});
  read_enum(json["rule"], tree_rule_names, model.rule);
  model.threshold = static_cast<Scalar>(json["threshold"].as<double>());
  read_enum(json["link"], link_names, model.link);
  model.bias = narrowed<Scalar>(json["bias"].within(limits::scores).as<std::vector<double>>());
  model.divisor = static_cast<Scalar>(json["divisor"].as<double>());
  const auto trees = json["trees"];
  check_node_counts(trees.size(), [&](std::size_t t) { return trees[t]["values"].size(); });
  for (std::size_t t = 0; t < trees.size(); ++t) model.trees.push_back(read_tree<Scalar>(trees[t]));
}

template <class Scalar>
void write_members(Json& json, const TreeEnsemble<Scalar>& model) {
  json["kind"] = "trees";
  json["sums"] = std::is_same_v<Scalar, float> ? "float" : "double";
  json["rule"] = enum_json(tree_rule_names, model.rule);
  json["threshold"] = model.threshold;
  json["link"] = enum_json(link_names, model.link);
  json["bias"] = model.bias;
  json["divisor"] = model.divisor;
  auto& trees = json["trees"] = Json::array();
  for (const auto& tree : model.trees) trees.push_back(tree_json(tree));
}

}  // namespace innet::detail::native
