#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include <innet/models/detail/additive.hpp>
#include <innet/models/ensemble.hpp>

/// How a Model holds any of its forms. A std::variant would need them all defined, and every file
/// that only maps a model would then compile Eigen.
namespace innet {

struct Neighbours;
struct BinaryNetwork;
struct Cascade;

namespace detail {

struct LayerView {
  std::span<const std::uint8_t> weights;  ///< Neuron after neuron.
  std::span<const int> bias;
};

/// The numbers of a form that keeps them in Eigen's types, for the mappers to read without Eigen.
/// What the form lacks is empty. It points into the form.
struct FormView {
  std::optional<Additive> terms{};
  std::span<const double> points{};                   ///< Centres or neighbours, one after another.
  std::span<const std::vector<double>> thresholds{};  ///< These two are a binary network's.
  std::vector<LayerView> layers{};
};

/// For trees and cascades. Each other form has a specialization.
template <class Form>
FormView view_of(const Form& /*form*/) {
  return {};
}

template <class First, class... Rest>
struct FormList {
  static constexpr std::size_t size = 1 + sizeof...(Rest);

  /// `size` for a form that is not in the list.
  template <class Form>
  static constexpr std::size_t index_of() {
    if constexpr (std::same_as<Form, First> || size == 1) {
      return std::same_as<Form, First> ? 0 : 1;
    } else {
      return 1 + FormList<Rest...>::template index_of<Form>();
    }
  }

  template <class Visitor>
  static auto visit(const ModelBase& form, [[maybe_unused]] std::size_t index,
                    const Visitor& visitor) {
    if constexpr (sizeof...(Rest) > 0) {
      if (index > 0) return FormList<Rest...>::visit(form, index - 1, visitor);
    }
    return visitor(static_cast<const First&>(form));
  }
};

using Forms = FormList<TreeEnsemble<float>, TreeEnsemble<double>, LinearModel, GaussianBayes,
                       KMeans, Neighbours, BinaryNetwork, Cascade>;

template <class Form>
concept OwnForm = (Forms::index_of<Form>() != Forms::size);

/// What a Model needs of its form, as functions that work where the form's type is not defined.
struct FormKind {
  std::size_t index;  ///< Among Forms.
  const std::type_info* type;
  std::string_view name;
  Prediction (*predict)(const ModelBase&, std::span<const double>);
  FormView (*view)(const ModelBase&);
  std::string (*lack_of_probabilities)(const ModelBase&);  ///< Empty if there is none.
  std::vector<double> (*probabilities)(const ModelBase&, std::span<const double>);
};

template <class Form>
concept ProbabilityForm = OwnForm<Form> && requires(const Form& form, std::span<const double> row) {
  form.probabilities(row);
};

template <class Form>
std::string lack_of_probabilities(const ModelBase& base) {
  [[maybe_unused]] const auto& form = static_cast<const Form&>(base);
  if (base.classes.empty()) return "it gives values, not classes";
  if constexpr (!ProbabilityForm<Form>) {
    return concat(Form::name, " gives only a label");
  } else if constexpr (requires { form.lack_of_probabilities(); }) {
    return form.lack_of_probabilities();
  } else {
    return {};
  }
}

template <class Form>
std::vector<double> probabilities_of([[maybe_unused]] const ModelBase& form,
                                     [[maybe_unused]] std::span<const double> row) {
  if constexpr (ProbabilityForm<Form>) return static_cast<const Form&>(form).probabilities(row);
  return {};
}

template <class Form>
FormKind kind_of() {
  return {Forms::index_of<Form>(),
          &typeid(Form),
          Form::name,
          [](const ModelBase& form, std::span<const double> row) {
            auto answer = static_cast<const Form&>(form).predict(row);
            if (!OwnForm<Form> && answer.label >= form.classes.size()) {
              fail(Form::name, " predicts ", answer.label, ", but has ", form.classes.size(),
                   " classes");
            }
            return answer;
          },
          [](const ModelBase& form) { return view_of(static_cast<const Form&>(form)); },
          lack_of_probabilities<Form>,
          probabilities_of<Form>};
}

template <class Form>
concept TreeForm = requires(const Form& form) {
  form.trees;
};

}  // namespace detail
}  // namespace innet
