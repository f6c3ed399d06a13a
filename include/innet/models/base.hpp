#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <innet/core/prediction.hpp>
#include <innet/models/probability.hpp>
#include <innet/models/stairs.hpp>
#include <innet/schema/detail/domain.hpp>
#include <innet/schema/scaling.hpp>

namespace innet {

/// How a linear model's scores become its answer.
enum class LinearRule {
  argmax,  ///< The class with the highest score; of several, the first.
  above,   ///< Class 1 if the one score is above 0.
  /// A score for each pair of classes: (0, 1), (0, 2), ..., (1, 2), ... It votes for the pair's
  /// first if it is above 0, and otherwise for the second. Most votes win; of several, the first.
  pairwise,
  values,  ///< Each score, through the link.
};

/// What every form of model has. A form is plain data that nothing checks until a Model is made of
/// it, so call its functions only on the form that `Model::as` gives.
struct ModelBase {
  Schema schema;
  std::vector<InputSteps> input_steps;  ///< For each feature. It may be left empty.
  std::vector<std::string> classes;     ///< Empty for a regressor.
  /// For each feature, or empty. Only linear and Bayes models may have them.
  std::vector<Stairs> stairs{};

  std::size_t features() const { return schema.features.size(); }

  /// Whether a model that does arithmetic has an answer where this feature is missing.
  bool fills_missing(std::size_t feature) const {
    return feature < stairs.size() && !stairs[feature].missing.empty();
  }

  /// The stair that a value is on. A feature whose first input step rounds is rounded for this too.
  std::span<const double> stair(std::size_t feature, double value) const {
    if (feature >= stairs.size() || stairs[feature].values.empty()) return {};
    const InputSteps& steps = input_steps[feature];
    const bool rounds = !steps.empty() && steps[0].op == InputStep::Op::round_to_f32;
    return stairs[feature].at(rounds ? static_cast<float>(value) : value);
  }

  /// Adds to `scores` the stairs of a row that `finite_inputs` has taken.
  void add_stairs(std::span<const double> row, double* scores) const {
    for (std::size_t f = 0; f < stairs.size(); ++f) {
      const FeatureType& type = schema.features[f].type;
      const auto own = stair(f, type.value(type.key(row[f]).value()));
      for (std::size_t k = 0; k < own.size(); ++k) scores[k] += own[k];
    }
  }

  /// What the model sees of a feature's key.
  double input(std::size_t feature, std::uint64_t key) const {
    return detail::apply_steps(input_steps[feature], schema.features[feature].type.value(key));
  }

  /// What the model sees of a row. Throws Error for a value that its feature cannot have.
  std::vector<double> inputs(std::span<const double> row) const {
    detail::check_row_size(schema, row.size());
    std::vector<double> seen(row.size());
    for (std::size_t f = 0; f < row.size(); ++f) {
      seen[f] = input(f, detail::checked_key(schema.features[f], row[f]));
    }
    return seen;
  }

  /// For the models that do arithmetic on their inputs, and so have no answer for NaN or infinity.
  std::vector<double> finite_inputs(std::span<const double> row) const {
    auto seen = inputs(row);
    for (std::size_t f = 0; f < row.size(); ++f) {
      if (std::isnan(row[f]) && fills_missing(f)) seen[f] = stairs[f].missing_input;
      if (std::isfinite(row[f]) || (fills_missing(f) && std::isfinite(seen[f]))) continue;
      detail::fail("feature ", detail::quote(schema.features[f].name),
                   ": the value is missing or infinite, which this model cannot take");
    }
    return seen;
  }
};

namespace detail {

/// `stair_scores` is the number of scores, in a form that may have stairs.
inline void prepare_base(ModelBase& model, std::size_t stair_scores = 0) {
  validate(model.schema);
  limits::scores.check(model.classes.size());
  if (model.input_steps.size() > model.features()) {
    fail("there are input steps for ", model.input_steps.size(), " features, not ",
         model.features());
  }
  model.input_steps.resize(model.features());
  if (!model.stairs.empty() && (stair_scores == 0 || model.stairs.size() != model.features()))
    fail("stairs are for linear and Bayes models, and there must be some for each feature");
  for (std::size_t f = 0; f < model.features(); ++f) {
    at_place(concat("feature ", quote(model.schema.features[f].name)), [&] {
      validate(model.input_steps[f]);
      if (!model.stairs.empty()) validate(model.stairs[f], stair_scores);
    });
  }
}

/// Checks a form on its way into a Model. This is for forms from outside the library; each of
/// innet's own has a specialization or an overload.
template <class Form>
void prepare(Form& model) {
  prepare_base(model);
  if (model.classes.empty()) fail(Form::name, " has no classes, and must be a classifier");
  std::as_const(model).validate();
}

/// The position of the greatest score; of several, the first.
template <class Scores>
std::uint32_t first_greatest(const Scores& scores) {
  return static_cast<std::uint32_t>(std::max_element(scores.begin(), scores.end()) -
                                    scores.begin());
}

}  // namespace detail
}  // namespace innet
