#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands.hpp"

namespace innet::cli {

/// An option that is left out has the library's default for the kind of model.
struct TrainArguments {
  std::string rows;
  std::string kind;
  std::string output;
  std::optional<std::string> label;
  std::optional<std::string> schema;
  std::vector<std::string> features;
  std::vector<std::string> ignored;
  std::uint64_t seed = 0;
  unsigned threads = 1;
  std::string scale = "none";

  std::optional<std::size_t> trees;
  std::optional<std::size_t> max_depth;
  std::optional<std::size_t> max_leaves;
  std::optional<std::size_t> min_leaf;
  std::optional<std::size_t> max_features;
  std::string criterion = "gini";
  std::vector<std::string> class_weights;
  bool importance = false;
  std::optional<std::size_t> samples;
  std::optional<double> contamination;
  std::optional<double> c;
  std::optional<double> smoothing;
  std::optional<double> binarize;
  std::optional<std::size_t> neighbours;
  std::optional<std::size_t> clusters;
  std::optional<std::size_t> restarts;
  std::optional<std::size_t> components;
  std::string activation = "identity";
  std::optional<std::size_t> steps;
  std::optional<std::size_t> input_bits;
  std::vector<std::size_t> hidden;
};

struct EvaluateArguments {
  std::string rows;
  std::string label = "label";
  bool json = false;
};

int train_model(const TrainArguments& arguments);
int evaluate(const MappingArguments& mapping, const EvaluateArguments& arguments);

}  // namespace innet::cli
