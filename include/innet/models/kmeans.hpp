#pragma once

#include <span>

#include <innet/models/detail/base.hpp>
#include <innet/models/detail/eigen.hpp>

namespace innet::detail {

/// The class is the nearest centre; of several, the first.
struct KMeans : ModelBase {
  static constexpr std::string_view name = "k-means";

  Matrix centres;  ///< A row for each class.

  /// Minus the squared distance to each centre, less the inputs' own square, which all share.
  Vector scores(std::span<const double> row) const {
    return 2 * (centres * Vector::Map(finite_inputs(row).data(), centres.cols())) -
           centres.rowwise().squaredNorm();
  }

  Prediction predict(std::span<const double> row) const { return {first_greatest(scores(row))}; }
};

inline void prepare(KMeans& model) {
  prepare_base(model);
  if (model.classes.empty()) fail("the model has no clusters");
  check_parameters("centres", model.centres, model.classes.size(), model.features());
}

}  // namespace innet::detail
