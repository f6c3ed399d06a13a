#include <innet/io/detail/capture_rows.hpp>
#include <innet/io/rows.hpp>
#include <innet/verify/q3_13.hpp>

#include "commands.hpp"
#include "input.hpp"

namespace innet::cli {

std::string describe_changed_rows(const Model& model, const std::string& path) {
  const auto features = model.schema().features.size();
  const auto rows_at_a_time = (std::size_t{1} << 19U) / features;
  std::size_t all = 0;
  std::size_t changed = 0;
  const auto count = [&](auto reader) {
    for (std::vector<double> rows; reader.read(rows, rows_at_a_time);) {
      all += rows.size() / features;
      changed += rows_changed_by_q3_13(model, rows);
    }
    if (all == 0) detail::fail("there are no rows");
    return reader.notes();
  };
  Input input(path);
  print_notes(input.name(), detail::at_place(input.name(), [&] {
                return input.is_capture()
                           ? count(detail::CaptureRows(input.stream(), model.schema()))
                           : count(RowReader(input.stream(), model.schema()));
              }));
  const double percent = 100 * static_cast<double>(changed) / static_cast<double>(all);
  return detail::concat("Q3.13 changes the answer on ", changed, " of ", all, " rows (",
                        detail::rounded(percent), "%)\n");
}

}  // namespace innet::cli
