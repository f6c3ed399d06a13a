#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <string>
#include <vector>

#include <innet/core/watch.hpp>
#include <innet/io/json/json.hpp>
#include <innet/io/models/draft.hpp>
#include <innet/io/models/native_probability.hpp>
#include <innet/models/model.hpp>

/// The members of innet's model file for each kind of model. A reader is given a model that has its
/// input steps, and so the number of its features.
namespace innet::detail::native {

/// Refuses a member that is neither common to all kinds nor one of `own`.
inline void allow_members(const JsonView& json, std::vector<std::string_view> own) {
  own.insert(own.begin(),
             {"format", "version", "kind", "source", "notes", "feature_names", "schema",
              "input_steps", "classes", "learnt_missing", "dropped", "categories"});
  json.allow_only(own);
}

/// `names` go by the enumeration's values.
template <class Enum, class Names>
void read_enum(const JsonView& json, const Names& names, Enum& value) {
  value = static_cast<Enum>(json.one_of(names));
}

template <class Enum, class Names>
Json enum_json(const Names& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

inline std::vector<std::string> read_texts(const JsonView& list, const Limit& limit) {
  const auto json = list.within(limit);
  std::vector<std::string> texts;
  texts.reserve(json.size());
  for (std::size_t i = 0; i < json.size(); ++i) texts.push_back(read_text(json[i]));
  return texts;
}

template <class Column>
void read_vector(const JsonView& json, Column& column) {
  const auto values = json.as<std::vector<typename Column::Scalar>>();
  column = Column::Map(values.data(), signed_index(values.size()));
}

/// A list of rows, each of `columns` numbers.
template <class Rows>
void read_matrix(const JsonView& json, std::size_t columns, Rows& matrix) {
  using Scalar = typename Rows::Scalar;
  static_assert(Rows::IsRowMajor);
  for (std::size_t r = 0; r < json.size(); ++r) json[r].check_size(columns);
  matrix.resize(signed_index(json.size()), signed_index(columns));
  for (std::size_t r = 0; r < json.size(); ++r) {
    const auto row = json[r].as<std::vector<Scalar>>();
    std::copy(row.begin(), row.end(), matrix.data() + r * columns);
  }
}

template <class Column>
Json vector_json(const Column& column) {
  return std::vector(column.data(), column.data() + column.size());
}

template <class Rows>
Json matrix_json(const Rows& matrix) {
  auto json = Json::array();
  for (Eigen::Index r = 0; r < matrix.rows(); ++r) {
    json.push_back(vector_json(matrix.row(r)));
  }
  return json;
}

inline constexpr std::array step_names{"add",     "multiply",     "divide",      "at_least",
                                       "at_most", "round_to_f32", "zero_within", "above"};

inline InputSteps read_steps(const JsonView& json) {
  InputSteps steps(json.within(limits::input_steps).size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    read_enum(json[i][0], step_names, steps[i].op);
    if (steps[i].op != InputStep::Op::round_to_f32) steps[i].operand = json[i][1].as<double>();
  }
  return steps;
}

inline Json steps_json(const InputSteps& steps) {
  auto json = Json::array();
  for (const auto& [op, operand] : steps) {
    auto step = Json::array({enum_json(step_names, op)});
    if (op != InputStep::Op::round_to_f32) step.push_back(operand);
    json.push_back(step);
  }
  return json;
}

inline constexpr std::array tree_rule_names{"argmax", "above", "at_least", "values"};

template <class Scalar>
Tree<Scalar> read_tree(const JsonView& json) {
  Watch::poll();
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
         std::vector<Scalar>(values[i].begin(), values[i].end())});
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
  const auto each = [&](auto part_of) {
    auto json = Json::array();
    for (const auto& node : tree.nodes) json.push_back(part_of(node));
    return json;
  };
  return Json::object(
      {{"first_score", tree.first_score},
       {"feature", each([](const auto& node) { return node.split.feature; })},
       {"thresholds",
        each([](const auto& node) { return thresholds_json(node.split.thresholds); })},
       {"missing_left", each([](const auto& node) { return node.split.missing_left; })},
       {"left", each([](const auto& node) { return node.split.left; })},
       {"right", each([](const auto& node) { return node.split.right; })},
       {"values", each([](const auto& node) { return Json(node.values); })}});
}

