#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <innet/core/prediction.hpp>
#include <innet/models/probability.hpp>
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

  std::size_t features() const { return schema.features.size(); }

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
      if (std::isfinite(row[f])) continue;
      detail::fail("feature ", detail::quote(schema.features[f].name),
                   ": the value is missing or infinite, which this model cannot take");
    }
    return seen;
  }
};

namespace detail {

inline void prepare_base(ModelBase& model) {
  validate(model.schema);
  limits::scores.check(model.classes.size());
  if (model.input_steps.size() > model.features()) {
    fail("there are input steps for ", model.input_steps.size(), " features, not ",
         model.features());
  }
  model.input_steps.resize(model.features());
  for (std::size_t f = 0; f < model.features(); ++f) {
    at_place(concat("feature ", quote(model.schema.features[f].name)),
             [&] { validate(model.input_steps[f]); });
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
