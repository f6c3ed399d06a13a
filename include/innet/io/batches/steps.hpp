#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <functional>

#include <innet/core/error.hpp>
#include <innet/core/watch.hpp>

/// Streams an input in batches. However many threads there are, the batches are used in order, and
/// the same Error is thrown.
namespace innet::detail {

/// What is done for each batch. A Batch's memory is used again for later ones.
template <class Reader, class Batch>
struct BatchSteps {
  /// Replaces the batch with up to `most` rows. False if there were none left. If it throws Error,
  /// the batch has the rows before the bad one.
  std::function<bool(Reader&, Batch&, std::size_t most)> read;
  std::function<void(Batch&)> work;       ///< Many threads may call it at once.
  std::function<void(const Batch&)> use;  ///< The caller's thread calls it.
  std::size_t rows;                       ///< In a batch, as a rule.
};

/// A batch on its way through the steps. An Error from reading it waits until its rows are used,
/// since one of those may be refused first.
template <class Batch>
struct PendingBatch {
  template <class Reader>
  bool read(Reader& reader, const BatchSteps<Reader, Batch>& steps) try {
    return steps.read(reader, batch, steps.rows);
  } catch (const Error&) {
    failure = std::current_exception();
    return true;
  }

  template <class Reader>
  void use(const BatchSteps<Reader, Batch>& steps) const {
    steps.use(batch);
    if (failure) std::rethrow_exception(failure);
  }

  /// All the steps, on this thread. False if there were no rows left.
  template <class Reader>
  bool run(Reader& reader, const BatchSteps<Reader, Batch>& steps) {
    Watch::poll();
    if (!read(reader, steps)) return false;
    steps.work(batch);
    use(steps);
    return true;
  }

  Batch batch{};
  std::exception_ptr failure{};
};

template <class Reader, class Batch>
void run_in_turn(Reader& reader, const BatchSteps<Reader, Batch>& steps) {
  for (PendingBatch<Batch> pending; pending.run(reader, steps);) continue;
}

/// Enough to keep the threads busy, and to make starting them a small cost.
inline std::size_t batches_in_round(unsigned threads) {
  return std::min<std::size_t>(std::size_t{8} * threads, 128);
}

}  // namespace innet::detail
