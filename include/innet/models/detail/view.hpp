#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <innet/models/detail/additive.hpp>

namespace innet::detail {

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

}  // namespace innet::detail
