#pragma once

#include <innet/core/api.hpp>
#include <innet/models/dataset.hpp>
#include <innet/models/model.hpp>
#include <innet/train/options.hpp>

namespace innet::train {

/// For `autoencoder`. `components` is the number of its outputs.
struct AutoencoderOptions {
  std::size_t components = 2;
  Link activation = Link::identity;  ///< Or `relu`, or `tanh`.
  std::size_t steps = 10'000;        ///< Batches of 64 rows.
  Scale scale = Scale::none;
};

/// The one-layer encoder of an autoencoder whose decoder is linear. Labels are not used.
INNET_API Model autoencoder(const Dataset& data, const AutoencoderOptions& options = {},
                            const Run& run = {});

}  // namespace innet::train

#ifndef INNET_COMPILED
#include <innet/train/impl/autoencoder.hpp>
#endif
