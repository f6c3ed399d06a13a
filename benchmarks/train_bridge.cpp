// Lets trainers.py run innet's trainers on the very arrays that it gives scikit-learn.
#include <chrono>
#include <string_view>

#include <innet/train/autoencoder.hpp>
#include <innet/train/bayes.hpp>
#include <innet/train/boost.hpp>
#include <innet/train/isolation.hpp>
#include <innet/train/kmeans.hpp>
#include <innet/train/neighbours.hpp>
#include <innet/train/network.hpp>
#include <innet/train/pca.hpp>
#include <innet/train/svm.hpp>
#include <innet/train/trees.hpp>

/// trainers.py has the same fields.
struct TrainSettings {
  const char* kind;
  std::size_t size;  ///< The number of trees, clusters or components.
  std::size_t depth;
  std::size_t leaves;
  bool entropy;
  bool balanced;
  bool standard;
};

namespace {

innet::Model train_as_set(const innet::Dataset& data, const TrainSettings& set,
                          const innet::train::Run& run) {
  using namespace innet::train;
  const std::string_view kind = set.kind;
  const Scale scale = set.standard ? Scale::standard : Scale::none;
  const TreeOptions cart{.max_depth = set.depth,
                         .max_leaves = set.leaves,
                         .criterion = set.entropy ? Criterion::entropy : Criterion::gini,
                         .balanced = set.balanced};
  if (kind == "tree") return tree(data, cart, run);
  if (kind == "forest") return forest(data, {set.size, cart}, run);
  if (kind == "boost") return boosting(data, {.trees = set.size}, run);
  if (kind == "isolation") return isolation_forest(data, {.trees = set.size}, run);
  if (kind == "svm") return linear_svm(data, {.scale = scale}, run);
  if (kind == "bayes") return gaussian_bayes(data, {.scale = scale});
  if (kind == "bernoulli") return bernoulli_bayes(data, {.scale = scale});
  if (kind == "knn") return neighbours(data, {.scale = scale});
  if (kind == "kmeans") return kmeans(data, {set.size, 1, scale}, run);
  if (kind == "pca") return pca(data, {set.size, scale}, run);
  if (kind == "autoencoder")
    return autoencoder(data, {.components = set.size, .scale = scale}, run);
  return binary_network(data, {}, run);
}

}  // namespace

extern "C" {

/// Every feature is an f32. `seconds` counts all from the arrays to the model.
innet::Model* train_fit(const TrainSettings* settings, std::uint64_t seed, const double* values,
                        const std::uint32_t* labels, Eigen::Index rows, Eigen::Index features,
                        double* seconds) {
  const auto start = std::chrono::steady_clock::now();
  innet::Schema schema;
  for (Eigen::Index f = 0; f < features; ++f) schema.features.push_back({std::to_string(f)});
  const innet::Dataset data(schema, innet::detail::Matrix::Map(values, rows, features),
                            std::span(labels, labels + rows));
  auto* model = new innet::Model(train_as_set(data, *settings, {.seed = seed}));
  *seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return model;
}

/// Writes each row's values or, for a classifier, its label.
void train_predict(const innet::Model* model, const double* values, std::size_t rows, double* out) {
  const auto features = model->schema().features.size();
  for (std::size_t r = 0; r < rows; ++r) {
    const auto prediction = model->predict({values + r * features, features});
    if (prediction.values.empty()) *out++ = prediction.label;
    for (const double value : prediction.values) *out++ = value;
  }
}

void train_free(const innet::Model* model) { delete model; }
}
