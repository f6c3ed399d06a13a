#pragma once

#include <cstdint>
#include <functional>

namespace innet::train {

/// How a trainer runs. Of these, only the seed changes the model.
struct Run {
  std::uint64_t seed = 0;
  unsigned threads = 1;  ///< For forests, the SVM and k-means.
  /// Called now and then, on the caller's thread, with the share of the work that is done.
  /// It may throw, to stop the training.
  std::function<void(double)> progress{};
};

/// A scaler that is fitted to the rows, and kept in the model.
enum class Scale {
  none,
  standard,  ///< To mean 0 and variance 1.
  minmax,    ///< To the range 0 to 1, with later values clipped to it.
};

}  // namespace innet::train