template <class Scalar>
void read_members(const JsonView& json, TreeEnsemble<Scalar>& model) {
  allow_members(json, {"sums", "rule", "threshold", "link", "bias", "divisor", "trees",
                       "probability", "steepness", "columns"});
  read_probability(json, model);
  read_enum(json["rule"], tree_rule_names, model.rule);
  model.threshold = static_cast<Scalar>(json["threshold"].as<double>());
  read_enum(json["link"], link_names, model.link);
  const auto bias = json["bias"].within(limits::scores).as<std::vector<double>>();
  model.bias.assign(bias.begin(), bias.end());
  model.divisor = static_cast<Scalar>(json["divisor"].as<double>());
  const auto trees = json["trees"];
  check_node_counts(trees.size(), [&](std::size_t t) { return trees[t]["values"].size(); });
  for (std::size_t t = 0; t < trees.size(); ++t) model.trees.push_back(read_tree<Scalar>(trees[t]));
}

template <class Scalar>
void write_members(Json& json, const TreeEnsemble<Scalar>& model) {
  json["sums"] = std::is_same_v<Scalar, float> ? "float" : "double";
  json["rule"] = enum_json(tree_rule_names, model.rule);
  json["threshold"] = model.threshold;
  json["link"] = enum_json(link_names, model.link);
  json["bias"] = model.bias;
  json["divisor"] = model.divisor;
  write_probability(json, model);
  auto trees = Json::array();
  for (const auto& tree : model.trees) trees.push_back(tree_json(tree));
  json["trees"] = std::move(trees);
}

inline void read_stairs(const JsonView& json, std::size_t scores, ModelBase& model) {
  const auto list = json.find("stairs");
  if (!list) return;
  model.stairs.resize(model.input_steps.size());
  for (std::size_t i = 0; i < list->within(limits::features).size(); ++i) {
    const auto own = (*list)[i];
    own.allow_only({"feature", "edges", "values", "missing", "missing_input"});
    const auto f = own["feature"].as<std::uint32_t>();
    if (f >= model.stairs.size()) own["feature"].refuse("is not a feature's position");
    model.stairs[f] = {own["edges"].as<std::vector<double>>(),
                       own["values"].as<std::vector<std::vector<double>>>(),
                       own["missing"].as<std::vector<double>>(), own["missing_input"].as<double>()};
    at_place(concat("feature ", f), [&] { validate(model.stairs[f], scores); });
  }
}

inline void write_stairs(Json& json, const ModelBase& model) {
  for (std::size_t f = 0; f < model.stairs.size(); ++f) {
    const auto& [edges, values, missing, missing_input] = model.stairs[f];
    if (values.empty()) continue;
    json["stairs"].push_back(Json::object({{"feature", f},
                                           {"edges", edges},
                                           {"values", values},
                                           {"missing", missing},
                                           {"missing_input", missing_input}}));
  }
}

inline constexpr std::array linear_rule_names{"argmax", "above", "pairwise", "values"};

inline void read_members(const JsonView& json, LinearModel& model) {
  allow_members(json, {"rule", "link", "scale", "weights", "bias", "probability", "steepness",
                       "platt_slopes", "platt_offsets", "stairs", "source_adds_floats"});
  if (const auto floats = json.find("source_adds_floats"))
    model.source_adds_floats = floats->as<bool>();
  read_probability(json, model);
  read_enum(json["rule"], linear_rule_names, model.rule);
  read_enum(json["link"], link_names, model.link);
  if (const auto scale = json.find("scale")) model.scale = scale->as<double>();
  read_matrix(json["weights"], model.input_steps.size(), model.weights);
  read_vector(json["bias"].within(limits::scores), model.bias);
  read_stairs(json, json["bias"].size(), model);
  if (model.probability != Probability::pairwise) return;
  model.platt_slopes = json["platt_slopes"].list<double>(json["bias"].size());
  model.platt_offsets = json["platt_offsets"].list<double>(json["bias"].size());
}

