#pragma once

#include <innet/train/autoencoder.hpp>
#include <innet/train/common/descent.hpp>
#include <innet/train/common/scaler.hpp>

namespace innet::detail::training {

inline float activate(Link link, float x) {
  if (link == Link::tanh) return static_cast<float>(1 - 2 / (portable_exp(2 * x) + 1));
  return link == Link::relu ? std::max(x, 0.0F) : x;
}

/// The activation's derivative, from its result.
inline float slope_at(Link link, float result) {
  if (link == Link::tanh) return 1 - result * result;
  return link == Link::relu && result == 0 ? 0 : 1;
}

/// One step down the squared error between a batch and its reconstruction.
inline void reconstruct(const Floats& batch, Dense& encoder, Dense& decoder, Link link,
                        float rate) {
  Floats codes = affine(batch, encoder.weights.now, encoder.bias.now);
  for (float& code : codes.values) code = activate(link, code);
  Floats errors = affine(codes, decoder.weights.now, decoder.bias.now);
  for (std::size_t i = 0; i < errors.values.size(); ++i) errors.values[i] -= batch.values[i];
  Floats blame = product(errors, decoder.weights.now.transposed());
  for (std::size_t i = 0; i < blame.values.size(); ++i) {
    blame.values[i] *= slope_at(link, codes.values[i]);
  }
  decoder.descend(codes, errors, rate, rate);
  encoder.descend(batch, blame, rate, rate);
}

}  // namespace innet::detail::training

namespace innet::train {

INNET_API Model autoencoder(const Dataset& data, const AutoencoderOptions& options,
                            const Run& run) {
  using namespace detail;
  using namespace detail::training;
  const Link link = options.activation;
  if (link != Link::identity && link != Link::relu && link != Link::tanh) {
    fail("the activation must be identity, relu or tanh");
  }
  const auto features = data.features();
  check_between("the number of components", options.components, 1,
                std::min(features, limits::scores.most));
  auto model = start_model<LinearModel>(data);
  Matrix rows = scaled_rows(model, data, options.scale);

  // One unit for all features leaves the problem as it is, and lets one rate suit any data.
  const Row means = column_means(rows);
  const double unit = std::sqrt(column_variances(rows).mean());
  if (unit == 0) fail("every feature is constant");
  rows.rowwise() -= means;

  Random random(run.seed);
  Dense encoder(features, options.components, random);
  Dense decoder(options.components, features, random);
  Floats batch(batch_rows, features);
  for_each_batch(options.steps, data, run, random, [&](const auto& drawn, float rate) {
    for (std::size_t r = 0; r < batch_rows; ++r) {
      const double* const row = rows.data() + drawn[r] * features;
      for (std::size_t f = 0; f < features; ++f) batch[r][f] = static_cast<float>(row[f] / unit);
    }
    reconstruct(batch, encoder, decoder, link, 0.01F * rate);
  });

  model.rule = LinearRule::values;
  model.link = link;
  model.weights.resize(signed_index(options.components), rows.cols());
  model.bias.resize(model.weights.rows());
  double squares = 0;
  for (std::size_t k = 0; k < options.components; ++k) {
    auto weights = model.weights.row(signed_index(k));
    for (std::size_t f = 0; f < features; ++f) {
      weights[signed_index(f)] = encoder.weights.now[f][k] / unit;
    }
    model.bias[signed_index(k)] = encoder.bias.now[0][k] - weights.dot(means);
    squares += rows.lazyProduct(weights.transpose()).squaredNorm();
  }
  model.scale = std::sqrt(share(squares, data.size() * options.components));
  return Model(std::move(model));
}

}  // namespace innet::train
