#pragma once

#include <cmath>
#include <string>
#include <vector>

#include <innet/train/common/common.hpp>

namespace innet::train {

/// The two parts that `hold_out` makes.
struct SplitRows {
  Dataset training;
  Dataset held_out;
};

/// Holds out the last `share` of each class's rows, rounded down. Rows in capture order then keep
/// their connections together, where a random split would put the same one on both sides.
inline SplitRows hold_out(const Dataset& data, double share) {
  if (!(share > 0 && share < 1)) detail::fail("the share to hold out must be between 0 and 1");
  if (data.labels().empty()) detail::fail("the rows have no labels, which holding out needs");
  auto to_keep = detail::training::class_sizes(data);
  for (double& rows : to_keep) rows = std::max(1.0, rows - std::floor(rows * share + 1e-9));
  std::vector<std::size_t> kept;
  std::vector<std::size_t> held;
  for (std::size_t row = 0; row < data.size(); ++row) {
    (to_keep[data.labels()[row]]-- > 0 ? kept : held).push_back(row);
  }
  if (held.empty()) detail::fail("no class has enough rows to hold out a share of ", share);
  const auto subset = [&](const std::vector<std::size_t>& rows) {
    std::vector<double> values;
    std::vector<std::string> labels;
    for (const auto row : rows) {
      values.insert(values.end(), data.row(row).begin(), data.row(row).end());
      labels.push_back(data.classes()[data.labels()[row]]);
    }
    return Dataset(data.schema(),
                   detail::Matrix::Map(values.data(), std::ssize(rows), data.rows().cols()),
                   labels);
  };
  return {subset(kept), subset(held)};
}

}  // namespace innet::train
