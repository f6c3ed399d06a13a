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
  std::vector<std::uint32_t> kept;
  std::vector<std::uint32_t> held;
  for (std::uint32_t row = 0; row < data.size(); ++row) {
    (to_keep[data.labels()[row]]-- > 0 ? kept : held).push_back(row);
  }
  if (held.empty()) detail::fail("no class has enough rows to hold out a share of ", share);
  const auto all = detail::identity_order(data.features());
  return {detail::training::subset(data, kept, all), detail::training::subset(data, held, all)};
}

}  // namespace innet::train
