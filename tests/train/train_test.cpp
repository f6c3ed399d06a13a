#include <functional>
#include <limits>
#include <thread>

#include <innet/train/autoencoder.hpp>
#include <innet/train/bayes.hpp>
#include <innet/train/isolation.hpp>
#include <innet/train/kmeans.hpp>
#include <innet/train/neighbours.hpp>
#include <innet/train/network.hpp>
#include <innet/train/pca.hpp>
#include <innet/train/svm.hpp>
#include <innet/train/trees.hpp>

#include "support/catch.hpp"

using namespace innet;

namespace {

namespace training = detail::training;
using Trainer = std::function<Model(const Dataset&, const train::Run&)>;

/// Three overlapping classes in three features.
Dataset noisy_classes(std::uint64_t seed, Eigen::Index size = 150) {
  training::Random random(seed);
  Eigen::MatrixXd rows(size, 3);
  std::vector<int> labels;
  for (Eigen::Index r = 0; r < size; ++r) {
    for (Eigen::Index f = 0; f < 3; ++f) rows(r, f) = 2 * random.uniform() + (r % 3 == f ? 1 : 0);
    labels.push_back(static_cast<int>(r % 3));
  }
  return {{{{"a"}, {"b"}, {"c"}}}, rows, labels};
}

Dataset one_column(const char* type, const std::vector<double>& values,
                   const std::vector<int>& labels) {
  return {{{{"x", FeatureType(type)}}},
          Eigen::MatrixXd::Map(values.data(), std::ssize(values), 1),
          labels};
}

/// Each row's label, and its values if it has any.
std::vector<double> outputs_on(const Model& model, const Dataset& data) {
  std::vector<double> outputs;
  for (std::size_t r = 0; r < data.size(); ++r) {
    const auto [label, values, confidence] = model.predict(data.row(r));
    outputs.push_back(label);
    outputs.insert(outputs.end(), values.begin(), values.end());
  }
  return outputs;
}

bool fits_every_row(const Model& model, const Dataset& data) {
  return outputs_on(model, data) == std::vector<double>(data.labels().begin(), data.labels().end());
}

template <class Form>
Form trained_form(const Model& model) {
  return detail::ModelAccess::visit(model, [](const auto& form) {
    if constexpr (std::is_same_v<decltype(form), const Form&>) {
      return form;
    } else {
      return Form{};
    }
  });
}

const std::vector<Trainer>& random_trainers() {
  static const std::vector<Trainer> trainers{
      [](auto& data, auto& run) { return train::forest(data, {5}, run); },
      [](auto& data, auto& run) {
        return train::isolation_forest(data, {5, 32}, run);
      },
      [](auto& data, auto& run) {
        return train::kmeans(data, {5, 3}, run);
      },
      [](auto& data, auto& run) { return train::autoencoder(data, {.steps = 20}, run); },
      [](auto& data, auto& run) {
        return train::binary_network(data, {8, {8}, 20}, run);
      },
  };
  return trainers;
}

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();
constexpr double endless = std::numeric_limits<double>::infinity();

}  // namespace

