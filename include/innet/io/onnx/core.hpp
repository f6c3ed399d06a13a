#pragma once

#include <string>
#include <vector>

#include <innet/io/onnx/values.hpp>
#include <innet/models/tree.hpp>

namespace innet::detail::onnx {

/// What the graph's one model computes: `(trees or weights + bias) / divisor`.
struct Core {
  Columns columns;
  std::vector<Tree<double>> trees{};
  std::vector<double> weights{};  ///< A row for each score, or nothing if it has trees.
  std::vector<double> bias{};     ///< For each score.
  double divisor = 1;
  std::vector<std::string> notes{};
  std::vector<Value> outputs{};  ///< Of its node.
};

}  // namespace innet::detail::onnx
