#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include <innet/io/json/json.hpp>
#include <innet/models/probability.hpp>

/// The members of a model file that say how the scores of trees or of a linear model become
/// probabilities.
namespace innet::detail::native {

/// By the value of Probability.
inline constexpr std::array probability_names{"unstated", "none",        "shares", "softmax",
                                              "sigmoid",  "one_vs_rest", "huber",  "pairwise"};

/// Files before version 3 lack those members. The exporter's `source`, such as "scikit-learn 1.9.1
/// RandomForestClassifier", settles the matter if no parameter of that estimator has a say.
inline Probability probability_from_source(std::string_view source, std::size_t classes) {
  const auto words = split(source.substr(0, 100), ' ');
  if (words.size() != 3 || words[0] != "scikit-learn") return Probability::unstated;
  const auto version = split(words[1], '.');
  const auto number = [&](std::size_t i) {
    return i < version.size() ? parse_number<unsigned>(version[i]).value_or(0) : 0;
  };
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return std::find(names.begin(), names.end(), words[2]) != names.end();
  };
  if (is({"DecisionTreeClassifier", "ExtraTreeClassifier", "RandomForestClassifier",
          "ExtraTreesClassifier"})) {
    return Probability::shares;
  }
  if (is({"IsolationForest", "LinearSVC", "Perceptron", "RidgeClassifier", "RidgeClassifierCV",
          "KMeans", "MiniBatchKMeans"})) {
    return Probability::none;
  }
  // Two classes may have the exponential loss, and until 1.8 logistic regression had `multi_class`.
  const bool is_softmax = is({"HistGradientBoostingClassifier", "LinearDiscriminantAnalysis",
                              "BernoulliNB", "MultinomialNB", "ComplementNB"}) ||
                          (is({"GradientBoostingClassifier"}) && classes > 2) ||
                          (is({"LogisticRegression", "LogisticRegressionCV"}) &&
                           std::pair(number(0), number(1)) >= std::pair(1U, 8U));
  return is_softmax ? Probability::softmax : Probability::unstated;
}

template <class Form>
void read_probability(const JsonView& json, Form& model) {
  if (const auto stated = json.find("probability")) {
    model.probability = static_cast<Probability>(stated->one_of(probability_names));
  } else if (const auto source = json.find("source"); source && source->is_text()) {
    model.probability = probability_from_source(source->as<std::string>(), json["classes"].size());
  }
  if (const auto steepness = json.find("steepness")) model.steepness = steepness->as<double>();
}

template <class Form>
void write_probability(Json& json, const Form& model) {
  if (model.probability == Probability::unstated) return;
  json["probability"] = probability_names.at(static_cast<std::size_t>(model.probability));
  json["steepness"] = model.steepness;
}

}  // namespace innet::detail::native