inline void write_members(Json& json, const LinearModel& model) {
  json["rule"] = enum_json(linear_rule_names, model.rule);
  json["link"] = enum_json(link_names, model.link);
  json["scale"] = model.scale;
  if (model.source_adds_floats) json["source_adds_floats"] = true;
  write_probability(json, model);
  json["weights"] = matrix_json(model.weights);
  json["bias"] = vector_json(model.bias);
  write_stairs(json, model);
  if (model.probability != Probability::pairwise) return;
  json["platt_slopes"] = model.platt_slopes;
  json["platt_offsets"] = model.platt_offsets;
}

inline void read_members(const JsonView& json, GaussianBayes& model) {
  allow_members(json, {"means", "variances", "log_priors", "stairs"});
  read_matrix(json["means"], model.input_steps.size(), model.means);
  read_matrix(json["variances"], model.input_steps.size(), model.variances);
  read_vector(json["log_priors"].within(limits::scores), model.log_priors);
  read_stairs(json, json["log_priors"].size(), model);
}

inline void write_members(Json& json, const GaussianBayes& model) {
  json["means"] = matrix_json(model.means);
  json["variances"] = matrix_json(model.variances);
  json["log_priors"] = vector_json(model.log_priors);
  write_stairs(json, model);
}

inline void read_members(const JsonView& json, KMeans& model) {
  allow_members(json, {"centres"});
  read_matrix(json["centres"], model.input_steps.size(), model.centres);
}

inline void write_members(Json& json, const KMeans& model) {
  json["centres"] = matrix_json(model.centres);
}

inline constexpr std::array metric_names{"euclidean", "manhattan"};

inline void read_members(const JsonView& json, Neighbours& model) {
  allow_members(json, {"k", "metric", "by_distance", "points", "labels"});
  model.k = json["k"].as<std::uint32_t>();
  read_enum(json["metric"], metric_names, model.metric);
  model.by_distance = json["by_distance"].as<bool>();
  read_matrix(json["points"], model.input_steps.size(), model.points);
  model.labels = json["labels"].list<std::uint32_t>(json["points"].size());
}

inline void write_members(Json& json, const Neighbours& model) {
  json["k"] = model.k;
  json["metric"] = enum_json(metric_names, model.metric);
  json["by_distance"] = model.by_distance;
  json["points"] = matrix_json(model.points);
  json["labels"] = model.labels;
}

inline void read_members(const JsonView& json, BinaryNetwork& model) {
  allow_members(json, {"thresholds", "layers"});
  model.thresholds = json["thresholds"].list<std::vector<double>>(model.input_steps.size());
  std::size_t inputs = 0;
  for (const auto& own : model.thresholds) inputs += own.size();
  const auto layers = json["layers"].within(limits::binary_weights);
  for (std::size_t l = 0; l < layers.size(); ++l) {
    layers[l].allow_only({"weights", "bias"});
    BinaryLayer& layer = model.layers.emplace_back();
    read_matrix(layers[l]["weights"], inputs, layer.weights);
    read_vector(layers[l]["bias"], layer.bias);
    inputs = unsigned_index(layer.weights.rows());
  }
}

inline void write_members(Json& json, const BinaryNetwork& model) {
  json["thresholds"] = model.thresholds;
  auto layers = Json::array();
  for (const auto& [weights, bias] : model.layers) {
    layers.push_back(
        Json::object({{"weights", matrix_json(weights)}, {"bias", vector_json(bias)}}));
  }
  json["layers"] = layers;
}

}  // namespace innet::detail::native
