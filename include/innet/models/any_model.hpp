#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <innet/models/detail/forms.hpp>
#include <innet/schema/schema.hpp>

/// The part of <innet/models/model.hpp> that needs no Eigen: Model, with trees and cascades.
namespace innet {

namespace detail {
struct ModelAccess;
}

/// A classifier of a kind that innet does not know. `validate` throws Error if it is malformed.
/// It can be verified and can join a cascade, but its author maps it and saves it.
template <class Form>
concept OutsideForm = std::derived_from<Form, ModelBase> &&
    requires(const Form& form, std::span<const double> row) {
  { Form::name } -> std::convertible_to<std::string_view>;
  { form.predict(row) } -> std::same_as<Prediction>;
  form.validate();
};

/// What a Model can hold: TreeEnsemble<float> or <double>, LinearModel, GaussianBayes, KMeans,
/// Neighbours, BinaryNetwork, Cascade, or an OutsideForm.
template <class Form>
concept ModelForm = detail::OwnForm<Form> || OutsideForm<Form>;

/// A trained model that is known to be well formed. It predicts as its source library does.
/// It never changes, so its copies share it.
class Model {
 public:
  /// Every loader and trainer comes through here. Throws Error if `form` is malformed or past a
  /// limit.
  template <ModelForm Form>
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

  /// Whether its library has `predict_proba` for it, and the model says how that is computed.
  bool has_probabilities() const { return kind_.lack_of_probabilities(*form_).empty(); }

  /// Throws an Error that names the cause, unless it has probabilities.
  void check_probabilities() const {
    const auto cause = kind_.lack_of_probabilities(*form_);
    if (!cause.empty()) detail::fail("the model has no probabilities: ", cause);
  }

  /// The probability of each class. It throws Error as `predict` and `check_probabilities` do.
  std::vector<double> probabilities(std::span<const double> row) const {
    check_probabilities();
    return kind_.probabilities(*form_, row);
  }

  /// The name of its form, such as "a linear model".
  std::string_view kind() const { return kind_.name; }

  /// Whether its form is one of `Wanted`.
  template <ModelForm... Wanted>
  bool is() const {
    return (... || is_one<Wanted>());
  }

  /// Its form, which lives as long as any copy of the model. Throws Error if it has another.
  template <ModelForm Form>
  const Form& as() const {
    if (!is<Form>())
      detail::fail("the model is ", kind(), ", and not of the type that was asked for");
    return static_cast<const Form&>(*form_);
  }

 private:
  friend detail::ModelAccess;

  template <class Form>
  bool is_one() const {
    if constexpr (detail::OwnForm<Form>) {  // It need not be defined, as `typeid` would require.
      return kind_.index == detail::Forms::index_of<Form>();
    } else {
      return *kind_.type == typeid(Form);
    }
  }

  std::shared_ptr<const ModelBase> form_;
  detail::FormKind kind_;
  std::vector<std::string> notes_;
};

/// Classifiers in two levels, each of which may be a cascade itself. `innet::cascade` makes one.
struct Cascade : ModelBase {
  static constexpr std::string_view name = "a cascade";

  /// The model that picks the group, and then each group's own.
  std::vector<std::shared_ptr<const Model>> parts;
  /// For each group, the cascade's label for each label of its model.
  std::vector<std::vector<std::uint32_t>> labels;
  /// For each part, where its features are among the cascade's.
  std::vector<std::vector<std::uint32_t>> columns;

  std::vector<double> row_of(std::size_t part, std::span<const double> row) const {
    std::vector<double> own;
    for (const auto column : columns[part]) own.push_back(row[column]);
    return own;
  }

  /// The features of `part`, out of a schema for the whole cascade.
  Schema schema_of(std::size_t part, const Schema& whole) const {
    Schema own{{}, whole.named};
    own.typed = whole.typed;
    own.state = whole.state;
    for (const auto column : columns[part]) own.features.push_back(whole.features[column]);
    return own;
  }

  std::string name_of(std::size_t part) const {
    return part == 0 ? "the first model"
                     : detail::concat("group ", detail::quote(parts[0]->classes()[part - 1]));
  }

  Prediction predict(std::span<const double> row) const {
    inputs(row);  // Checks even the features that this row's group does not read.
    const auto group = parts[0]->predict(row_of(0, row)).label;
    return {labels[group][parts[group + 1]->predict(row_of(group + 1, row)).label]};
  }

  /// A model of one class needs none of its own.
  std::string lack_of_probabilities() const;