TEST_CASE("the trainers' own generator and functions agree with their references") {
  // SplitMix64's first outputs from the state 0, which the seed 0 gives.
  training::Random random(0);
  REQUIRE(random.next() == 0xe220'a839'7b1d'cdaf);
  REQUIRE(random.next() == 0x6e78'9e6a'a1b9'65f4);
  for (int i = 0; i < 1000; ++i) {
    const double x = (random.uniform() - 0.5) * (i % 2 == 0 ? 4 : 1000);
    REQUIRE(std::abs(training::portable_exp(x) / std::exp(x) - 1) < 1e-12);
    REQUIRE(std::abs(training::portable_log(std::exp(x)) - x) < 1e-15 * (1 + std::abs(x)));
  }
}

TEST_CASE("a model depends on its seed, and not on the threads") {
  const Dataset data = noisy_classes(1);
  const Dataset fresh = noisy_classes(2);
  for (const auto& trainer : random_trainers()) {
    const auto first = outputs_on(trainer(data, {7}), fresh);
    REQUIRE(outputs_on(trainer(data, {7, 3}), fresh) == first);
    REQUIRE(outputs_on(trainer(data, {8}), fresh) != first);
  }
  REQUIRE(trained_form<LinearModel>(train::linear_svm(data, {}, {0, 3})).weights ==
          trained_form<LinearModel>(train::linear_svm(data)).weights);
}

TEST_CASE("progress rises to 1 on the caller's thread, and may stop the training") {
  const Dataset data = noisy_classes(1);
  const auto caller = std::this_thread::get_id();
  for (const auto& trainer : random_trainers()) {
    std::vector<double> seen;
    trainer(data, {0, 2, [&](double done) {
                     seen.push_back(std::this_thread::get_id() == caller ? done : 2);
                   }});
    REQUIRE(std::is_sorted(seen.begin(), seen.end()));
    REQUIRE(seen.back() == 1);
    REQUIRE_THROWS_WITH(trainer(data, {0, 2, [](double) { throw Error("stop"); }}), "stop");
  }
}

TEST_CASE("trees and the network tell apart large integers, infinities and missing values") {
  for (const Dataset& data : {
           one_column("u32", {16777216, 16777217, 4294967294, 4294967295}, {0, 1, 0, 1}),
           one_column("i32", {-2147483648.0, -2147483647, 0, 2147483647}, {0, 1, 0, 1}),
           one_column("f32", {-endless, -3e38, 0, -0.0, 1e-45, endless}, {0, 1, 0, 0, 1, 0}),
           one_column("f32", {-3e38, endless, no_value}, {0, 1, 2}),
           one_column("f32", {1, 2, no_value, -no_value}, {0, 1, 1, 1}),
           one_column("f32", {1, 2, no_value}, {0, 1, 0}),
           one_column("f32", {5, 5, no_value}, {0, 0, 1}),
       }) {
    CAPTURE(data.rows());
    REQUIRE(fits_every_row(train::tree(data), data));
    REQUIRE(fits_every_row(train::binary_network(data, {8, {15}, 300}), data));
  }
}

TEST_CASE("an isolation forest finds the row that is far away, or missing") {
  for (const double odd : {100.0, endless, no_value}) {
    std::vector<double> values(40, 1);
    values[7] = odd;
    const Dataset data = one_column("f32", values, {});
    std::vector<double> inliers(40, 1);
    inliers[7] = 0;
    REQUIRE(outputs_on(train::isolation_forest(data, {10}), data) == inliers);
  }
  const Dataset data = noisy_classes(1);
  const auto answers = outputs_on(train::isolation_forest(data, {20, 64, 0.1}), data);
  REQUIRE(std::count(answers.begin(), answers.end(), 0) == 15);
}

TEST_CASE("the trainers that do arithmetic refuse a value that is missing or infinite") {
  for (const double bad : {no_value, -endless}) {
    const Dataset data = one_column("f32", {1, 2, bad, 4, 5}, {0, 1, 0, 1, 0});
    const auto place = says("row 2 (from 0): feature \"x\"");
    REQUIRE_THROWS_WITH(train::linear_svm(data), place);
    REQUIRE_THROWS_WITH(train::gaussian_bayes(data), place);
    REQUIRE_THROWS_WITH(train::bernoulli_bayes(data), place);
    REQUIRE_THROWS_WITH(train::neighbours(data), place);
    REQUIRE_THROWS_WITH(train::kmeans(data), place);
    REQUIRE_THROWS_WITH(train::pca(data, {1}), place);
    REQUIRE_THROWS_WITH(train::autoencoder(data, {1}), place);
  }
}

TEST_CASE("a tree keeps to its limits and its class weights") {
  const Dataset data = noisy_classes(3);
  const auto nodes = [&](const train::TreeOptions& options) {
    const Model model = train::tree(data, options);
    return trained_form<TreeEnsemble<double>>(model).trees.at(0).nodes.size();
  };
  REQUIRE(fits_every_row(train::tree(data, {0}), data));
  REQUIRE(nodes({1}) == 3);
  REQUIRE(nodes({0, 6}) == 11);
  REQUIRE(nodes({0, 0, 75}) == 3);
  REQUIRE(nodes({0, 0, 76}) == 1);

  const Dataset mixed = one_column("u8", {1, 1, 1}, {0, 0, 1});
  REQUIRE(train::tree(mixed).predict(mixed.row(0)).label == 0);
  REQUIRE(train::tree(mixed, {.class_weights = {{"1.0", 3}}}).predict(mixed.row(0)).label == 1);
  REQUIRE_THROWS_WITH(train::tree(mixed, {.class_weights = {{"2", 3}}}), says("no row has"));
  REQUIRE_THROWS_WITH(train::tree(mixed, {.class_weights = {{"1", 0}}}), says("class \"1\""));
}

TEST_CASE("a projection knows its spread, and a min-max scaler clips") {
  const Dataset data = one_column("u8", {10, 20}, {});
  const auto form = trained_form<LinearModel>(train::pca(data, {1}));
  REQUIRE(std::abs(form.scale - 5) < 1e-12);
  const auto encoder = trained_form<LinearModel>(train::autoencoder(data, {1, {}, 5}));
  REQUIRE(std::abs(encoder.scale - 5 * std::abs(encoder.weights(0, 0))) < 1e-12);
  const Model clipped = train::pca(data, {1, train::Scale::minmax});
  REQUIRE(outputs_on(clipped, one_column("u8", {0, 15, 255}, {})) ==
          std::vector<double>{0, -0.5, 0, 0, 0, 0.5});
}

TEST_CASE("rows that leave nothing to learn are refused") {
  const Dataset flat = one_column("u8", {1, 1}, {0, 1});
  REQUIRE_THROWS_WITH(train::tree(one_column("u8", {1, 2}, {})), says("no labels"));
  REQUIRE_THROWS_WITH(train::linear_svm(one_column("u8", {1, 2}, {4, 4})), says("two classes"));
  REQUIRE_THROWS_WITH(train::kmeans(flat, {2}), says("distinct rows"));
  REQUIRE_THROWS_WITH(train::gaussian_bayes(flat), says("constant"));
  REQUIRE_THROWS_WITH(train::pca(flat, {1}), says("constant"));
  REQUIRE_THROWS_WITH(train::autoencoder(flat, {1}), says("constant"));
  REQUIRE_THROWS_WITH(train::binary_network(flat), says("constant"));
}
