#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <innet/models/detail/eigen.hpp>
#include <innet/models/detail/forms.hpp>

namespace innet {

/// The class is the nearest centre; of several, the first.
struct KMeans : ModelBase {
  static constexpr std::string_view name = "k-means";

  detail::Matrix centres;  ///< A row for each class.

  /// Minus the squared distance to each centre, without the row's own square, which all share.
  detail::Vector scores(std::span<const double> row) const {
    const detail::Vector products = detail::times(centres, finite_inputs(row));
    return detail::vector_of(classes.size(), [&](std::size_t k) {
      const auto centre = detail::row_at(centres, k);
      const auto square = [&](std::size_t f) { return detail::squared(centre[f]); };
      return 2 * detail::values_of(products)[k] - detail::vector_of(features(), square).sum();
    });
  }

  Prediction predict(std::span<const double> row) const {
    return {detail::first_greatest(detail::values_of(scores(row)))};
  }
};

namespace detail {

template <>
inline void prepare(KMeans& model) {
  prepare_base(model);
  if (model.classes.empty()) fail("the model has no clusters");
  check_parameters("centres", model.centres, model.classes.size(), model.features());
}

template <>
inline FormView view_of(const KMeans& model) {
  Additive out{model, std::vector<Real>(model.classes.size())};
  out.terms.resize(model.features());
  const auto first = row_at(model.centres, 0);
  double furthest = 0;
  for (std::size_t k = 0; k < out.scores(); ++k) {
    const auto own = row_at(model.centres, k);
    double distance = 0;
    for (std::size_t f = 0; f < own.size(); ++f) {
      const Real centre = own[f];
      out.bias[k] -= (centre - first[f]) * (centre + first[f]);
      out.terms[f].push_back({2 * centre});
      distance += squared(own[f] - first[f]);
    }
    furthest = std::max(furthest, distance);
  }
  subtract_first_score(out);
  if (furthest > 0) out.scale = furthest;
  return {std::move(out), values_of(model.centres)};
}

}  // namespace detail
}  // namespace innet
