#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace innet::train {

/// How a trainer runs. Of these, only the seed changes the model.
struct Run {
  std::uint64_t seed = 0;
  unsigned threads = 1;  ///< For forests, searches, the SVM and k-means.
  /// Called now and then, on the caller's thread, with the share of the work that is done.
  /// It may throw, to stop the training.
  std::function<void(double)> progress{};
};

/// A scaler that is fitted to the rows, and kept in the model.
enum class Scale {
  none,
  standard,  ///< To mean 0 and variance 1.
  minmax,    ///< To the range 0 to 1, with later values clipped to it.
};

/// The impurity that a split decreases.
enum class Criterion { gini, entropy };

/// For `tree`, and for each tree of a forest.
struct TreeOptions {
  std::size_t max_depth = 10;  ///< 0 is no limit.
  std::size_t max_leaves = 0;  ///< 0 is no limit. The splits with the greatest gain are made first.
  std::size_t min_leaf = 1;    ///< The fewest rows in a leaf.
  /// How many features each split draws to choose from. 0 is all of them for a tree, and their
  /// square root for a forest.
  std::size_t max_features = 0;
  Criterion criterion = Criterion::gini;
  bool balanced = false;  ///< Weighs each class by the inverse of its share of the rows.
  std::map<std::string, double> class_weights{};  ///< Further factors, by class. Others have 1.
};

/// For `forest`.
struct ForestOptions {
  std::size_t trees = 10;
  TreeOptions tree{};
};

/// For `boost`.
struct BoostOptions {
  std::size_t trees = 60;
  std::size_t max_leaves = 62;  ///< In XDP, a tree of up to 62 is one word for each feature.
  std::size_t max_depth = 0;    ///< 0 is no limit.
  std::size_t min_leaf = 4;     ///< The fewest rows in a leaf.
  double learning_rate = 0.3;   ///< The share of its Newton step that each leaf takes.
  bool balanced = false;        ///< This and the next are as in TreeOptions.
  std::map<std::string, double> class_weights{};
};

}  // namespace innet::train
