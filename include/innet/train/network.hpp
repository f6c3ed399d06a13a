#pragma once

#include <vector>

#include <innet/core/api.hpp>
#include <innet/models/dataset.hpp>
#include <innet/models/model.hpp>
#include <innet/train/options.hpp>

namespace innet::train {

/// For `binary_network`.
struct NetworkOptions {
  std::size_t input_bits = 64;  ///< At most this many comparisons of a feature with a threshold.
  std::vector<std::size_t> hidden{64};  ///< The neurons in each hidden layer.
  std::size_t steps = 5'000;            ///< Batches of 64 rows.
};

/// A classifier whose inputs, weights and activations are bits. Values may be missing or infinite,
/// though it cannot tell a missing one from minus infinity.
INNET_API Model binary_network(const Dataset& data, const NetworkOptions& options = {},
                               const Run& run = {});

}  // namespace innet::train

#ifndef INNET_COMPILED
#include <innet/train/impl/network.hpp>
#endif
