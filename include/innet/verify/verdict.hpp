#pragma once

#include <optional>
#include <string>
#include <vector>

#include <boost/multiprecision/cpp_int.hpp>

#include <innet/core/prediction.hpp>

namespace innet {

/// An input on which the tables are wrong, and how many there are like it.
struct Counterexample {
  /// What `count` counts.
  enum class Counted {
    answers,       ///< Exactly the inputs whose answer is wrong.
    table_scores,  ///< Exactly the inputs on which one table differs from its tree.
    some_answers,  ///< Inputs whose answer is wrong. There may be more.
  };

  std::vector<double> row;
  Prediction model;
  Prediction pipeline;  ///< With table_scores, the label may be the model's all the same.
  boost::multiprecision::cpp_int count;
  Counted counted = Counted::answers;
};

/// How many of some inputs get another answer from the tables than from the model.
struct Share {
  std::size_t different = 0;
  std::size_t tried = 0;
};

struct Verdict {
  enum class Status {
    exact,           ///< The same answer on every input.
    within_epsilon,  ///< Scores are within epsilon, so labels differ only where two are that close.
    differs,         ///< There is a counterexample.
    unproved,        ///< Neither could be shown.
  };

  Status status = Status::unproved;
  /// The proved bound, against the model's scores as exact sums.
  double epsilon = 0;
  /// The most that the source library's own floating-point sums can add to epsilon.
  double source_rounding = 0;
  std::optional<Counterexample> counterexample{};
  std::string reason{};      ///< Why the proof failed, where more is known than the counterexample.
  unsigned domain_bits = 0;  ///< The types have 2 to this power inputs, which ranges may narrow.
  /// Of inputs drawn evenly from the domain, where neither a proof nor a count could be had.
  std::optional<Share> drawn{};
  std::optional<Share> sample{};  ///< Of the rows that were given, if any.
  /// Of the same rows, those whose answer q3.13 features change, if the schema has any.
  std::optional<Share> q3_13{};
  /// The features whose range is narrower in the tables than in the model. The verdict is only of
  /// values within it.
  std::vector<std::size_t> narrowed{};
  /// If the pipeline has a confidence and is equivalent: for every whole percent t, "confidence is
  /// at least t" is "the winning class's probability is at least t / 100", wherever that
  /// probability is further than this from t / 100. It is 0 if they always agree.
  std::optional<double> confidence_epsilon{};
  /// The most that the source library's own floating-point sums can add to that.
  double confidence_rounding = 0;

  bool equivalent() const { return status == Status::exact || status == Status::within_epsilon; }
};

}  // namespace innet
