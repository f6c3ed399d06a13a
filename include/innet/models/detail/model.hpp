#pragma once

#include <concepts>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <innet/models/detail/forms.hpp>

/// <innet/models/model.hpp>, less the forms that need Eigen.
namespace innet {

namespace detail {
struct ModelAccess;
}

/// A trained model that is known to be well formed. It predicts as its source library does.
/// It never changes, so its copies share it.
class Model {
 public:
  /// For loaders and trainers. Throws Error if `form` is malformed or past a limit.
  template <std::derived_from<ModelBase> Form>
  explicit Model(Form form, std::vector<std::string> notes = {})
      : kind_(detail::kind_of<Form>()), notes_(std::move(notes)) {
    detail::prepare(form);
    form_ = std::make_shared<const Form>(std::move(form));
  }

  /// The features, in the order in which a row has them.
  const Schema& schema() const { return form_->schema; }

  /// The names of the classes, by label. Empty for a regressor.
  const std::vector<std::string>& classes() const { return form_->classes; }

  /// What a user should be told of how the file was read, such as a best iteration.
  const std::vector<std::string>& notes() const { return notes_; }

  /// `row` has a value for each feature, NaN if missing. Throws Error for one outside its type,
  /// and for a missing one unless the model is of trees or a binary neural network.
  Prediction predict(std::span<const double> row) const { return kind_.predict(*form_, row); }

 private:
  friend detail::ModelAccess;

  std::shared_ptr<const ModelBase> form_;
  detail::FormKind kind_;
  std::vector<std::string> notes_;
};

namespace detail {

struct ModelAccess {
  static const ModelBase& base(const Model& model) { return *model.form_; }
  static const FormKind& kind(const Model& model) { return model.kind_; }
  static FormView view(const Model& model) { return model.kind_.view(*model.form_); }

  template <class... Wanted>
  static bool holds(const Model& model) {
    return (... || (model.kind_.index == Forms::index_of<Wanted>()));
  }

  /// Null if the model has another form.
  template <class Form>
  static const Form* get(const Model& model) {
    return holds<Form>(model) ? static_cast<const Form*>(model.form_.get()) : nullptr;
  }

  /// Calls `visitor` with the model's own type. It needs <innet/models/model.hpp>.
  template <class Visitor>
  static auto visit(const Model& model, const Visitor& visitor) {
    return Forms::visit(*model.form_, model.kind_.index, visitor);
  }
};

inline const Cascade* as_cascade(const Model& model) { return ModelAccess::get<Cascade>(model); }

inline bool is_of_trees(const Model& model) {
  return ModelAccess::holds<TreeEnsemble<float>, TreeEnsemble<double>>(model);
}

}  // namespace detail

inline std::string Cascade::name_of(std::size_t part) const {
  return part == 0 ? "the first model"
                   : detail::concat("group ", detail::quote(parts[0]->classes()[part - 1]));
}

inline Prediction Cascade::predict(std::span<const double> row) const {
  inputs(row);  // Checks even the features that this row's group does not read.
  const auto group = parts[0]->predict(row_of(0, row)).label;
  return {labels[group][parts[group + 1]->predict(row_of(group + 1, row)).label]};
}

}  // namespace innet
