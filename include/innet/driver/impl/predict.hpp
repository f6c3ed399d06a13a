#pragma once

#include <innet/core/output.hpp>
#include <innet/driver/compile/checks.hpp>
#include <innet/driver/predict.hpp>
#include <innet/driver/predict/batches.hpp>
#include <innet/driver/predict/class_columns.hpp>
#include <innet/io/text/text_list.hpp>
#include <innet/verify/describe.hpp>

namespace innet {
namespace detail {

/// Writes a line for each row or packet.
class AnswerWriter {
 public:
  AnswerWriter(std::ostream& out, const Mapped& mapped, Predictor& predictor, bool scores)
      : out_(out), mapped_(mapped), predictor_(predictor), columns_(mapped, scores) {
    for (const auto& name : mapped.model.classes()) labels_.add(csv_cell(name));
    for (std::size_t i = 0; i < outputs_; ++i) {
      out_ << (classifies_ ? concat("label", columns_.header(), '\n') : concat('y', i, after(i)));
      blank_ += concat("\"\"", columns_.blank(), after(i));
    }
    line_room_ = classifies_ ? labels_.room() + columns_.room() + 1 : outputs_ * value_room;
  }

  /// Returns the notes on the rows.
  Notes run(const Input& input, unsigned threads) {
    auto notes = for_each_batch<Lines>(
        input, predictor_.schema(),
        {[&](Batch& batch) { answer(batch); }, [&](const Batch& batch) { write(batch); },
         line_room_ / sizeof(double), threads});
    if (compared_.tried > 0) {
      notes.push_back(concat(
          input.name(), ": the tables are approximate, and differ from the model on ",
          describe(compared_, "rows"), compared_.tried < most_compared ? "" : " from the start"));
    }
    return notes;
  }

 private:
  struct Lines {
    ClassColumns::Answers classes;
    std::vector<double> values;
    TextBlock block;
  };
  using Batch = RowBatch<Lines>;

  static constexpr std::size_t most_compared = 20'000;
  static constexpr std::size_t value_room = 32;

  char after(std::size_t output) const { return output + 1 == outputs_ ? '\n' : ','; }

  void answer(Batch& batch) const {
    Lines& lines = batch.answers;
    classifies_ ? columns_.classify(predictor_, batch.rows, lines.classes)
                : predictor_.regress(batch.rows, lines.values);
    lines.block.assign(batch.has_row.size() * line_room_, [&](char* out) {
      std::size_t row = 0;
      for (const bool is_answered : batch.has_row) {
        out = is_answered ? write_line(lines, row++, out)
                          : std::copy(blank_.begin(), blank_.end(), out);
      }
      return out;
    });
  }

  char* write_line(const Lines& lines, std::size_t row, char* out) const {
    if (classifies_) {
      out = labels_.copy(lines.classes.labels[row], out);
      if (columns_.size() > 0) out = columns_.write(lines.classes, row, out);
      *out = '\n';
      return out + 1;
    }
    for (std::size_t i = 0; i < outputs_; ++i) {
      out = std::to_chars(out, out + value_room - 1, lines.values[row * outputs_ + i]).ptr;
      *out++ = after(i);
    }
    return out;
  }

  void write(const Batch& batch) {
    out_ << batch.answers.block.text();
    if (!mapped_.has_quadtree) return;
    const auto& labels = batch.answers.classes.labels;
    for (std::size_t r = 0; r < labels.size() && compared_.tried < most_compared; ++r) {
      ++compared_.tried;
      const auto row = std::span(batch.rows).subspan(r * width_, width_);
      if (predictor_.ask_model(row).label != labels[r]) ++compared_.different;
    }
  }

  std::ostream& out_;
  const Mapped& mapped_;
  Predictor& predictor_;
  ClassColumns columns_;
  bool classifies_ = !mapped_.model.classes().empty();
  std::size_t width_ = predictor_.schema().features.size();
  std::size_t outputs_ = predictor_.outputs();
  TextList labels_;    ///< The cell for each class.
  std::string blank_;  ///< The line for a packet that has no answer.
  std::size_t line_room_ = 0;
  Share compared_{};  ///< A quadtree's answers with the model's.
};

}  // namespace detail

INNET_API Notes write_predictions(std::ostream& out, const Mapped& mapped, const Input& input,
                                  const PredictOptions& options) {
  if (input.is_capture()) detail::check_no_fillers(mapped.model, mapped.name);
  Predictor predictor(mapped, input.is_capture() ? Origin::packets : Origin::rows,
                      {options.kernel});
  auto notes =
      detail::AnswerWriter(out, mapped, predictor, options.scores).run(input, options.threads);
  detail::finish_output(out);
  return notes;
}

}  // namespace innet