  /// That of a class's group, times that of the class within it. `of_part(p)` gives a model's.
  template <class OfPart>
  std::vector<double> joint_probabilities(const OfPart& of_part) const {
    const auto own = [&](std::size_t p) {
      return parts[p]->classes().size() == 1 ? std::vector<double>{1} : of_part(p);
    };
    std::vector<double> joint(classes.size());
    const auto groups = own(0);
    for (std::size_t g = 0; g < labels.size(); ++g) {
      const auto within = own(g + 1);
      for (std::size_t k = 0; k < within.size(); ++k) joint[labels[g][k]] = groups[g] * within[k];
    }
    return joint;
  }

  std::vector<double> probabilities(std::span<const double> row) const {
    inputs(row);
    return joint_probabilities(
        [&](std::size_t p) { return parts[p]->probabilities(row_of(p, row)); });
  }
};

namespace detail {

struct ModelAccess {
  static const ModelBase& base(const Model& model) { return *model.form_; }
  static FormView view(const Model& model) { return model.kind_.view(*model.form_); }
  static std::string lack_of_probabilities(const Model& model) {
    return model.kind_.lack_of_probabilities(*model.form_);
  }

  /// Null if the model has another form.
  template <class Form>
  static const Form* get(const Model& model) {
    return model.is<Form>() ? static_cast<const Form*>(model.form_.get()) : nullptr;
  }

  static bool is_outside(const Model& model) { return model.kind_.index == Forms::size; }

  /// Throws Error for an OutsideForm, whose parameters innet cannot read.
  static void check_own(const Model& model) {
    if (!is_outside(model)) return;
    fail("innet does not know the inside of ", model.kind(),
         ", so this needs code of your own, such as MapOptions::mapper");
  }

  /// Calls `visitor` with the model's form, as its own type. It needs <innet/models/model.hpp>.
  template <class Visitor>
  static auto visit(const Model& model, const Visitor& visitor) {
    check_own(model);
    return Forms::visit(*model.form_, model.kind_.index, visitor);
  }

  /// The same, but it takes an OutsideForm too, and passes it as a ModelBase.
  template <class Visitor>
  static auto visit_any(const Model& model, const Visitor& visitor) {
    return is_outside(model) ? visitor(*model.form_) : visit(model, visitor);
  }
};

inline const Cascade* as_cascade(const Model& model) { return ModelAccess::get<Cascade>(model); }

inline bool is_of_trees(const Model& model) {
  return model.is<TreeEnsemble<float>, TreeEnsemble<double>>();
}

/// Nothing unless the model's probabilities come from scores that tables add up.
inline std::optional<Calibration> calibration_of(const Model& model) {
  if (const auto* form = ModelAccess::get<TreeEnsemble<float>>(model)) return form->calibration();
  if (const auto* form = ModelAccess::get<TreeEnsemble<double>>(model)) return form->calibration();
  const auto terms = ModelAccess::view(model).terms;
  return terms ? std::optional(terms->calibration) : std::nullopt;
}

inline std::size_t cascade_levels(const Model& model) {
  std::size_t below = 0;
  if (const auto* form = as_cascade(model)) {
    for (const auto& part : form->parts) below = std::max(below, cascade_levels(*part));
  }
  return below + 1;
}

/// `innet::cascade` has better messages for its own arguments. This is for a Cascade made by hand.
template <>
inline void prepare(Cascade& form) {
  prepare_base(form);
  const auto groups = form.labels.size();
  if (groups == 0 || form.parts.size() != groups + 1 || form.columns.size() != groups + 1) {
    fail("a cascade has a first model and one for each group, and columns for each of those");
  }
  std::vector<unsigned> uses(form.classes.size());
  for (std::size_t p = 0; p <= groups; ++p) {
    const Model* const part = form.parts[p].get();
    const auto classes = p == 0 ? groups : form.labels[p - 1].size();
    bool fits = part != nullptr && classes > 0 && part->classes().size() == classes;
    for (const auto column : form.columns[p]) fits = fits && column < form.features();
    if (!fits || !same_features(form.schema_of(p, form.schema), part->schema())) {
      fail("part ", p, " of the cascade does not have the classes and features that it is given");
    }
    limits::cascade_levels.check(cascade_levels(*part) + 1);
  }
  for (const auto& labels : form.labels) {
    for (const auto label : labels) {
      if (label >= uses.size() || uses[label]++ > 0)
        fail("label ", label, " is no class, or is used twice");
    }
  }
  for (const auto& steps : form.input_steps) {
    if (!steps.empty()) fail("a cascade has no input steps of its own");
  }
}

}  // namespace detail

inline std::string Cascade::lack_of_probabilities() const {
  for (std::size_t p = 0; p < parts.size(); ++p) {
    const auto cause = detail::ModelAccess::lack_of_probabilities(*parts[p]);
    if (!cause.empty() && parts[p]->classes().size() > 1) return name_of(p) + ": " + cause;
  }
  return {};
}

}  // namespace innet
