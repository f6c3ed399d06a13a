#pragma once

#include <cmath>
#include <vector>

#include <innet/train/common/common.hpp>

/// What the neural trainers share.
namespace innet::detail::training {

inline constexpr std::size_t batch_rows = 64;

/// A matrix of floats, row after row.
struct Floats {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<float> values;

  Floats(std::size_t row_count, std::size_t column_count)
      : rows(row_count), columns(column_count), values(rows * columns) {}

  float* operator[](std::size_t row) { return values.data() + row * columns; }
  const float* operator[](std::size_t row) const { return values.data() + row * columns; }

  Floats transposed() const {
    Floats out(columns, rows);
    for (std::size_t r = 0; r < rows; ++r) {
      for (std::size_t c = 0; c < columns; ++c) out[c][r] = (*this)[r][c];
    }
    return out;
  }
};

/// Eigen's own product adds in an order that depends on the processor's caches and on OpenMP's
/// threads, and training would magnify the difference.
inline Floats product(const Floats& a, const Floats& b) {
  Floats out(a.rows, b.columns);
  const auto width = signed_index(b.columns);
  for (std::size_t r = 0; r < a.rows; ++r) {
    auto sums = Eigen::ArrayXf::Map(out[r], width);
    for (std::size_t k = 0; k < a.columns; ++k) sums += a[r][k] * Eigen::ArrayXf::Map(b[k], width);
  }
  return out;
}

/// Values that Kingma and Ba's Adam moves down their gradients.
class Parameters {
 public:
  /// They start uniform within `spread` of 0.
  Parameters(std::size_t rows, std::size_t columns, double spread, Random& random)
      : now(rows, columns), mean_(now.values.size()), square_(mean_) {
    for (float& value : now.values) value = static_cast<float>((2 * random.uniform() - 1) * spread);
  }

  void descend(const Floats& gradient, float rate) {
    mean_bias_ *= 0.9F;
    square_bias_ *= 0.999F;
    const float step = rate * std::sqrt(1 - square_bias_) / (1 - mean_bias_);
    for (std::size_t i = 0; i < mean_.size(); ++i) {
      // The tiny term keeps the averages from decaying into subnormal numbers, which are slow.
      const float slope = gradient.values[i] + 1e-15F;
      mean_[i] += 0.1F * (slope - mean_[i]);
      square_[i] += 0.001F * (slope * slope - square_[i]);
      now.values[i] -= step * mean_[i] / (std::sqrt(square_[i]) + 1e-7F);
    }
    // These would decay into subnormal numbers too. At 1e-10, 1 minus either is already 1.
    mean_bias_ = std::max(mean_bias_, 1e-10F);
    square_bias_ = std::max(square_bias_, 1e-10F);
  }

  Floats now;

 private:
  std::vector<float> mean_;
  std::vector<float> square_;
  float mean_bias_ = 1;
  float square_bias_ = 1;
};

/// Outputs are `inputs * weights + bias`, with a row for each row of a batch.
struct Dense {
  Parameters weights;
  Parameters bias;

  Dense(std::size_t inputs, std::size_t outputs, Random& random)
      : weights(inputs, outputs, std::sqrt(share(6, inputs + outputs)), random),
        bias(1, outputs, 0, random) {}

  /// `errors` is the gradient at the outputs.
  void descend(const Floats& inputs, const Floats& errors, float rate, float bias_rate) {
    weights.descend(product(inputs.transposed(), errors), rate);
    Floats sums(1, errors.columns);
    for (std::size_t r = 0; r < errors.rows; ++r) {
      for (std::size_t c = 0; c < errors.columns; ++c) sums[0][c] += errors[r][c];
    }
    bias.descend(sums, bias_rate);
  }
};

inline Floats affine(const Floats& inputs, const Floats& weights, const Floats& bias) {
  Floats out = product(inputs, weights);
  for (std::size_t r = 0; r < out.rows; ++r) {
    for (std::size_t c = 0; c < out.columns; ++c) out[r][c] += bias[0][c];
  }
  return out;
}

/// Calls `learn(rows, rate)` with each batch of random rows, at a rate that falls from 1 to 0.
template <class Learn>
void for_each_batch(std::size_t steps, const Dataset& data, const train::Run& run, Random& random,
                    const Learn& learn) {
  if (steps == 0) fail("training needs at least 1 step");
  std::vector<std::size_t> rows(batch_rows);
  for (std::size_t step = 0; step < steps; ++step) {
    report(run, share(step, steps));
    for (auto& row : rows) row = random.below(data.size());
    learn(rows, static_cast<float>(1 - share(step, steps)));
  }
  report(run, 1);
}

}  // namespace innet::detail::training
