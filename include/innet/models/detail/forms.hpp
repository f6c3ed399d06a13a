#pragma once

#include <concepts>
#include <cstddef>
#include <span>
#include <string_view>

#include <innet/models/detail/cascade.hpp>
#include <innet/models/detail/view.hpp>
#include <innet/models/ensemble.hpp>

/// How a Model holds any of its forms. A std::variant would need them all defined, and every file
/// that only maps a model would then compile Eigen.
namespace innet {

struct Neighbours;
struct BinaryNetwork;

namespace detail {

template <class First, class... Rest>
struct FormList {
  template <class Form>
  static constexpr std::size_t index_of() {
    if constexpr (std::same_as<Form, First>) {
      return 0;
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

/// What can be asked of a form whose type is not known, or not defined.
struct FormKind {
  std::size_t index;  ///< Among Forms.
  std::string_view name;
  Prediction (*predict)(const ModelBase&, std::span<const double>);
  FormView (*view)(const ModelBase&);
};

template <class Form>
FormKind kind_of() {
  return {Forms::index_of<Form>(), Form::name,
          [](const ModelBase& form, std::span<const double> row) {
            return static_cast<const Form&>(form).predict(row);
          },
          [](const ModelBase& form) { return view_of(static_cast<const Form&>(form)); }};
}

template <class Form>
concept TreeForm = requires(const Form& form) {
  form.trees;
};

}  // namespace detail
}  // namespace innet
