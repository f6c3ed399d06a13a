#pragma once

#include <array>
#include <vector>

#include <innet/io/models/native_parts.hpp>
#include <innet/models/model.hpp>

/// The members of innet's model file for each model that is made of matrices.
/// A reader is given a model that has its input steps, and so the number of its features.
namespace innet::detail::native {

inline constexpr std::array linear_rule_names{"argmax", "above", "pairwise", "values"};

inline void read_members(const JsonView& json, LinearModel& model) {
  allow_members(json, {"rule", "link", "scale", "weights", "bias"});
  read_enum(json["rule"], linear_rule_names, model.rule);
  read_enum(json["link"], link_names, model.link);
  if (const auto scale = json.find("scale")) model.scale = scale->as<double>();
  read_matrix(json["weights"], model.input_steps.size(), model.weights);
  read_vector(json["bias"].within(limits::scores), model.bias);
}

inline void write_members(Json& json, const LinearModel& model) {
  json["kind"] = "linear";
  json["rule"] = enum_json(linear_rule_names, model.rule);
  json["link"] = enum_json(link_names, model.link);
  json["scale"] = model.scale;
  json["weights"] = matrix_json(model.weights);
  json["bias"] = vector_json(model.bias);
}

inline void read_members(const JsonView& json, GaussianBayes& model) {
  allow_members(json, {"means", "variances", "log_priors"});
  read_matrix(json["means"], model.input_steps.size(), model.means);
  read_matrix(json["variances"], model.input_steps.size(), model.variances);
  read_vector(json["log_priors"].within(limits::scores), model.log_priors);
}

inline void write_members(Json& json, const GaussianBayes& model) {
  json["kind"] = "gaussian_bayes";
  json["means"] = matrix_json(model.means);
  json["variances"] = matrix_json(model.variances);
  json["log_priors"] = vector_json(model.log_priors);
}

inline void read_members(const JsonView& json, KMeans& model) {
  allow_members(json, {"centres"});
  read_matrix(json["centres"], model.input_steps.size(), model.centres);
}

inline void write_members(Json& json, const KMeans& model) {
  json["kind"] = "kmeans";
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
  json["kind"] = "neighbours";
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
  json["kind"] = "binary_network";
  json["thresholds"] = model.thresholds;
  for (const auto& [weights, bias] : model.layers) {
    json["layers"].push_back({{"weights", matrix_json(weights)}, {"bias", vector_json(bias)}});
  }
}

}  // namespace innet::detail::native
