#pragma once

#include <innet/core/output.hpp>
#include <innet/driver/compile/checks.hpp>
#include <innet/driver/predict.hpp>
#include <innet/driver/predict/batches.hpp>
#include <innet/driver/predict/class_columns.hpp>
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
  Notes run(const Input& input) {
    auto notes =
        for_each_batch(input, predictor_.schema(), outputs_ + columns_.size(),
                       [&](auto rows, const auto& has_row) { write_batch(rows, has_row); });
    if (compared_.tried > 0) {
      notes.push_back(concat(
          input.name(), ": the tables are approximate, and differ from the model on ",
          describe(compared_, "rows"), compared_.tried < most_compared ? "" : " from the start"));
    }
    return notes;
  }

 private:
  static constexpr std::size_t most_compared = 20'000;

  char after(std::size_t output) const { return output + 1 == outputs_ ? '\n' : ','; }

  void write_batch(std::span<const double> rows, const std::vector<bool>& has_row) {
    rows_ = rows;
    lines_.empty() ? predictor_.regress(rows_, values_)
                   : columns_.classify(predictor_, rows_, labels_);
    std::size_t row = 0;
    for (const bool is_answered : has_row) {
      if (!is_answered) out_ << blank_;
      if (is_answered) write_row(row++);
    }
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
    const auto values = rows_.subspan(row * width_, width_);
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

  std::span<const double> rows_;
  std::vector<std::uint32_t> labels_;
  std::vector<double> values_;
  Share compared_{};  ///< A quadtree's answers with the model's.
};

}  // namespace detail

INNET_API Notes write_predictions(std::ostream& out, const Mapped& mapped, const Input& input,
                                  const PredictOptions& options) {
  if (input.is_capture()) detail::check_no_fillers(mapped.model, mapped.name);
  Predictor predictor(mapped, input.is_capture() ? Origin::packets : Origin::rows, options);
  auto notes = detail::AnswerWriter(out, mapped, predictor, options.scores).run(input);
  detail::finish_output(out);
  return notes;
}

}  // namespace innet
