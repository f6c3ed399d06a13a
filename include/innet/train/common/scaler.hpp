#pragma once

#include <cmath>

#include <innet/train/common/common.hpp>

namespace innet::detail::training {

using Row = Eigen::RowVectorXd;

inline Row column_means(const Matrix& rows) {
  Row sums = Row::Zero(rows.cols());
  for (Eigen::Index r = 0; r < rows.rows(); ++r) sums += rows.row(r) - rows.row(0);
  return rows.row(0) + sums / static_cast<double>(rows.rows());  // Exact for a constant column.
}

inline Row column_variances(const Matrix& rows) {
  const Row means = column_means(rows);
  Row sums = Row::Zero(rows.cols());
  for (Eigen::Index r = 0; r < rows.rows(); ++r) sums += (rows.row(r) - means).cwiseAbs2();
  return sums / static_cast<double>(rows.rows());
}

inline void check_finite(const Dataset& data) {
  for (std::size_t r = 0; r < data.size(); ++r) {
    for (std::size_t f = 0; f < data.features(); ++f) {
      const double value = data.row(r)[f];
      if (std::isfinite(value)) continue;
      fail("row ", r, " (from 0): feature ", quote(data.schema().features[f].name), " is ",
           std::isnan(value) ? "missing" : "infinite",
           ", which only trees and the binary network take; fill it in, or drop the row");
    }
  }
}

/// What `model` sees of each row.
inline Matrix seen_rows(const ModelBase& model, const Dataset& data) {
  Matrix seen = data.rows();
  double* value = seen.data();
  for (std::size_t r = 0; r < data.size(); ++r) {
    for (const InputSteps& steps : model.input_steps) {
      *value = apply_steps(steps, *value);
      ++value;
    }
  }
  return seen;
}

/// Gives `model` a scaler as its input steps. Refuses rows that hold NaN or infinity.
inline void fit_scaler(ModelBase& model, const Dataset& data, train::Scale scale) {
  using Op = InputStep::Op;
  check_finite(data);
  if (scale == train::Scale::none) return;
  const Matrix& rows = data.rows();
  const bool clips = scale == train::Scale::minmax;
  const Row origins = clips ? Row(rows.colwise().minCoeff()) : column_means(rows);
  const Row units =
      clips ? Row(rows.colwise().maxCoeff() - origins) : Row(column_variances(rows).cwiseSqrt());
  for (Eigen::Index f = 0; f < rows.cols(); ++f) {
    auto& steps = model.input_steps[unsigned_index(f)];
    steps = {{Op::add, -origins[f]}, {Op::divide, units[f] > 0 ? units[f] : 1}};
    if (clips) steps.insert(steps.end(), {{Op::at_least, 0}, {Op::at_most, 1}});
  }
}

/// Fits a scaler, and returns the rows after it.
inline Matrix scaled_rows(ModelBase& model, const Dataset& data, train::Scale scale) {
  fit_scaler(model, data, scale);
  return seen_rows(model, data);
}

}  // namespace innet::detail::training
