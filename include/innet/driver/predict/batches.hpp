#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <innet/driver/input.hpp>
#include <innet/driver/predict/undecided.hpp>
#include <innet/io/batches/read_ahead.hpp>
#include <innet/io/batches/text_parts.hpp>
#include <innet/io/captures/packet_rows.hpp>
#include <innet/io/rows.hpp>

namespace innet::detail {

/// Some rows of CSV, or some packets of a capture.
template <class Answers>
struct RowBatch {
  std::vector<double> rows;
  std::vector<bool> has_row;  ///< For each row or packet, whether it is in `rows`.
  Answers answers;
  std::optional<Undecided> undecided;  ///< In place of the answers.
};

template <class Answers>
struct Answering {
  std::function<void(RowBatch<Answers>&)> answer;     ///< Many threads may call it at once.
  std::function<void(const RowBatch<Answers>&)> use;  ///< This thread calls it, in order.
  std::size_t results;  ///< The size of a row's answers, as a count of numbers.
  unsigned threads;
};

/// Answers and uses each batch of CSV or a capture, and returns the notes on them.
/// An Error names the input, and an Undecided its place there too.
template <class Answers>
Notes for_each_batch(const Input& input, const Schema& schema, const Answering<Answers>& how) {
  using Batch = RowBatch<Answers>;
  const auto width = schema.features.size();
  // A batch stays in the cache if it can, and its size is bounded however wide the rows are.
  const auto most_rows = std::max<std::size_t>((std::size_t{1} << 18U) / (width + how.results), 8);
  const auto rows = std::clamp(most_rows / 8, std::min<std::size_t>(most_rows, 256), most_rows);
  const auto part_bytes = std::min<std::size_t>(2 * width * most_rows, 262'144);

  const auto read = [&](auto& reader, Batch& batch, std::size_t most) {
    const auto note_rows = [&] {
      if constexpr (requires { reader.has_row(); }) {
        batch.has_row = reader.has_row();
      } else {
        batch.has_row.assign(batch.rows.size() / width, true);
      }
    };
    try {
      const bool has_some = reader.read(batch.rows, most);
      note_rows();
      return has_some;
    } catch (const Error&) {
      note_rows();
      throw;
    }
  };
  const auto work = [&](Batch& batch) {
    try {
      batch.undecided.reset();
      how.answer(batch);
    } catch (const Undecided& undecided) {
      batch.undecided = undecided;
    }
  };
  std::size_t done = 0;
  const auto use = [&](const Batch& batch) {
    if (batch.undecided) {
      for (std::size_t i = 0, seen = 0; seen <= batch.undecided->row(); ++done)
        seen += batch.has_row[i++] ? 1U : 0U;
      fail(input.is_capture() ? "packet " : "row ", done, ": ", batch.undecided->what());
    }
    how.use(batch);
    done += batch.has_row.size();
  };
  const auto read_all = [&] {
    if (input.is_capture()) {
      CaptureRows reader(input.stream(), schema);
      run_reading_ahead<CaptureRows, Batch>(reader, {read, work, use, rows}, how.threads);
      return reader.notes();
    }
    RowReader reader(input.stream(), schema);
    TextParts<RowReader, Batch>::run(reader, {read, work, use, rows}, how.threads, part_bytes);
    return reader.notes();
  };
  Notes notes;
  add_notes(notes, input.name(), at_place(input.name(), read_all));
  return notes;
}

}  // namespace innet::detail
