#pragma once

#include <innet/core/output.hpp>
#include <innet/driver/compile/checks.hpp>
#include <innet/driver/predict.hpp>
#include <innet/driver/predict/class_columns.hpp>
#include <innet/io/captures/packet_rows.hpp>
#include <innet/io/rows.hpp>
#include <innet/verify/describe.hpp>

namespace innet {
namespace detail {

/// Writes a line for each row or packet.
class AnswerWriter {
 public:
  AnswerWriter(std::ostream& out, const Mapped& mapped, Predictor& predictor, bool scores)
      : out_(out), mapped_(mapped), predictor_(predictor), columns_(mapped, scores) {
    for (const auto& name : mapped.model.classes()) lines_.push_back(csv_cell(name));
    for (std::size_t i = 0; i < outputs_; ++i) {
      out_ << (lines_.empty() ? concat('y', i, after(i))
                              : concat("label", columns_.header(), '\n'));
      blank_ += concat("\"\"", columns_.blank(), after(i));
    }
  }

  /// Returns the notes on the rows.
  template <class Reader>
  std::vector<std::string> run(Reader reader) {
    constexpr std::size_t values_at_a_time = std::size_t{1} << 19U;
    while (reader.read(rows_, values_at_a_time / (width_ + outputs_ + columns_.size()))) {
      if constexpr (requires { reader.has_row(); }) {
        write_batch("packet ", reader.has_row());
      } else {
        write_batch("row ", std::vector<bool>(rows_.size() / width_, true));
      }
    }
    auto notes = reader.notes();
    if (compared_.tried > 0) {
      notes.push_back(concat("the tables are approximate, and differ from the model on ",
                             describe(compared_, "rows"),
                             compared_.tried < most_compared ? "" : " from the start"));
    }
    return notes;
  }

 private:
  static constexpr std::size_t most_compared = 20'000;

  char after(std::size_t output) const { return output + 1 == outputs_ ? '\n' : ','; }

  void write_batch(std::string_view unit, const std::vector<bool>& has_row) {
    try {
      lines_.empty() ? predictor_.regress(rows_, values_)
                     : columns_.classify(predictor_, rows_, labels_);
    } catch (const Undecided& undecided) {
      for (std::size_t i = 0, rows = 0; rows <= undecided.row(); ++done_)
        rows += has_row[i++] ? 1U : 0U;
      fail(unit, done_, ": ", undecided.what());
    }
    std::size_t row = 0;
    for (const bool is_answered : has_row) {
      if (!is_answered) out_ << blank_;
      if (is_answered) write_row(row++);
    }
    done_ += has_row.size();
  }

  void write_row(std::size_t row) {
    if (lines_.empty()) {
      for (std::size_t i = 0; i < outputs_; ++i)
        out_ << concat(values_[row * outputs_ + i], after(i));
      return;
    }
    out_ << lines_[labels_[row]] << columns_.cells(row) << '\n';
    if (!mapped_.has_quadtree || compared_.tried == most_compared) return;
    ++compared_.tried;
    const auto values = std::span(rows_).subspan(row * width_, width_);
    if (predictor_.ask_model(values).label != labels_[row]) ++compared_.different;
  }

  std::ostream& out_;
  const Mapped& mapped_;
  Predictor& predictor_;
  ClassColumns columns_;
  std::size_t width_ = predictor_.schema().features.size();
  std::size_t outputs_ = predictor_.outputs();
  std::vector<std::string> lines_;  ///< The cell for each class. A regressor has none.
  std::string blank_;               ///< The line for a packet that has no answer.

  std::vector<double> rows_;
  std::vector<std::uint32_t> labels_;
  std::vector<double> values_;
  std::size_t done_ = 0;  ///< Rows or packets, before this batch.
  Share compared_{};      ///< A quadtree's answers with the model's.
};

}  // namespace detail

INNET_API Notes write_predictions(std::ostream& out, const Mapped& mapped, const Input& input,
                                  const PredictOptions& options) {
  if (input.is_capture()) detail::check_no_fillers(mapped.model, mapped.name);
  Predictor predictor(mapped, input.is_capture() ? Origin::packets : Origin::rows, options);
  detail::AnswerWriter writer(out, mapped, predictor, options.scores);
  Notes notes;
  detail::add_notes(
      notes, input.name(), detail::at_place(input.name(), [&] {
        return input.is_capture()
                   ? writer.run(detail::CaptureRows(input.stream(), predictor.schema()))
                   : writer.run(RowReader(input.stream(), predictor.schema()));
      }));
  detail::finish_output(out);
  return notes;
}

}  // namespace innet
