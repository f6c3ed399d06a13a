#pragma once

#include <vector>

#include <innet/core/jobs.hpp>
#include <innet/io/batches/steps.hpp>

namespace innet::detail {

/// For an input that only one thread can read, such as a capture. While that one reads a round of
/// batches, the others work on the round before.
template <class Reader, class Batch>
void run_reading_ahead(Reader& reader, const BatchSteps<Reader, Batch>& steps, unsigned threads) {
  if (threads <= 1) return run_in_turn(reader, steps);
  using Round = std::vector<PendingBatch<Batch>>;
  bool has_ended = false;
  const auto read = [&](Round& round) {
    round.resize(batches_in_round(threads));
    std::size_t count = 0;
    while (count < round.size() && !has_ended) {
      has_ended = !round[count].read(reader, steps);
      if (!has_ended) has_ended = round[count++].failure != nullptr;
    }
    round.resize(count);
  };
  Round now;
  Round next;
  for (read(now); !now.empty(); now.swap(next)) {
    JobQueue(1 + now.size(), [&](std::size_t job, bool /*is_caller*/) {
      job == 0 ? read(next) : steps.work(now[job - 1].batch);
    }).run(has_ended && now.size() == 1 ? 1 : threads);
    for (const auto& pending : now) pending.use(steps);
  }
}

}  // namespace innet::detail
