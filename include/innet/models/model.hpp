#pragma once

#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <innet/models/ensemble.hpp>

namespace innet {

namespace detail {
struct ModelAccess;
}

/// A trained model that is known to be well formed. It predicts as its source library does.
class Model {
 public:
  /// For loaders and trainers. Throws Error if `ensemble` is malformed or past a limit.
  template <class Scalar>
  explicit Model(detail::TreeEnsemble<Scalar> ensemble, std::vector<std::string> notes = {})
      : form_(std::move(ensemble)), notes_(std::move(notes)) {
    detail::validate_and_prune(std::get<detail::TreeEnsemble<Scalar>>(form_));
  }

  const Schema& schema() const {
    return std::visit([](const auto& form) -> const Schema& { return form.schema; }, form_);
  }

  /// The names of the classes, by label. Empty for a regressor.
  const std::vector<std::string>& classes() const {
    return std::visit(
        [](const auto& form) -> const std::vector<std::string>& { return form.classes; }, form_);
  }

  /// What a user should be told of how the file was read, such as a best iteration.
  const std::vector<std::string>& notes() const { return notes_; }

  /// `row` has a value for each feature, NaN if missing. Throws Error for one outside its type.
  Prediction predict(std::span<const double> row) const {
    return std::visit([&](const auto& form) { return form.answer(form.sums(row)); }, form_);
  }

 private:
  friend detail::ModelAccess;

  std::variant<detail::TreeEnsemble<float>, detail::TreeEnsemble<double>> form_;
  std::vector<std::string> notes_;
};

namespace detail {

struct ModelAccess {
  /// Calls `visitor` with the model's own type.
  template <class Visitor>
  static auto visit(const Model& model, const Visitor& visitor) {
    return std::visit(visitor, model.form_);
  }
};

}  // namespace detail
}  // namespace innet
