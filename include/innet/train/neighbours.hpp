#pragma once

#include <innet/train/common/scaler.hpp>

namespace innet::train {

/// For `neighbours`. `k` is the number that vote.
struct NeighboursOptions {
  std::size_t k = 5;
  Scale scale = Scale::none;
};

/// k-nearest neighbours, by Euclidean distance and with equal votes. The model holds every row.
inline Model neighbours(const Dataset& data, const NeighboursOptions& options = {}) {
  using namespace detail::training;
  check_between("the number of neighbours", options.k, 1, data.size());
  auto model = start_classifier<Neighbours>(data);
  model.points = scaled_rows(model, data, options.scale);
  model.labels = data.labels();
  model.k = detail::to_index(options.k);
  return Model(std::move(model));
}

}  // namespace innet::train
