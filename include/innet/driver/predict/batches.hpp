#pragma once

#include <span>
#include <string>
#include <vector>

#include <innet/driver/input.hpp>
#include <innet/driver/predict/undecided.hpp>
#include <innet/io/captures/packet_rows.hpp>
#include <innet/io/rows.hpp>

namespace innet::detail {

/// Calls `use(rows, has_row)` for each batch of CSV or a capture, and returns the notes on them.
/// `has_row` says which of the batch's rows or packets are in `rows`, and each of those gets
/// `results` results. An Error names the input, and an Undecided its place there too.
template <class Use>
Notes for_each_batch(const Input& input, const Schema& schema, std::size_t results,
                     const Use& use) {
  constexpr std::size_t values_at_a_time = std::size_t{1} << 19U;
  const auto width = schema.features.size();
  std::vector<double> rows;
  std::size_t done = 0;
  const auto answer = [&](std::string_view unit, const std::vector<bool>& has_row) {
    try {
      use(std::span<const double>(rows), has_row);
    } catch (const Undecided& undecided) {
      for (std::size_t i = 0, seen = 0; seen <= undecided.row(); ++done)
        seen += has_row[i++] ? 1U : 0U;
      fail(unit, done, ": ", undecided.what());
    }
    done += has_row.size();
  };
  const auto read_all = [&] {
    const auto at_a_time = values_at_a_time / (width + results);
    if (input.is_capture()) {
      CaptureRows reader(input.stream(), schema);
      while (reader.read(rows, at_a_time)) answer("packet ", reader.has_row());
      return reader.notes();
    }
    RowReader reader(input.stream(), schema);
    while (reader.read(rows, at_a_time))
      answer("row ", std::vector<bool>(rows.size() / width, true));
    return reader.notes();
  };
  Notes notes;
  add_notes(notes, input.name(), at_place(input.name(), read_all));
  return notes;
}

}  // namespace innet::detail
