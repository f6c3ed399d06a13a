#include <innet/io/captures/capture_rows.hpp>
#include <innet/io/rows.hpp>
#include <innet/verify/describe.hpp>

#include "answers.hpp"
#include "input.hpp"
#include "output.hpp"

namespace innet::cli {
namespace {

constexpr std::size_t values_at_a_time = std::size_t{1} << 19U;

/// Prints a line for each row or packet. `Result` is a label, or a regressor's value.
template <class Result>
class AnswerWriter {
 public:
  AnswerWriter(const Mapped& mapped, Answers& answers, HeldOutput& out)
      : mapped_(mapped), answers_(answers), out_(out) {
    for (const auto& name : answers.classes()) labels_.push_back(detail::csv_cell(name) + '\n');
    for (std::size_t i = 0; i < outputs_; ++i) {
      out_.write(classifies ? "label\n" : detail::concat('y', i, after(i)));
      blank_ += detail::concat("\"\"", after(i));
    }
  }

  /// Returns the notes on the rows.
  template <class Reader>
  std::vector<std::string> run(Reader reader) {
    while (reader.read(rows_, values_at_a_time / (width_ + outputs_))) {
      try {
        answers_.answer(rows_, results_);
      } catch (const Undecided& undecided) {
        detail::fail(place_of(undecided.row(), reader), ": ", undecided.what());
      }
      if (mapped_.has_quadtree) compare_with_model();
      write_batch(reader);
    }
    auto notes = reader.notes();
    if (compared_.tried > 0) {
      notes.push_back(detail::concat("the tables are approximate, and differ from the model on ",
                                     detail::describe(compared_, "rows"),
                                     compared_.tried < most_compared ? "" : " from the start"));
    }
    return notes;
  }

 private:
  static constexpr bool classifies = std::is_same_v<Result, std::uint32_t>;
  static constexpr std::size_t most_compared = 20'000;

  char after(std::size_t output) const { return output + 1 == outputs_ ? '\n' : ','; }
  std::size_t rows() const { return rows_.size() / width_; }

  void write_row(std::size_t row) {
    if constexpr (classifies) {
      out_.write(labels_[results_[row]]);
    } else {
      for (std::size_t i = 0; i < outputs_; ++i)
        out_.write(detail::concat(results_[row * outputs_ + i], after(i)));
    }
  }

  void write_batch(const RowReader& /*reader*/) {
    for (std::size_t row = 0; row < rows(); ++row) write_row(row);
    done_ += rows();
  }

  void write_batch(const detail::CaptureRows& reader) {
    std::size_t row = 0;
    for (const bool has_row : reader.has_row()) has_row ? write_row(row++) : out_.write(blank_);
    done_ += reader.has_row().size();
  }

  std::string place_of(std::size_t row, const RowReader& /*reader*/) const {
    return detail::concat("row ", done_ + row + 1);
  }

  std::string place_of(std::size_t row, const detail::CaptureRows& reader) const {
    std::size_t packets = 0;
    for (std::size_t rows = 0; rows <= row; ++packets) rows += reader.has_row()[packets] ? 1U : 0U;
    return detail::concat("packet ", done_ + packets);
  }

  void compare_with_model() {
    for (std::size_t row = 0; row < rows() && compared_.tried < most_compared; ++row) {
      const auto values = std::span(rows_).subspan(row * width_, width_);
      ++compared_.tried;
      if (answers_.ask_model(values).label != results_[row]) ++compared_.different;
    }
  }

  const Mapped& mapped_;
  Answers& answers_;
  HeldOutput& out_;
  std::size_t width_ = answers_.schema().features.size();
  std::size_t outputs_ = answers_.outputs();
  std::vector<std::string> labels_;  ///< The line for each class.
  std::string blank_;                ///< The line for a packet that has no answer.

  std::vector<double> rows_;
  std::vector<Result> results_;
  std::size_t done_ = 0;  ///< Rows or packets, before this batch.
  Share compared_{};
};

}  // namespace

int predict(const MappingArguments& mapping, const PredictArguments& arguments) {
  Mapped mapped = load_unmapped(mapping);
  add_tables_for_host(mapped, mapping);
  Input input(arguments.rows);
  if (input.is_capture()) check_no_fillers(mapped.model, mapping.model);
  Answers answers(mapped, input.is_capture() ? Origin::packets : Origin::rows,
                  {kernel_named(arguments.kernel), arguments.threads});
  HeldOutput out;
  const auto write = [&](auto writer) {
    return input.is_capture() ? writer.run(detail::CaptureRows(input.stream(), answers.schema()))
                              : writer.run(RowReader(input.stream(), answers.schema()));
  };
  print_notes(input.name(), detail::at_place(input.name(), [&] {
                return answers.classes().empty()
                           ? write(AnswerWriter<double>(mapped, answers, out))
                           : write(AnswerWriter<std::uint32_t>(mapped, answers, out));
              }));
  print_notes(mapping.model, notes_on(mapped, mapping));
  out.release();
  return 0;
}

}  // namespace innet::cli
